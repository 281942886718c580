// Real shaders in NIR, as a Vulkan driver has them just before it lowers buffer references.
#pragma once

#include <cstdint>
#include <shlower/adapters/nir/shader.hpp>
#include <span>

namespace bench {

// The module's first entry point: inlined, optimized, and with a number for each buffer. Null if Mesa
// rejects the module or was built without libvtn.a. Mesa may also abort.
nir_shader* import_spirv(std::span<const std::uint32_t> module);

bool has_buffer_references(nir_shader* shader);

}  // namespace bench
