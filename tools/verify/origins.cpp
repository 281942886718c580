#include "origins.hpp"

#include <vector>

namespace verify {

namespace spirv = shlower::spirv::detail;

origins::origins(const spirv::module_index& module) {
  std::uint32_t function = 0;
  std::map<std::uint32_t, std::vector<std::uint32_t>> parameters;
  std::vector<spirv::instruction> calls;
  const auto read = [&](spirv::instruction each, std::uint32_t /*position*/) {
    const auto flows_from = [&](std::uint32_t first, std::uint32_t end, std::uint32_t step = 1) {
      for (std::uint32_t i = first; i < end; i += step) sources_.emplace(each[2], each[i]);
    };
    switch (each.opcode()) {
      case spv::OpFunction: function = each[2]; break;
      case spv::OpFunctionParameter: parameters[function].push_back(each[2]); break;
      case spv::OpReturnValue: sources_.emplace(function, each[1]); break;
      case spv::OpStore: sources_.emplace(each[1], each[2]); break;
      case spv::OpFunctionCall: calls.push_back(each); [[fallthrough]];
      case spv::OpLoad:
      case spv::OpAccessChain:
      case spv::OpInBoundsAccessChain:
      case spv::OpCompositeExtract:
      case spv::OpCopyObject:
      case spv::OpImage: flows_from(3, 4); break;
      case spv::OpSampledImage: flows_from(3, 5); break;
      case spv::OpSelect: flows_from(4, 6); break;
      case spv::OpPhi: flows_from(3, each.size(), 2); break;
      default: break;
    }
  };
  module.for_each_in(module.layout().functions, module.all_words().size(), read);
  for (const spirv::instruction call : calls) {
    std::uint32_t operand = 4;
    for (const std::uint32_t parameter : parameters[call[3]]) sources_.emplace(parameter, call[operand++]);
  }
}

std::set<std::uint32_t> origins::of(std::uint32_t handle) const {
  std::set<std::uint32_t> found{handle};
  for (std::vector<std::uint32_t> pending{handle}; !pending.empty();) {
    const auto [first, last] = sources_.equal_range(pending.back());
    pending.pop_back();
    for (auto each = first; each != last; ++each) {
      if (found.insert(each->second).second) pending.push_back(each->second);
    }
  }
  return found;
}

}  // namespace verify
