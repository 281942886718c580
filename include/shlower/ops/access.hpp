// What a memory op carries besides its location.
#pragma once

#include <algorithm>

#include "shlower/ops/operand.hpp"

namespace shlower {

enum class memory_scope : std::uint8_t { invocation, subgroup, workgroup, shader_call, queue_family, device, system };

// A load or store with any ordering but `none` is atomic.
enum class ordering : std::uint8_t { none, relaxed, acquire, release, acquire_release, sequential };

struct memory_access {
  qualifiers flags = qualifiers::none;
  memory_scope scope = memory_scope::device;  // of an atomic or a coherent access
  ordering order = ordering::none;
  ordering failure_order = ordering::none;  // of a compare-exchange
  std::uint32_t host_bits = 0;              // carried along untouched

  constexpr memory_access with(qualifiers more) const {
    memory_access copy = *this;
    copy.flags |= more;
    return copy;
  }
};

// The location is `offset` past a multiple of `multiple`, which is a power of two.
struct alignment {
  std::uint32_t multiple = 1;
  std::uint32_t offset = 0;

  friend constexpr bool operator==(alignment, alignment) = default;

  // The largest power of two that divides the location.
  constexpr std::uint32_t bytes() const { return offset == 0 ? multiple : offset & (0 - offset); }
  constexpr alignment operator+(std::uint32_t distance) const {
    return {multiple, (offset + distance) & (multiple - 1)};
  }
  constexpr alignment capped(std::uint32_t limit) const { return alignment{std::min(multiple, limit), 0} + offset; }
};

// Both describe the same location; the one with the larger multiple says more.
constexpr alignment stronger(alignment a, alignment b) { return a.multiple >= b.multiple ? a : b; }

// The source's access that an op is a piece of: it starts `before` bytes earlier and spans `size`
// bytes, and is in or out of range as a whole. With a size of 0 the op stands alone.
struct extent {
  std::uint32_t before = 0;
  std::uint32_t size = 0;
};

inline constexpr std::uint16_t all_lanes = 0xFFFF;

enum class atomic_op : std::uint8_t {
  add,
  sub,
  increment,  // has no data
  decrement,  // has no data
  smin,
  umin,
  smax,
  umax,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  compare_exchange,
  fadd,
  fmin,
  fmax,
  increment_wrap,  // old >= data ? 0 : old + 1
  decrement_wrap,  // old == 0 || old > data ? data : old - 1
  min,             // of whatever kind the op's type is; for `lower_atomics`
  max,
};

template <class V>
struct atomic_update {
  atomic_op op = atomic_op::add;
  std::optional<V> data{};
  std::optional<V> expected{};  // of a compare-exchange

  SHLOWER_INLINE auto convert(auto& to, type of) const {
    return remake<atomic_update>(to, op, field::data(data, of), field::data(expected, of));
  }
};

}  // namespace shlower
