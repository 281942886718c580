// The Vulkan specification's chapter on image operations, in double precision. It shares no code with
// the passes.
#pragma once

#include <optional>

#include "support/texture.hpp"

namespace test {

// Nothing where a float's rounding could tip a choice of texel, face, level or tap count.
std::optional<colour> reference_sample(const texture_op& op, const picture& image, const shlower::sampler_state& state,
                                       const texture_point& point);

}  // namespace test
