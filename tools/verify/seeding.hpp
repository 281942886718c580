// Fills an interface with content that depends only on a seed.
#pragma once

#include <cstdint>
#include <vector>

#include "interface.hpp"

namespace verify {

struct inputs {
  gpu::program program;
  std::vector<gpu::resource> resources;  // in the order of the interface's slots
};

// Floats lie in [-0.25, 1.25), which reaches past an image's edges. Integers of 32 and 64 bits are
// often indices or loop counts, so they lie in [0, max_integer]. All other bytes are random.
inputs seed_inputs(const interface& wanted, std::uint32_t seed, std::uint32_t max_integer);

}  // namespace verify
