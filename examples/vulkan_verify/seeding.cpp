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
      const std::uint64_t bits = scalar(each.type);
      std::memcpy(&made[each.offset], &bits, each.type.bytes());
    }
    return made;
  }

 private:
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
    gpu::resource& resource = made.resources.emplace_back(each.resource);
    resource.content = random.content(each);
    // Vulkan cannot filter integers, and a separate sampler might meet any image.
    const bool may_meet_integers =
        resource.image.format ? !resource.image.format->texel.is_float() && !resource.image.format->is_normalized
                              : wanted.samples_integers;
    if (seed % 2 == 1 && !may_meet_integers) resource.filter = shlower::filter::linear;
  }
  return made;
}

}  // namespace verify
