// A workload in NIR, as clean as a driver would have it before these passes.
#pragma once

#include <shlower/adapters/nir/shader.hpp>

#include "workloads.hpp"

namespace bench {

nir_shader* build_nir(const shape& wanted);

// Returns whether anything changed.
bool clean_once(nir_shader* shader);
void optimize(nir_shader* shader);

// A vector op counts as one; moves, swizzles and constants do not count.
unsigned count_alu(nir_shader* shader);

}  // namespace bench
