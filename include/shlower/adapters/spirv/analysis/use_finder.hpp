// Finds every instruction that uses a resource, by following pointers and loaded images from the
// variables. A use that is not understood is kept as an escape, so none is ever missed.
#pragma once

#include <utility>

#include "shlower/adapters/spirv/analysis/uses.hpp"
#include "shlower/adapters/spirv/analysis/variables.hpp"
#include "shlower/adapters/spirv/transform/partial_loads.hpp"
#include "shlower/util/merge_sort.hpp"

namespace shlower::spirv::detail {

inline constexpr std::uint64_t long_path_steps_limit = 1 << 22;

class use_finder : use_list {
 public:
  static use_list find(module_index& module, variable_list& variables) {
    use_finder finder(module, variables);
    return std::move(static_cast<use_list&>(finder));
  }

 private:
  use_finder(module_index& module, variable_list& variables) : use_list(module), variables_(variables) {
    if (module.error()) return;
    demotes_ = module.has_capability(spv::CapabilityDemoteToHelperInvocation);
    const std::size_t likely = (module.all_words().size() - module.layout().functions) / 24 + 16;
    paths_.reserve(likely + variables.all().size());
    uses_.reserve(likely);
    dependents_.reserve(likely);
    paths_.emplace_back();
    for (std::uint32_t index = 0; index < variables.all().size(); ++index) {
      const variable& each = variables[index];
      if (each.origin == origin::declared) module.known(each.result).path = index + 1;
      paths_.push_back({.variable = index});
      if (!each.unsupported.empty()) escape_at(module.info(each.result).position, index + 1);
    }
    has_pointer_values_ = module.has_capability(spv::CapabilityVariablePointers) ||
                          module.has_capability(spv::CapabilityVariablePointersStorageBuffer);
    if (has_pointer_values_)
      module.for_each_global([&](instruction each, std::uint32_t position) { note_pointer_value(each, position); });
    for (const std::uint32_t position : module.layout().variables) check_operands(position, 4, 5);
    module.for_each_local([&](instruction next, std::uint32_t position) {
      if (!is_plain_arithmetic(next.opcode()) || has_pointer_values_) read(next, position);
    });
    // Only now, since a phi can use an id that comes later.
    for (const operand_range& each : phi_operands_) report_escapes(each);
    if (!whole_loads_.empty()) narrow_loads();
    if (sparse_image_ != 0) add_residency_queries();
    shlower::detail::merge_sort(uses_, &use::position);
  }

  struct operand_range {
    use where;
    std::uint32_t first;  // operands that might be paths
    std::uint32_t end;
  };

  // Most of a module, and none of it takes a pointer or an image.
  static constexpr bool is_plain_arithmetic(std::uint32_t opcode) {
    return (opcode >= spv::OpSNegate && opcode <= spv::OpFwidthCoarse && opcode != spv::OpSelect) ||
           opcode == spv::OpCompositeExtract || opcode == spv::OpVectorShuffle;
  }

