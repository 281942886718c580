// What holds for a whole pipeline.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/data/enum_set.hpp"
#include "shlower/host/access_limits.hpp"
#include "shlower/ops/alu.hpp"

namespace shlower {

// What the host can do, and what one stage notes in `start` for all the others. A lowerer drops its
// tapes when any of it changes.
struct pipeline_facts {
  std::uint32_t buffer_alignment = default_buffer_alignment;
  bool ssbos_are_unchecked = false;
  std::uint8_t address_bits = 64;
  bool images_are_lowered = false;
  bool texels_are_plain = false;   // they lie in plain memory, where the shader converts formats
  bool texels_are_typed = false;   // the host's atomics on a texel must have the type of its format
  enum_set<alu_op> lacking_alu{};  // whatever the host says
  std::array<access_limits, memory_space_count> limits{};

  friend bool operator==(const pipeline_facts&, const pipeline_facts&) = default;

  type address_type() const { return address_bits == 32 ? address32 : address64; }
  const access_limits& limits_in(memory_space space) const { return limits[static_cast<std::size_t>(space)]; }
};

}  // namespace shlower
