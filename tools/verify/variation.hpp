// Gives a module's images and samplers other states from round to round, within what Vulkan allows
// and the device offers.
#pragma once

#include <cstdint>
#include <string>

#include "device.hpp"
#include "interface.hpp"

namespace verify {

struct variation {
  interface varied;
  double tolerance = 0;  // how far a device's own sampler may be from the formulas, with these states
  std::string format{};  // of the first image
};

// Enough for each image whose format is open to meet every one.
inline constexpr auto sweep_rounds = static_cast<std::uint32_t>(shlower::texel_formats.size());

// The first rounds vary filters, wrap modes and levels. A sweep varies all the rest too, but for
// anisotropy, which each device does in its own way. What the manifest knows stays fixed.
variation vary(const interface& wanted, const gpu::device& on, const shlower::spirv::manifest& lowered,
               std::uint32_t round, std::uint32_t seed, bool sweeps);

}  // namespace verify
