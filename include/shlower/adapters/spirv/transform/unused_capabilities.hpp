// Takes out the capabilities and extensions whose instructions have all been lowered, since a device
// that needs the lowering does not offer them.
#pragma once

#include <array>
#include <cstddef>

#include "shlower/adapters/spirv/analysis/semantics.hpp"

namespace shlower::spirv::detail {

struct retirable {
  std::array<std::uint32_t, 3> capabilities;  // 0 is none
  std::array<std::string_view, 2> extensions;
  bool (*needs_them)(std::uint32_t opcode);
};

inline constexpr std::array<retirable, 7> retirables{{
    {{spv::CapabilitySparseResidency, spv::CapabilityMinLod, spv::CapabilityImageGatherExtended},
     {},
     [](std::uint32_t opcode) {
       return is_sampling(opcode) || opcode == spv::OpImageSparseTexelsResident ||
              opcode == spv::OpImageSampleFootprintNV;
     }},
    {{spv::CapabilityStorageImageReadWithoutFormat},
     {},
     [](std::uint32_t opcode) { return opcode == spv::OpImageRead || opcode == spv::OpImageSparseRead; }},
    {{spv::CapabilityStorageImageWriteWithoutFormat},
     {},
     [](std::uint32_t opcode) { return opcode == spv::OpImageWrite; }},
    {{spv::CapabilityIntegerFunctions2INTEL}, {"SPV_INTEL_shader_integer_functions2"}, is_intel_integer_function},
    {{spv::CapabilityAtomicFloat16AddEXT, spv::CapabilityAtomicFloat32AddEXT, spv::CapabilityAtomicFloat64AddEXT},
     {"SPV_EXT_shader_atomic_float_add", "SPV_EXT_shader_atomic_float16_add"},
     [](std::uint32_t opcode) { return opcode == spv::OpAtomicFAddEXT; }},
    {{spv::CapabilityAtomicFloat16MinMaxEXT, spv::CapabilityAtomicFloat32MinMaxEXT,
      spv::CapabilityAtomicFloat64MinMaxEXT},
     {"SPV_EXT_shader_atomic_float_min_max"},
     [](std::uint32_t opcode) { return opcode == spv::OpAtomicFMinEXT || opcode == spv::OpAtomicFMaxEXT; }},
    {{spv::CapabilityDemoteToHelperInvocation},
     {"SPV_EXT_demote_to_helper_invocation"},
     [](std::uint32_t opcode) {
       return opcode == spv::OpDemoteToHelperInvocation || opcode == spv::OpIsHelperInvocationEXT;
     }},
}};

// A fetch with a run-time offset needs ImageGatherExtended too.
inline bool is_needed(const words& module, const retirable& group) {
  for (std::size_t at = header_words; at < module.size(); at += module[at] >> 16) {
    const instruction each(&module[at]);
    if (each.size() == 0 || each.size() > module.size() - at) return true;  // the input was malformed
    const bool has_offset = is_image_op(each.opcode()) &&
                            (each[each.opcode() == spv::OpImageWrite ? 4 : 5] & spv::ImageOperandsOffsetMask) != 0;
    if (group.needs_them(each.opcode()) || (has_offset && &group == retirables.data())) return true;
  }
  return false;
}

inline void drop_unused_capabilities(words& module) {
  const auto for_each_declaration = [&](auto&& visit) {
    for (std::size_t at = header_words; at < module.size();) {
      const instruction each(&module[at]);
      if ((each.opcode() != spv::OpCapability && each.opcode() != spv::OpExtension) || each.size() < 2 ||
          each.size() > module.size() - at)
        return;
      at += visit(each, at);
    }
  };
  for (const retirable& group : retirables) {
    const auto names_one = [&](instruction each) {
      return each.opcode() == spv::OpCapability && each[1] != 0 && std::ranges::count(group.capabilities, each[1]) != 0;
    };
    bool is_declared = false;
    for_each_declaration([&](instruction each, std::size_t /*at*/) {
      is_declared = is_declared || names_one(each);
      return each.size();
    });
    if (!is_declared || is_needed(module, group)) continue;
    for_each_declaration([&](instruction each, std::size_t at) {
      // It may be what declares Shader, which it implies.
      if (names_one(each)) module[at + 1] = spv::CapabilityShader;
      if (each.opcode() != spv::OpExtension || std::ranges::count(group.extensions, each.string_at(1)) == 0)
        return each.size();
      const auto first = module.begin() + static_cast<std::ptrdiff_t>(at);
      module.erase(first, first + each.size());
      return 0U;
    });
  }
}

}  // namespace shlower::spirv::detail
