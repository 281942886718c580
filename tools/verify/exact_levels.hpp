// A device may choose a level from gradients only roughly, so its sampler is no judge of that choice.
#pragma once

#include <cstdint>
#include <vector>

#include "resource.hpp"

namespace verify {

// The shader with each level of detail computed by the formulas of the Vulkan specification, and given
// to the device's sampler explicitly. It shares no code with the passes. Throws gpu::unsupported where the
// samplers' states leave no one right answer.
std::vector<std::uint32_t> with_exact_levels(const gpu::program& shader, const std::vector<gpu::resource>& resources);

}  // namespace verify
