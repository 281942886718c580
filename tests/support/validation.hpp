// SPIRV-Tools' validator, in process.
#pragma once

#include <cstdint>
#include <optional>
#include <spirv-tools/libspirv.hpp>
#include <string>
#include <vector>

namespace test {

struct environment {
  spv_target_env target;
  bool scalar_layout = false;

  // Empty if the module is valid.
  std::string problem_in(const std::vector<std::uint32_t>& module) const {
    std::string problem;
    spvtools::SpirvTools tools(target);
    tools.SetMessageConsumer([&](spv_message_level_t /*level*/, const char* /*source*/, const spv_position_t& /*at*/,
                                 const char* text) { problem = text; });
    spvtools::ValidatorOptions options;
    options.SetScalarBlockLayout(scalar_layout);
    options.SetFriendlyNames(false);
    return tools.Validate(module.data(), module.size(), options) ? "" : problem + " ";
  }
};

// The strictest in which the module is valid.
inline std::optional<environment> environment_of(const std::vector<std::uint32_t>& module, bool is_opengl) {
  const std::vector<environment> vulkan{{SPV_ENV_VULKAN_1_0}, {SPV_ENV_VULKAN_1_1}, {SPV_ENV_VULKAN_1_1_SPIRV_1_4},
                                        {SPV_ENV_VULKAN_1_2}, {SPV_ENV_VULKAN_1_3}, {SPV_ENV_VULKAN_1_3, true}};
  for (const environment& each : is_opengl ? std::vector<environment>{{SPV_ENV_OPENGL_4_5}} : vulkan) {
    if (each.problem_in(module).empty()) return each;
  }
  return std::nullopt;
}

}  // namespace test