  void read(instruction next, std::uint32_t position) {
    blocks_.read(next, position);
    if (has_pointer_values_) note_pointer_value(next, position);
    if (demotes_ && blocks_.is_in_body() && matters_to_demote(next))
      uses_.push_back(here(position, 0, use_kind::semantic));
    switch (const std::uint32_t opcode = next.opcode()) {
      case spv::OpFunction: is_fragment_entry_ = demotes_ && is_fragment_entry(module_, next.id_at(2)); return;
      case spv::OpVariable: return check_operands(position, 4, next.size());
      case spv::OpAccessChain:
      case spv::OpInBoundsAccessChain:
      case spv::OpCopyObject:
      case spv::OpPtrAccessChain:
      case spv::OpImage: return derive(next, position);
      case spv::OpSampledImage: return pair(next, position);
      case spv::OpImageTexelPointer: return point_at_texel(next, position);
      case spv::OpImageSparseTexelsResident: return residency_queries_.push_back(here(position));
      case spv::OpLoad: {
        const std::uint32_t source = path_of(next.id_at(3));
        if (source != 0 && owner(source).is_opaque() && !is_whole_array(source) && paths_[source].texel == 0)
          return derive(next, position);
        const std::uint32_t loaded = module_.info(next.id_at(1)).opcode;
        const bool is_volatile = (next[4] & spv::MemoryAccessVolatileMask) != 0;
        if (source != 0 && (loaded == spv::OpTypeStruct || loaded == spv::OpTypeArray) && !is_volatile &&
            module_.info(next.id_at(2)).position == position) {
          whole_loads_[next[2]];
          module_.known(next.id_at(2)).is_loaded_whole = true;
        }
        return access(position, source);
      }
      case spv::OpStore: check_operands(position, 2, 3); return access(position, path_of(next.id_at(1)));
      case spv::OpCopyMemory: return read_copy(next, position);
      case op_cooperative_store:
      case op_cooperative_store_tensor: return access(position, path_of(next.id_at(1)));
      case op_cooperative_load:
      case op_cooperative_load_tensor:
      case spv::OpArrayLength: return access(position, path_of(next.id_at(3)));
      case spv::OpExtInst: return read_extended(next, position);
      case spv::OpCompositeInsert: return check_operands(position, 3, 5);
      case spv::OpCopyMemorySized: return check_operands(position, 1, 3);
      case spv::OpReturnValue: return check_operands(position, 1, 2);
      case spv::OpPhi:
      case spv::OpFunctionCall:
      case spv::OpSelect:
      case spv::OpCompositeConstruct:
      case spv::OpCopyLogical:
      case spv::OpBitcast:
      case spv::OpConvertPtrToU:
      case spv::OpInBoundsPtrAccessChain:
      case spv::OpAtomicFlagTestAndSet:
      case spv::OpPtrEqual:
      case spv::OpPtrNotEqual:
      case spv::OpPtrDiff: return check_operands(position, 3, next.size());
      default:
        if (is_atomic(opcode)) return access(position, path_of(next.id_at(opcode == spv::OpAtomicStore ? 1 : 3)));
        if (is_image_op(opcode)) return read_image_op(next, position);
        if (blocks_.is_in_body() && arithmetic_of(module_, next))
          uses_.push_back(here(position, 0, use_kind::semantic));
        // No other core instruction takes a pointer or an image. Any other may.
        if (opcode > spv::OpPtrDiff || opcode == spv::OpAtomicFlagClear)
          for_each_id(module_, next, [&](std::uint32_t index) { check_operands(position, index, index + 1); });
    }
  }

  // A common write to a resource is a use in any case.
  bool matters_to_demote(instruction next) const {
    const std::uint32_t opcode = next.opcode();
    if (opcode == spv::OpReturn) return is_fragment_entry_;
    if (opcode == spv::OpDemoteToHelperInvocation || asks_if_helper(module_, next)) return true;
    const id target = written_by(module_, next);
    if (opcode == spv::OpCopyMemory && path_of(next.id_at(2)) != 0) return false;
    const bool is_common =
        opcode == spv::OpStore || opcode == spv::OpCopyMemory || opcode == spv::OpImageWrite || is_atomic(opcode);
    return target != id::none && (!is_common || path_of(target) == 0);
  }

  const variable& owner(std::uint32_t path_index) const { return variables_[paths_[path_index].variable]; }
  bool is_whole_array(std::uint32_t path_index) const {
    return paths_[path_index].depth < owner(path_index).selectors.size();
  }
  use here(std::uint32_t position, std::uint32_t target = 0, use_kind kind = use_kind::access) const {
    return {position, blocks_.current(), blocks_.location(), target, kind};
  }

  void add_path(id result, const path& how) {
    module_.known(result).path = static_cast<std::uint32_t>(paths_.size());
    paths_.push_back(how);
  }

