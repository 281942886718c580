// The locations that a shader's input or output takes.
#pragma once

#include <cstdint>
#include <optional>
#include <shlower/adapters/spirv/analysis/type_reader.hpp>
#include <vector>

#include "device.hpp"

namespace gpu {

// One scalar or vector, and the indices that lead to it from the variable.
struct located {
  std::uint32_t location;
  shlower::spirv::id type;
  std::vector<std::uint32_t> path;
};

// Built-ins have none.
std::vector<located> locations_of(const shlower::spirv::detail::module_index& module, shlower::spirv::id variable);

}  // namespace gpu
