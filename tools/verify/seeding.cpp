#include "seeding.hpp"

#include <cstring>
#include <random>
#include <shlower/testing/evaluate.hpp>

namespace verify {
namespace {

// Takes raw bits from the engine, since the standard's distributions differ between libraries.
class source {
 public:
  source(std::uint32_t seed, std::uint32_t max_integer) : engine_(seed), max_integer_(max_integer) {}

  std::uint64_t scalar(shlower::type of) {
    if (!of.is_float()) return of.bits < 32 ? engine_() : engine_() % (std::uint64_t{max_integer_} + 1);
    // Not a multiple of a power of two, so that no coordinate falls on the border between texels.
    const double number = static_cast<double>(engine_() % 1'000'003) / 1'000'003 * 1.5 - 0.25;
    return shlower::testing::from_double(number, of.bits);
  }

  gpu::bytes content(const slot& wanted) {
    gpu::bytes made(wanted.resource.content.size());
    for (std::uint8_t& byte : made) byte = static_cast<std::uint8_t>(engine_());
    for (const verify::scalar& each : wanted.scalars) {
      if (each.packed) continue;
      const std::uint64_t bits = scalar(each.type);
      std::memcpy(&made[each.offset], &bits, each.type.bytes());
    }
    if (const shlower::texel_format* format = wanted.resource.image.format) keep_finite(*format, made);
    return made;
  }

 private:
  // Keeps packed floats below 2, and so finite.
  static void keep_finite(const shlower::texel_format& format, gpu::bytes& texels) {
    const bool is_shared = format.encoding == shlower::texel_encoding::shared_exponent;
    if (!is_shared && format.widths[0] != 11) return;
    const std::uint32_t high_exponent_bits = is_shared ? 0x80000000 : 0x80200400;
    for (std::size_t i = 0; i < texels.size(); ++i)
      texels[i] &= static_cast<std::uint8_t>(~high_exponent_bits >> i % 4 * 8);
  }

  std::mt19937_64 engine_;
  std::uint32_t max_integer_;
};

}  // namespace

inputs seed_inputs(const interface& wanted, std::uint32_t seed, std::uint32_t max_integer) {
  source random(seed, max_integer);
  inputs made{wanted.program, {}};
  made.program.push_constants = random.content(wanted.push_constants);
  for (gpu::varying& each : made.program.varyings) {
    for (auto& corner : each.corners) {
      for (std::uint32_t& lane : corner)
        lane = static_cast<std::uint32_t>(random.scalar(shlower::u32.with_kind(each.kind)));
    }
  }
  for (const slot& each : wanted.slots) {
    made.resources.emplace_back(each.resource).content = random.content(each);
  }
  return made;
}

}  // namespace verify