  void add_dependent(instruction next, std::uint32_t position, path how) {
    if (module_.info(next.id_at(2)).position != position) return malformed(position);
    how.non_uniform = how.non_uniform || module_.decoration(next.id_at(2), spv::DecorationNonUniform);
    how.dependent = static_cast<std::uint32_t>(dependents_.size() + 1);
    add_path(next.id_at(2), how);
    const bool is_split = variables_[how.variable].origin == origin::split && module_.storage_of(next.id_at(1));
    const bool is_handle = is_split && !is_whole_array(path_of(next.id_at(2)));
    dependents_.push_back({here(position, path_of(next.id_at(2))),
                           is_split && !is_handle ? variables_[how.variable].parent : how.variable});
    if (is_handle && blocks_.is_in_body())
      uses_.push_back(here(position, path_of(next.id_at(2)), use_kind::member_handle));
  }

  // The image or sampler in a loose uniform that the path has reached, or else the uniform itself.
  std::uint32_t member_reached(const path& how) const {
    words indices;
    for (const path* part = &how; part->chain != 0; part = &paths_[part->parent]) {
      const auto more = module_.at(part->chain).from(4);
      indices.insert(indices.begin(), more.begin(), more.end());
    }
    for (std::uint32_t index = how.variable + 1; index <= how.variable + variables_[how.variable].splits; ++index) {
      std::size_t level = 0;
      const auto is_taken = [&](const selector& step) {
        const std::size_t at = level++;
        return step.stride != 0 || (at < indices.size() && module_.constant(id{indices[at]}) == step.member);
      };
      if (std::ranges::all_of(variables_[index].selectors, is_taken)) return index;
    }
    return how.variable;
  }

  // An SSBO pointer that no access chain or variable defines is a value.
  void note_pointer_value(instruction next, std::uint32_t position) {
    const std::uint32_t opcode = next.opcode();
    const bool has_path = opcode == spv::OpVariable || opcode == spv::OpAccessChain ||
                          opcode == spv::OpInBoundsAccessChain || opcode == spv::OpPtrAccessChain ||
                          opcode == spv::OpCopyObject || opcode == spv::OpFunction;
    if (has_path || module_.info(next.id_at(2)).position != position ||
        module_.storage_of(next.id_at(1)) != spv::StorageClassStorageBuffer)
      return;
    add_path(next.id_at(2), {.variable = pointers(position), .base = next.id_at(2)});
  }

  std::uint32_t pointers(std::uint32_t position) {
    if (!pointers_) {
      pointers_ = variables_.add_pointer_variable();
      paths_.push_back({.variable = *pointers_});
      if (!variables_[*pointers_].unsupported.empty())
        escape_at(position, static_cast<std::uint32_t>(paths_.size() - 1));
    }
    return *pointers_;
  }

  // Returns false unless the instruction only carries a pointer into one SSBO along.
  bool carry(instruction user, std::uint32_t position, std::uint32_t used) {
    constexpr std::array carriers{spv::OpPhi,   spv::OpSelect,   spv::OpFunctionCall,       spv::OpReturnValue,
                                  spv::OpStore, spv::OpVariable, spv::OpCompositeConstruct, spv::OpCompositeInsert};
    if (!has_pointer_values_ || owner(used).kind != resource_kind::ssbo ||
        owner(used).storage != spv::StorageClassStorageBuffer || is_whole_array(used) ||
        !owner(used).unsupported.empty() || std::ranges::find(carriers, user.opcode()) == carriers.end()) {
      return false;
    }
    pointers(position);
    const path& how = paths_[used];
    variables_.edit(how.variable).is_pointed_at = true;
    if (how.dependent == 0) {
      variables_.edit(how.variable).is_value = how.base == id::none;
    } else if (dependent& definition = dependents_[how.dependent - 1]; !std::exchange(definition.is_value, true)) {
      uses_.emplace_back(definition.where).kind = use_kind::pointer_value;
      count_steps(used);
    }
    return true;
  }

