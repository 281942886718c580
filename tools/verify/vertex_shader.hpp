// The vertex shader that feeds a fragment shader.
#pragma once

#include <cstdint>
#include <vector>

#include "resource.hpp"

namespace gpu {

// Copies attribute 0 to the position, and attribute `i + 1` to the location of varying `i`. Its outputs
// are declared as the fragment shader's inputs are, since Vulkan wants the two to match.
std::vector<std::uint32_t> vertex_shader(const program& fragment);

}  // namespace gpu
