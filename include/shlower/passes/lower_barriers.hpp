// Turns GLSL's `barrier()` into the memory and control barriers that its stage needs.
#pragma once

#include <cstdint>
#include <string_view>

#include "shlower/pass/pass.hpp"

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
  static constexpr bool is_pure = true;

  shader_stage stage = shader_stage::compute;

  void rewrite(builder& b, const barrier<value>& /*op*/) const {
    if (stage != shader_stage::tessellation_control && stage < shader_stage::compute) {
      b.refuse({error_code::invalid_access, "this stage has no invocations to wait for", "remove the barrier"});
      return;
    }
    b.emit(memory_barrier<value>{stage == shader_stage::tessellation_control ? barrier_memory::patch_outputs
                                                                             : barrier_memory::shared});
    b.emit(control_barrier<value>{});
  }
};

}  // namespace shlower