  // A volatile part has to be read, whether it is used or not.
  void narrow_loads() {
    if (has(variables_.any_qualifiers(), qualifiers::is_volatile)) return;
    find_extracts(module_, whole_loads_);
    for (std::size_t index = 0, end = uses_.size(); index < end; ++index) {
      const use load = uses_[index];
      const instruction source = module_.at(load.position);
      const auto extracts = source.opcode() == spv::OpLoad && load.kind == use_kind::access
                                ? whole_loads_.find(source[2])
                                : whole_loads_.end();
      if (extracts == whole_loads_.end() || extracts->second.empty()) continue;
      dependents_.push_back({load, paths_[load.path].variable});
      uses_[index].extract = extracts->second.front();
      for (const std::uint32_t extract : std::span(extracts->second).subspan(1)) {
        uses_.emplace_back(load).extract = extract;
        count_steps(load.path);
      }
    }
  }

  void derive(instruction next, std::uint32_t position) {
    const std::uint32_t source = path_of(next.id_at(3));
    if (source == 0) return;
    path how = paths_[source];
    if (next.opcode() == spv::OpPtrAccessChain && owner(source).kind != resource_kind::ssbo)
      return escape_at(position, source);
    if (next.size() > 4 && next.opcode() != spv::OpLoad && next.opcode() != spv::OpCopyObject &&
        next.opcode() != spv::OpImage) {
      how.parent = source;
      how.chain = position;
      how.depth += next.size() - 4;
      // Only OpPtrAccessChain can go on for longer than a type is deep.
      if (how.depth > 2 * layout_depth_limit && owner(source).kind != resource_kind::ssbo) return malformed(position);
      if (owner(source).splits != 0) how.variable = member_reached(how);
    }
    add_dependent(next, position, how);
  }

  void pair(instruction next, std::uint32_t position) {
    const std::uint32_t image = path_of(next.id_at(3));
    const std::uint32_t sampler = path_of(next.id_at(4));
    if (image != 0 && sampler != 0) {
      path how = paths_[image];
      how.sampler = sampler;
      add_dependent(next, position, how);
    } else if (image != 0 || sampler != 0) {
      escape_at(position, image != 0 ? image : sampler);
    }
  }

  void access(std::uint32_t position, std::uint32_t target) {
    if (target == 0) return;
    const bool is_texel_atomic = paths_[target].texel != 0 && is_atomic(module_.at(position).opcode());
    if ((owner(target).is_opaque() && !is_texel_atomic) || is_whole_array(target)) return escape_at(position, target);
    add_use(position, target);
  }

  void read_image_op(instruction next, std::uint32_t position) {
    const std::uint32_t image = path_of(next.id_at(next.opcode() == spv::OpImageWrite ? 1 : 3));
    if (image != 0 && (owner(image).kind != resource_kind::image || is_whole_array(image))) return malformed(position);
    if (image != 0) add_use(position, image);
    if (next.opcode() == spv::OpImageWrite || next.opcode() == spv::OpImageRead ||
        next.opcode() == spv::OpImageSparseRead)
      note_storage_use(image);
    if (image != 0 && is_sparse(next.opcode())) sparse_image_ = image;
    has_other_sparse_ = has_other_sparse_ || (image == 0 && is_sparse(next.opcode()));
  }

  void point_at_texel(instruction next, std::uint32_t position) {
    const std::uint32_t image = path_of(next.id_at(3));
    if (image == 0) return;
    if (owner(image).kind != resource_kind::image || is_whole_array(image)) return malformed(position);
    note_storage_use(image);
    path how = paths_[image];
    how.texel = position;
    add_dependent(next, position, how);
  }

  void note_storage_use(std::uint32_t image) {
    if (image != 0) module_.known(owner(image).result).is_used_as_storage = true;
  }

