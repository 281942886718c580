// Finds every instruction that uses a resource, by following pointers and loaded images from the
// variables. A use that is not understood is kept as an escape, so none is ever missed.
#pragma once

#include <cstdint>
#include <vector>

#include "shlower/adapters/spirv/variables.hpp"

namespace shlower::spirv::detail {

// How an id derives from a variable.
struct path {
  std::uint32_t variable = 0;
  std::uint32_t parent = 0;   // the path that `chain` extends
  std::uint32_t chain = 0;    // the position of the last access chain; 0 if there is none
  std::uint32_t depth = 0;    // the number of indices so far
  std::uint32_t sampler = 0;  // the path of the sampler that an image is paired with
  bool non_uniform = false;
};

struct block {
  std::uint32_t label = 0;  // positions
  std::uint32_t loop_merge = 0;
  std::uint32_t end = 0;
  std::uint32_t prologue = 0;  // where its function's variables end
  std::uint32_t function = 0;
  bool is_entry = false;
};

// The positions of the instructions that set the debug location; it ends with its block.
struct debug_location {
  std::uint32_t line = 0;
  std::uint32_t debug_scope = 0;
  std::uint32_t debug_line = 0;
};

struct use {
  std::uint32_t position = 0;
  std::uint32_t block = 0;
  debug_location location{};
  std::uint32_t escaped = 0;  // the path, if this use is not understood
};

// An instruction that goes when its resource is lowered.
struct dependent {
  std::uint32_t position;
  std::uint32_t variable;
};

constexpr bool is_atomic(std::uint32_t opcode) {
  return (opcode >= spv::OpAtomicLoad && opcode <= spv::OpAtomicXor) || opcode == spv::OpAtomicFAddEXT ||
         opcode == spv::OpAtomicFMinEXT || opcode == spv::OpAtomicFMaxEXT;
}

constexpr bool is_image_op(std::uint32_t opcode) {
  return (opcode >= spv::OpImageSampleImplicitLod && opcode <= spv::OpImageQuerySamples && opcode != spv::OpImage) ||
         (opcode >= spv::OpImageSparseSampleImplicitLod && opcode <= spv::OpImageSparseDrefGather) ||
         opcode == spv::OpImageSparseRead;
}

enum class instruction_set : std::uint8_t { other, non_semantic, shader_debug_info, opencl_debug_info };

inline instruction_set set_of(const module_index& module, instruction extended) {
  const instruction import = module.definition(extended.id_at(3));
  if (import[2] == 0x4C534C47) return instruction_set::other;  // "GLSL", the usual case
  const std::string name = import.string_at(2);
  if (name.starts_with("NonSemantic.Shader.DebugInfo.")) return instruction_set::shader_debug_info;
  if (name == "OpenCL.DebugInfo.100") return instruction_set::opencl_debug_info;
  return name.starts_with("NonSemantic.") ? instruction_set::non_semantic : instruction_set::other;
}

class use_list {
 public:
  use_list(module_index& module, const variable_list& variables) : module_(module), variables_(variables) {
    if (module.error() || variables.all().empty()) return;
    paths_.reserve(64);
    uses_.reserve(32);
    dependents_.reserve(32);
    blocks_.reserve(16);
    paths_.emplace_back();
    blocks_.emplace_back();  // for what stands outside any
    for (std::uint32_t index = 0; index < variables.all().size(); ++index) {
      add_path(variables[index].result, {.variable = index});
      if (!variables[index].obstacle.empty())
        uses_.push_back({.position = variables[index].position, .escaped = index + 1});
    }
    for (const std::uint32_t position : module.layout().variables) suspect(position, 4, 5);
    module.for_each_in(module.layout().functions, module.all_words().size(),
                       [&](instruction next, std::uint32_t position) { read(next, position); });
    // Only now, since a phi can use an id that comes later.
    for (const suspicion& each : suspects_) check(each);
  }

  const std::vector<use>& uses() const { return uses_; }
  const std::vector<block>& blocks() const { return blocks_; }
  const std::vector<dependent>& dependents() const { return dependents_; }
  const std::vector<std::uint32_t>& phis() const { return phis_; }
  const path& path_at(std::uint32_t index) const { return paths_[index]; }
  std::uint32_t path_of(id value) const { return module_.info(value).path; }

 private:
  struct suspicion {
    use where;
    std::uint32_t first;  // operands that might be paths
    std::uint32_t end;
  };

