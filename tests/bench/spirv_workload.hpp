// A workload as a SPIR-V module. It has no access by offset and no loose uniform, so those are left out.
#pragma once

#include <cstdint>
#include <vector>

#include "workloads.hpp"

namespace bench {

struct spirv_shape {
  bench::shape shape{};
  std::uint32_t buffers = 4;         // the SSBOs that particles are spread over
  std::uint32_t functions = 1;       // each has all of the accesses
  std::uint32_t nesting = 0;         // structs around the particles
  std::uint32_t copied_vectors = 0;  // of an array that each function copies from one SSBO to another
  std::uint32_t copied_members = 0;  // the same, for a struct
};

std::vector<std::uint32_t> build_spirv(const spirv_shape& wanted);

}  // namespace bench
