// Turns GLSL's `barrier()` into the memory and control barriers that its stage needs.
#pragma once

#include <cstdint>
#include <string_view>

#include "shlower/core/diagnostic.hpp"
#include "shlower/ops/barrier.hpp"

namespace shlower {

enum class shader_stage : std::uint8_t {
  vertex,
  tessellation_control,
  tessellation_evaluation,
  geometry,
  fragment,
  compute,
  task,
  mesh
};

struct lower_barriers {
  static constexpr std::string_view name = "lower_barriers";

  shader_stage stage = shader_stage::compute;

  template <class V>
  void rewrite(auto& b, const barrier<V>& /*op*/) const {
    if (stage != shader_stage::tessellation_control && stage < shader_stage::compute) {
      b.refuse({error_code::invalid_access, "this stage has no invocations to wait for", "remove the barrier"});
      return;
    }
    b.emit(memory_barrier<V>{stage == shader_stage::tessellation_control ? barrier_memory::patch_outputs
                                                                         : barrier_memory::shared});
    b.emit(control_barrier<V>{});
  }
};

}  // namespace shlower
