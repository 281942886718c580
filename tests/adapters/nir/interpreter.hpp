// Runs lowered NIR on the test machine, with Mesa's own constant folder for arithmetic. Push
// constants are the inputs, and shared memory takes the outputs.
#pragma once

#include <shlower/adapters/nir/shader.hpp>
#include <shlower/testing/program.hpp>

namespace test {

void interpret(nir_shader* shader, shlower::testing::machine& memory, shlower::testing::state& io);

}  // namespace test