  // A code can travel through any integer, so the queries go with all sparse accesses, or stay.
  void add_residency_queries() {
    for (use query : residency_queries_) {
      query.path = sparse_image_;
      query.kind = has_other_sparse_ ? use_kind::escape : use_kind::residency;
      if (query.block == 0) return malformed(query.position);
      uses_.push_back(query);
    }
  }

  void read_copy(instruction next, std::uint32_t position) {
    const std::uint32_t to = path_of(next.id_at(1));
    const std::uint32_t from = path_of(next.id_at(2));
    for (const std::uint32_t side : {to, from}) {
      if (side != 0 && (owner(side).is_opaque() || is_whole_array(side) || !owner(side).unsupported.empty())) {
        if (to != 0) escape_at(position, to);
        if (from != 0) escape_at(position, from);
        return;
      }
    }
    if (to != 0) count_steps(from);
    access(position, to != 0 ? to : from);
  }

  // Each use follows its whole path, so a long chain with many uses would take quadratic time.
  void count_steps(std::uint32_t target) {
    if (paths_[target].depth > layout_depth_limit && (long_path_steps_ += paths_[target].depth) > long_path_steps_limit)
      module_.fail(error_code::limit_exceeded, "chains of more than 255 indices are followed for over 4194304 steps",
                   "add up the indices of OpPtrAccessChain");
  }

  void add_use(std::uint32_t position, std::uint32_t target) {
    if (!blocks_.is_in_body()) return malformed(position);
    count_steps(target);
    // A variable that cannot be lowered has escaped already.
    if (owner(target).unsupported.empty()) return uses_.push_back(here(position, target));
    if (demotes_ && written_by(module_, module_.at(position)) != id::none && !matters_to_demote(module_.at(position)))
      uses_.push_back(here(position, 0, use_kind::semantic));
  }

  void read_extended(instruction next, std::uint32_t position) {
    if (blocks_.is_in_body() && arithmetic_of(module_, next)) uses_.push_back(here(position, 0, use_kind::semantic));
    for (const std::uint32_t operand : next.from(5)) {
      const std::uint32_t used = path_of(id{operand});
      if (used != 0 && is_debug_info(module_, next))
        return dependents_.push_back({here(position), paths_[used].variable});
      if (used != 0) escape_at(position, used);
    }
  }

  void check_operands(std::uint32_t position, std::uint32_t first, std::uint32_t end) {
    const instruction user = module_.at(position);
    if (user.opcode() == spv::OpPhi) return phi_operands_.push_back({here(position), first, end});
    while (first < end && path_of(user.id_at(first)) == 0) ++first;
    if (first < end) report_escapes({here(position), first, end});
  }

  void report_escapes(const operand_range& range) {
    for (std::uint32_t operand = range.first; operand < range.end; ++operand) {
      const instruction user = module_.at(range.where.position);
      const std::uint32_t used = path_of(user.id_at(operand));
      if (used == 0 || module_.info(user.id_at(operand)).position == range.where.position ||
          carry(user, range.where.position, used))
        continue;
      const bool is_repeated = !uses_.empty() && uses_.back().position == range.where.position &&
                               uses_.back().kind == use_kind::escape && &owner(uses_.back().path) == &owner(used);
      if (!is_repeated)
        uses_.push_back({range.where.position, range.where.block, range.where.location, used, use_kind::escape});
    }
  }

  void escape_at(std::uint32_t position, std::uint32_t used) {
    uses_.push_back(here(position, used, use_kind::escape));
  }
  void malformed(std::uint32_t position) {
    module_.malformed("the instruction at word " + std::to_string(position) + " misuses a resource");
  }

  variable_list& variables_;
  std::vector<operand_range> phi_operands_;
  std::vector<use> residency_queries_;
  std::uint32_t sparse_image_ = 0;  // the path of one
  std::uint64_t long_path_steps_ = 0;
  bool demotes_ = false;
  bool is_fragment_entry_ = false;
  bool has_other_sparse_ = false;
  extract_lists whole_loads_;
  bool has_pointer_values_ = false;
};

}  // namespace shlower::spirv::detail
