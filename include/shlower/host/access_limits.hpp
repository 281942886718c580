// The loads and stores that a host can do in one kind of memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "shlower/data/type.hpp"

namespace shlower {

enum class memory_space : std::uint8_t { ubo, ssbo, global, push_constant, workgroup };
inline constexpr std::size_t memory_space_count = 5;

struct access_limits {
  std::uint8_t lanes = max_lanes;
  bool narrow_scalars = true;          // of 8 and 16 bits; without them, a word is loaded and a store is atomic
  bool wide_scalars = true;            // of 64 bits; without them, two words are accessed
  bool aligned_vectors = false;        // a vector has 2, 4, 8 or 16 lanes, and is aligned to its size
  bool offset_counts_scalars = false;  // the host indexes an array of the accessed scalar
  bool whole_rows = false;             // for `load_ubo_row`: always all four lanes
  bool float_atomics = true;
  bool narrow_integer_atomics = true;
  bool short_addresses = true;   // of 32 bits
  bool aligned_scalars = false;  // a scalar must be aligned to its size

  friend constexpr bool operator==(const access_limits&, const access_limits&) = default;
};

// For a target that has nothing but 32-bit words.
inline constexpr access_limits words_only{.lanes = 1, .narrow_scalars = false, .wide_scalars = false};

// For a target that reads a UBO as vec4 registers.
inline constexpr access_limits vec4_rows{.whole_rows = true};

}  // namespace shlower