  void read(instruction next, std::uint32_t position) {
    switch (const std::uint32_t opcode = next.opcode()) {
      case spv::OpFunction:
        ++function_;
        entry_ = 0;
        return;
      case spv::OpLabel: return begin_block(position);
      case spv::OpFunctionEnd: return end_block(position);
      case spv::OpLoopMerge: blocks_.back().loop_merge = position; return;
      case spv::OpLine: location_.line = position; return;
      case spv::OpNoLine: location_.line = 0; return;
      case spv::OpVariable: blocks_[entry_].prologue = position + next.size(); return suspect(position, 4, next.size());
      case spv::OpAccessChain:
      case spv::OpInBoundsAccessChain:
      case spv::OpCopyObject:
      case spv::OpImage: return derive(next, position);
      case spv::OpSampledImage: return pair(next, position);
      case spv::OpLoad: {
        const std::uint32_t source = path_of(next.id_at(3));
        if (source != 0 && owner(source).is_opaque() && !is_whole_array(source)) return derive(next, position);
        return access(position, source);
      }
      case spv::OpStore:
        if (const std::uint32_t stored = path_of(next.id_at(2))) escape_at(position, stored);
        return access(position, path_of(next.id_at(1)));
      case spv::OpCopyMemory: return read_copy(next, position);
      case spv::OpArrayLength: return access(position, path_of(next.id_at(3)));
      case spv::OpExtInst: return read_extended(next, position);
      case spv::OpPhi: phis_.push_back(position); return suspect(position, 3, next.size());
      case spv::OpCompositeInsert: return suspect(position, 3, 5);
      case spv::OpCopyMemorySized: return suspect(position, 1, 3);
      case spv::OpReturnValue: return suspect(position, 1, 2);
      case spv::OpFunctionCall:
      case spv::OpSelect:
      case spv::OpCompositeConstruct:
      case spv::OpCopyLogical:
      case spv::OpBitcast:
      case spv::OpConvertPtrToU:
      case spv::OpImageTexelPointer:
      case spv::OpPtrAccessChain:
      case spv::OpInBoundsPtrAccessChain:
      case spv::OpAtomicFlagTestAndSet:
      case spv::OpPtrEqual:
      case spv::OpPtrNotEqual:
      case spv::OpPtrDiff: return suspect(position, 3, next.size());
      default:
        if (is_atomic(opcode)) return access(position, path_of(next.id_at(opcode == spv::OpAtomicStore ? 1 : 3)));
        if (is_image_op(opcode)) return read_image_op(next, position);
        // No other core instruction takes a pointer or an image. Of any other, every word may be one.
        if (opcode > spv::OpPtrDiff || opcode == spv::OpAtomicFlagClear) suspect(position, 1, id_operands(next));
    }
  }

  // Where the ids end, in the extension instructions that are known to have literals after them.
  static std::uint32_t id_operands(instruction next) {
    constexpr std::uint32_t cooperative_load = 4457;
    constexpr std::uint32_t cooperative_store = 4458;
    constexpr std::uint32_t cooperative_multiply_add = 4459;
    if (next.opcode() >= spv::OpSDot && next.opcode() <= spv::OpSUDotAccSat) return 0;
    if (next.opcode() == cooperative_multiply_add) return 0;
    if (next.opcode() == cooperative_load || next.opcode() == cooperative_store) return 4;
    return next.size();
  }

  const variable& owner(std::uint32_t path_index) const { return variables_[paths_[path_index].variable]; }
  bool is_whole_array(std::uint32_t path_index) const {
    return owner(path_index).array != id::none && paths_[path_index].depth == 0;
  }
  use here(std::uint32_t position) const {
    return {position, static_cast<std::uint32_t>(blocks_.size() - 1), location_};
  }

  void begin_block(std::uint32_t position) {
    end_block(position);
    const bool is_entry = entry_ == 0;
    if (is_entry) entry_ = static_cast<std::uint32_t>(blocks_.size());
    const std::uint32_t prologue = is_entry ? position + module_.at(position).size() : blocks_[entry_].prologue;
    blocks_.push_back({.label = position, .prologue = prologue, .function = function_, .is_entry = is_entry});
  }

  void end_block(std::uint32_t position) {
    if (blocks_.back().end == 0) blocks_.back().end = position;
    location_ = {};
  }

