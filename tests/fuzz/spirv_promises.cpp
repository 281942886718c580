#include <algorithm>
#include <cstring>
#include <random>
#include <spirv/unified1/spirv.hpp>

#include "fuzz/promises.hpp"
#include "lowering.hpp"
#include "support/spirv_outcome.hpp"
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

// The places of the operands that shape what a rule emits.
std::vector<std::size_t> shaping_words(const words& module) {
  constexpr std::array shaping{spv::OpCapability, spv::OpDecorate,   spv::OpMemberDecorate, spv::OpConstant,
                               spv::OpTypeInt,    spv::OpTypeVector, spv::OpTypeImage};
  std::vector<std::size_t> found;
  for (std::size_t at = 5, size = 0; at < module.size(); at += size) {
    size = module[at] >> spv::WordCountShift;
    if (size == 0 || size > module.size() - at) break;
    const std::uint32_t opcode = module[at] & spv::OpCodeMask;
    if (size == 1 || std::ranges::count(shaping, opcode) == 0) continue;
    for (std::size_t operand = opcode == spv::OpTypeImage ? 3 : size - 1; operand < size; ++operand)
      found.push_back(at + operand);
  }
  return found;
}

// What is kept misleads most between modules that are nearly alike. They come from the input alone, so
// that a finding can be replayed.
bool keeping_changes_nothing(const words& module, const tool::settings& chosen, tool::lowerer& kept) {
  const std::vector<std::size_t> places = shaping_words(module);
  std::minstd_rand random(static_cast<std::uint32_t>(module.size()));
  for (int round = 0; round < 3; ++round) {
    words neighbor = module;
    if (round != 0 && !places.empty()) {
      std::uint32_t& word = neighbor[places[random() % places.size()]];
      word ^= 1U << random() % 5;
    }
    tool::lowerer fresh(chosen);
    if (test::spirv_outcome(kept, neighbor) != test::spirv_outcome(fresh, neighbor)) return false;
  }
  return true;
}

}  // namespace

std::string check_spirv(std::span<const std::uint8_t> input) {
  words module(input.size() / 4);
  if (!module.empty()) std::memcpy(module.data(), input.data(), 4 * module.size());
  const tool::settings chosen = settings_of(module.size() > 2 ? module[2] : 0);
  shlower::spirv::shader shader{module};
  tool::lowerer kept(chosen);
  const shlower::result result = kept(shader);
  if (!keeping_changes_nothing(module, chosen, kept)) return "a kept lowerer differs from a fresh one";
  if (!std::ranges::all_of(result.diagnostics, is_one_line)) return "a diagnostic is not one line of text";
  if (!result.changed)
    return shader.words == module && !shader.manifest.table ? "" : "it changed, and said that it did not";
  if (const std::string problem = check_validity(module, shader.words); !problem.empty())
    return "the output is invalid: " + problem;

  shlower::spirv::shader again{shader.words};
  const bool settles = !kept(again).changed || again.words == shader.words;
  return settles || !test::environment_of(module, false) ? "" : "lowering again changes it again";
}

}  // namespace fuzz
