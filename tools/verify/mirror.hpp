// A software driver runs invocations in the same order every time, which hides a race. Numbering
// them backwards changes the order and nothing else, so only a shader that races can tell.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "resource.hpp"

namespace verify {

// Nothing for a fragment shader, or one with subgroup operations, which can tell in any case.
std::optional<std::vector<std::uint32_t>> mirror_invocations(const gpu::program& shader);

}  // namespace verify