  void add_path(id result, const path& how) {
    module_.known(result).path = static_cast<std::uint32_t>(paths_.size());
    paths_.push_back(how);
  }

  void add_dependent(instruction next, std::uint32_t position, path how) {
    if (module_.info(next.id_at(2)).position != position) return malformed(position);
    how.non_uniform = how.non_uniform || module_.decoration(next.id_at(2), spv::DecorationNonUniform);
    add_path(next.id_at(2), how);
    dependents_.push_back({position, how.variable});
  }

  void derive(instruction next, std::uint32_t position) {
    const std::uint32_t source = path_of(next.id_at(3));
    if (source == 0) return;
    path how = paths_[source];
    if (next.size() > 4 && (next.opcode() == spv::OpAccessChain || next.opcode() == spv::OpInBoundsAccessChain)) {
      how.parent = source;
      how.chain = position;
      how.depth += next.size() - 4;
      if (how.depth > layout_depth_limit + 2) return malformed(position);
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
    if (owner(target).is_opaque() || is_whole_array(target)) return escape_at(position, target);
    add_use(position, target);
  }

  void read_image_op(instruction next, std::uint32_t position) {
    const std::uint32_t image = path_of(next.id_at(next.opcode() == spv::OpImageWrite ? 1 : 3));
    if (image != 0 && (owner(image).kind != resource_kind::image || is_whole_array(image))) return malformed(position);
    if (image != 0) add_use(position, image);
  }

  void read_copy(instruction next, std::uint32_t position) {
    const std::uint32_t to = path_of(next.id_at(1));
    const std::uint32_t from = path_of(next.id_at(2));
    for (const std::uint32_t side : {to, from}) {
      if (side != 0 && (owner(side).is_opaque() || is_whole_array(side) || !owner(side).obstacle.empty())) {
        if (to != 0) escape_at(position, to);
        if (from != 0) escape_at(position, from);
        return;
      }
    }
    access(position, to != 0 ? to : from);
  }

  void add_use(std::uint32_t position, std::uint32_t target) {
    if (entry_ == 0) return malformed(position);
    // A variable with an obstacle has escaped already.
    if (owner(target).obstacle.empty()) uses_.push_back(here(position));
  }

  void read_extended(instruction next, std::uint32_t position) {
    constexpr std::uint32_t debug_scope = 23;
    constexpr std::uint32_t debug_no_scope = 24;
    constexpr std::uint32_t debug_line = 103;
    constexpr std::uint32_t debug_no_line = 104;
    const bool is_debug = set_of(module_, next) >= instruction_set::shader_debug_info;
    if (is_debug && (next[4] == debug_scope || next[4] == debug_no_scope)) location_.debug_scope = position;
    if (is_debug && (next[4] == debug_line || next[4] == debug_no_line)) location_.debug_line = position;
    for (const std::uint32_t operand : next.from(5)) {
      const std::uint32_t used = path_of(id{operand});
      if (used != 0 && is_debug) return dependents_.push_back({position, paths_[used].variable});
      if (used != 0) escape_at(position, used);
    }
  }

  void suspect(std::uint32_t position, std::uint32_t first, std::uint32_t end) {
    const suspicion doubt{here(position), first, end};
    if (module_.at(position).opcode() == spv::OpPhi) return suspects_.push_back(doubt);
    check(doubt);
  }

  void check(const suspicion& doubt) {
    for (std::uint32_t operand = doubt.first; operand < doubt.end; ++operand) {
      if (const std::uint32_t used = path_of(module_.at(doubt.where.position).id_at(operand))) {
        uses_.emplace_back(doubt.where).escaped = used;
      }
    }
  }

  void escape_at(std::uint32_t position, std::uint32_t used) { uses_.emplace_back(here(position)).escaped = used; }
  void malformed(std::uint32_t position) {
    module_.malformed("the instruction at word " + std::to_string(position) + " misuses a resource");
  }

  module_index& module_;
  const variable_list& variables_;
  std::vector<path> paths_;
  std::vector<use> uses_;
  std::vector<block> blocks_;
  std::vector<dependent> dependents_;
  std::vector<std::uint32_t> phis_;
  std::vector<suspicion> suspects_;
  debug_location location_;
  std::uint32_t function_ = 0;
  std::uint32_t entry_ = 0;  // the current function's first block
};

}  // namespace shlower::spirv::detail
