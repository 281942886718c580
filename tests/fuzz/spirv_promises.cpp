#include <algorithm>
#include <cstring>

#include "fuzz/promises.hpp"
#include "lowering.hpp"
#include "support/validation.hpp"

namespace fuzz {
namespace {

using words = std::vector<std::uint32_t>;

tool::settings settings_of(std::uint32_t bits) {
  const auto flag = [&] { return ((bits >>= 1) & 1) != 0; };
  tool::settings chosen;
  const bool names_passes = (bits & 1) != 0;
  for (bool* pass : {&chosen.references, &chosen.uniforms, &chosen.ssbo, &chosen.images, &chosen.alu, &chosen.atomics,
                     &chosen.demote})
    *pass = flag() && names_passes;
  for (bool* option : {&chosen.push_constants, &chosen.workgroup, &chosen.plain_memory,
                       &chosen.module_options.allow_int64, &chosen.module_options.words_only})
    *option = flag();
  if (flag()) chosen.ssbo_options.bounds = flag() ? shlower::bounds_check::branch : shlower::bounds_check::unchecked;
  if (flag())
    chosen.image_options = {.samplers = {{}, shlower::all_sampler_fields},
                            .images = {shlower::rgba32f, shlower::swizzle{}, 1}};
  return chosen;
}

bool is_one_line(const shlower::diagnostic& problem) {
  return std::ranges::none_of(problem.text(), [](unsigned char each) { return each < ' ' || each == 0x7F; });
}

// Addresses and texel buffers are Vulkan's, so for OpenGL the output is held only to the core rules.
std::string check_validity(const words& module, const words& lowered) {
  const test::environment core{SPV_ENV_UNIVERSAL_1_6, true};
  if (!core.problem_in(module).empty()) return "";
  if (const auto vulkan = test::environment_of(module, false)) return vulkan->problem_in(lowered);
  return test::environment_of(module, true) ? core.problem_in(lowered) : "";
}

}  // namespace

std::string check_spirv(std::span<const std::uint8_t> input) {
  words module(input.size() / 4);
  if (!module.empty()) std::memcpy(module.data(), input.data(), 4 * module.size());
  const tool::settings chosen = settings_of(module.size() > 2 ? module[2] : 0);
  shlower::spirv::shader shader{module};
  const shlower::result result = tool::lower(shader, chosen);
  if (!std::ranges::all_of(result.diagnostics, is_one_line)) return "a diagnostic is not one line of text";
  if (!result.changed)
    return shader.words == module && !shader.manifest.table ? "" : "it changed, and said that it did not";
  if (const std::string problem = check_validity(module, shader.words); !problem.empty())
    return "the output is invalid: " + problem;

  shlower::spirv::shader again{shader.words};
  const bool settles = !tool::lower(again, chosen).changed || again.words == shader.words;
  return settles || !test::environment_of(module, false) ? "" : "lowering again changes it again";
}

}  // namespace fuzz
