// Barriers.
#pragma once

#include "shlower/ops/operand.hpp"

namespace shlower {

// GLSL's `barrier()`, whose meaning depends on the stage.
template <class V>
struct barrier {
  static constexpr std::string_view name = "barrier";
  using result = void;
};

enum class barrier_memory : std::uint8_t { shared, patch_outputs };

// Orders this invocation's accesses to that memory, for its workgroup or patch.
template <class V>
struct memory_barrier {
  static constexpr std::string_view name = "memory_barrier";
  using result = void;

  barrier_memory memory;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<memory_barrier>(to, memory); }
};

// Waits for the other invocations of the workgroup or patch.
template <class V>
struct control_barrier {
  static constexpr std::string_view name = "control_barrier";
  using result = void;
};

}  // namespace shlower
