#include "mirror.hpp"

#include <cstring>
#include <map>
#include <shlower/adapters/spirv/analysis/type_reader.hpp>
#include <shlower/adapters/spirv/binary/edits.hpp>
#include <shlower/adapters/spirv/binary/module_reader.hpp>
#include <shlower/adapters/spirv/emit/globals.hpp>

namespace verify {
namespace {

namespace spirv = shlower::spirv::detail;
using shlower::spirv::id;
using counts = std::vector<std::uint32_t>;

class mirror {
 public:
  explicit mirror(const gpu::program& shader) : shader_(shader), module_(spirv::module_reader::read(shader.words)) {}

  std::optional<spirv::words> run() {
    if (module_.error() || shader_.is_fragment) return std::nullopt;
    module_.for_each_in(
        spirv::header_words, shader_.words.size(),
        [&](spirv::instruction each, std::uint32_t position) { can_mirror_ = can_mirror_ && read(each, position); });
    if (!can_mirror_) return std::nullopt;
    edits_.insert(module_.layout().functions, added_.added().declarations);
    spirv::words out = edits_.apply(shader_.words);
    out[3] = module_.bound();
    return out;
  }

 private:
  // Returns false if an invocation's number is used in a way that cannot be followed.
  bool read(spirv::instruction each, std::uint32_t position) {
    switch (each.opcode()) {
      case spv::OpCapability:
        return each[1] < spv::CapabilityGroupNonUniform || each[1] > spv::CapabilityGroupNonUniformQuad;
      case spv::OpExecutionMode:
        if (each[2] == spv::ExecutionModeLocalSize && is_entry(each.id_at(1))) size_ = {each[3], each[4], each[5]};
        return true;
      case spv::OpExecutionModeId:
        return each[2] != spv::ExecutionModeLocalSizeId || !is_entry(each.id_at(1)) || read_size(each);
      case spv::OpDecorate:
        return each[2] != spv::DecorationBuiltIn || each[3] != spv::BuiltInWorkgroupSize ||
               read_size(module_.definition(each.id_at(1)));
      case spv::OpVariable: note_variable(each.id_at(2)); return true;
      case spv::OpAccessChain:
      case spv::OpInBoundsAccessChain: {
        const auto whole = counts_.find(each[3]);
        const std::uint64_t lane = module_.constant(each.id_at(4)).value_or(3);
        if (whole != counts_.end() && lane < whole->second.size()) counts_[each[2]] = {whole->second[lane]};
        return whole == counts_.end() || lane < whole->second.size();
      }
      case spv::OpLoad:
        if (counts_.contains(each[3])) reflect(each, position);
        return true;
      case spv::OpCopyObject: return !counts_.contains(each[3]);
      case spv::OpCopyMemory: return !counts_.contains(each[2]);
      default: return true;
    }
  }

  bool is_entry(id function) const {
    return std::ranges::any_of(module_.layout().entry_points, [&](std::uint32_t position) {
      return module_.at(position).id_at(2) == function && module_.at(position).string_at(3) == shader_.entry_point;
    });
  }

  // From three constants at operands 3 to 5.
  bool read_size(spirv::instruction from) {
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      const spirv::instruction constant = module_.definition(from.id_at(3 + axis));
      if (constant.opcode() != spv::OpConstant && constant.opcode() != spv::OpSpecConstant) return false;
      size_[axis] = constant[3];
      const auto number = module_.decoration(constant.id_at(2), spv::DecorationSpecId);
      if (number && shader_.specialization.contains(*number))
        std::memcpy(&size_[axis], shader_.specialization.at(*number).data(), 4);
    }
    return true;
  }

  void note_variable(id variable) {
    const auto& groups = shader_.groups;
    counts found;
    switch (module_.decoration(variable, spv::DecorationBuiltIn).value_or(spv::BuiltInMax)) {
      case spv::BuiltInWorkgroupId: found.assign(groups.begin(), groups.end()); break;
      case spv::BuiltInLocalInvocationId: found = size_; break;
      case spv::BuiltInGlobalInvocationId:
        found = {groups[0] * size_[0], groups[1] * size_[1], groups[2] * size_[2]};
        break;
      case spv::BuiltInLocalInvocationIndex: found = {size_[0] * size_[1] * size_[2]}; break;
      default: return;
    }
    counts_[word_of(variable)] = found;
  }

  // number = (count - 1) - number
  void reflect(spirv::instruction load, std::uint32_t position) {
    const shlower::type scalar = spirv::value_type(module_, load.id_at(1)).scalar();
    spirv::words last;
    for (const std::uint32_t count : counts_.at(load[3])) last.push_back(word_of(added_.constant(scalar, count - 1)));
    const id minuend = last.size() == 1 ? id{last[0]} : added_.new_value(spv::OpConstantComposite, load.id_at(1), last);
    const id loaded = module_.new_id(spv::OpLoad);
    edits_.rewrite(position, load.size(), [&](spirv::words& out) {
      spirv::append(out, spv::OpLoad, load[1], loaded, load.from(3));
      spirv::append(out, spv::OpISub, load[1], load[2], minuend, loaded);
    });
  }

  const gpu::program& shader_;
  spirv::module_index module_;
  spirv::globals added_{module_, false};
  spirv::edit_list edits_;
  counts size_{1, 1, 1};
  std::map<std::uint32_t, counts> counts_;  // by pointer: how many values each lane takes
  bool can_mirror_ = true;
};

}  // namespace

std::optional<std::vector<std::uint32_t>> mirror_invocations(const gpu::program& shader) {
  return mirror(shader).run();
}

}  // namespace verify
