// The driver's side of a lowered shader.
#pragma once

#include <vector>

#include "device.hpp"
#include "resource.hpp"

namespace gpu {

// Binds the resources as the manifest says, runs the shader, and returns them as it left them. With
// an empty manifest that is an ordinary Vulkan run. A resource that is not given is unbound. The
// default block has its initial content unless a resource of type `default_block` is given.
std::vector<resource> execute(const device& on, program shader, const shlower::spirv::manifest& manifest,
                              std::vector<resource> resources);

}  // namespace gpu
