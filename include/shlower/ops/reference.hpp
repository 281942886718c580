// Accesses through a path such as `lights[i].m[2]`.
#pragma once

#include <concepts>

#include "shlower/ops/access.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

// Selects a member, an element, a column or a lane. A member is always chosen by `constant`.
template <class V>
struct path_step {
  std::uint32_t constant = 0;
  std::optional<V> index{};  // added to the constant, in its own width
  std::uint8_t index_bits = 32;
  layout_t<V> cast{};      // what to take the current place for, before the step
  bool is_offset = false;  // the step has a cast, but counts up from the buffer's start

  // A step of a pointer may go back. In an array, a negative index is out of range.
  constexpr bool is_signed() const { return cast && !is_offset; }

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<path_step>(to, constant, field::input(index, i32.with_bits(index_bits)), index_bits,
                             field::node(cast), is_offset);
  }
};

template <class V>
struct reference {
  resource_kind kind = resource_kind::ubo;
  resource<V> buffer{};
  layout_t<V> root{};
  std::span<const path_step<V>> path{};
  memory_access access{};  // the variable's and the instruction's; members add their own
  alignment align{};       // what the host knows of the place, beyond what the path shows

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<reference>(to, kind, buffer, field::node(root), path, access, align);
  }
};

// The type of what a path leads to; `opaque` for an aggregate, and for a path that leads nowhere.
template <class V>
constexpr type type_at(const reference<V>& place) requires std::is_pointer_v<layout_t<V>> {
  const layout* node = place.root;
  bool is_lane = false;
  for (const path_step<V>& step : place.path) {
    if (step.cast) node = step.cast;
    is_lane = node->kind == layout_kind::vector;
    if (node->kind == layout_kind::structure && step.constant >= node->count) return opaque;
    if (!is_lane) node = node->part(step.constant).content;
  }
  return is_lane ? node->type.scalar() : node->type;
}

// On a tape, a layout is a slot, and operands need no type.
template <class V>
constexpr type type_at(const reference<V>& /*place*/) {
  return opaque;
}

// The variable's qualifiers, and those of each member on the path: for an op on an image in a struct.
template <class V>
constexpr qualifiers qualifiers_at(const reference<V>& place) {
  qualifiers found = place.access.flags;
  const layout* node = place.root;
  for (const path_step<V>& step : place.path) {
    if (!node || (node->kind == layout_kind::structure && step.constant >= node->count)) break;
    found |= node->part(step.constant).flags;
    node = node->part(step.constant).content;
  }
  return found;
}

template <class V>
struct load_reference {
  static constexpr std::string_view name = "load_reference";
  using result = V;

  reference<V> place;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<load_reference>(to, place); }
};

template <class V>
struct store_reference {
  static constexpr std::string_view name = "store_reference";
  using result = void;

  reference<V> place;
  V data;
  std::uint16_t write_mask = all_lanes;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_reference>(to, place, field::data(data, type_at(place)), write_mask);
  }
};

template <class V>
struct atomic_reference {
  static constexpr std::string_view name = "atomic_reference";
  using result = V;

  reference<V> place;
  atomic_update<V> update;
  shlower::type type;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_reference>(to, place, field::part(update, type), type);
  }
};

// The number of elements in the runtime array at `place`.
template <class V>
struct array_length {
  static constexpr std::string_view name = "array_length";
  static constexpr shlower::type type = u32;
  using result = V;

  reference<V> place;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<array_length>(to, place); }
};

// A place as a value, for a pointer that is selected, stored or passed on: two 32-bit lanes, its
// buffer's slot and its offset. An element past the end of an array gets the slot 2^32 - 1.
template <class V>
struct locate_reference {
  static constexpr std::string_view name = "locate_reference";
  static constexpr shlower::type type = u32.with_lanes(2);
  using result = V;

  reference<V> place;
  std::uint32_t first_slot = 0;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<locate_reference>(to, place, first_slot); }
};

// For a host that numbers its slots only when the table is declared: what to add to a `first_slot`.
template <class V>
struct read_first_slot {
  static constexpr std::string_view name = "read_first_slot";
  static constexpr shlower::type type = u32;
  using result = V;

  immediate_t<V> buffer;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_first_slot>(to, field::number(buffer)); }
};

// The host's pointer to an image or a sampler that was a member of a loose uniform.
template <class V>
struct member_handle {
  static constexpr std::string_view name = "member_handle";
  static constexpr shlower::type type = opaque;
  using result = V;

  resource<V> handle;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<member_handle>(to, handle); }
};

// One side of a copy. A side that no pass lowers is reached through the host's own pointer.
template <class V>
struct copy_side {
  V pointer;
  std::optional<reference<V>> place{};
  memory_access access{};  // used when there is no place
  bool is_shared = false;  // likewise: other invocations can see it

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<copy_side>(to, field::data(pointer, opaque), place, access, is_shared);
  }
};

template <class V>
struct copy_reference {
  static constexpr std::string_view name = "copy_reference";
  using result = void;

  copy_side<V> to;
  copy_side<V> from;
  std::optional<V> bytes{};  // how much to copy, if the places are arrays of unknown length
  std::uint8_t bytes_bits = 32;

  SHLOWER_INLINE auto convert(auto& converter) const {
    return remake<copy_reference>(converter, to, from, field::input(bytes, u32.with_bits(bytes_bits)), bytes_bits);
  }
};

// A part of the object at a pointer of the host's.
template <class V>
struct pointer_part {
  V pointer;
  std::span<const path_step<V>> path{};  // each step has a constant or an index, never both
  layout_t<V> shape{};                   // of the object, as on the copy's other side
  std::optional<resource_name> within{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<pointer_part>(to, field::data(pointer, opaque), path, field::node(shape), within);
  }
};

// The length of an array whose layout has a `host_length`.
template <class V>
struct read_host_length {
  static constexpr std::string_view name = "read_host_length";
  static constexpr shlower::type type = u32;
  using result = V;

  layout_t<V> shape;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_host_length>(to, field::node(shape)); }
};

// A pointer to a new variable that can hold a whole value.
template <class V>
struct make_temporary {
  static constexpr std::string_view name = "make_temporary";
  static constexpr shlower::type type = opaque;
  using result = V;

  layout_t<V> shape;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<make_temporary>(to, field::node(shape)); }
};

template <class V>
struct load_part {
  static constexpr std::string_view name = "load_part";
  using result = V;

  pointer_part<V> part;
  shlower::type type;
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const { return remake<load_part>(to, part, type, access); }
};

template <class V>
struct store_part {
  static constexpr std::string_view name = "store_part";
  using result = void;

  pointer_part<V> part;
  V data;
  shlower::type type;
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_part>(to, part, field::data(data, type), type, access);
  }
};

// Whether a path of the op leads into a resource of this kind.
template <class Op>
requires std::same_as<decltype(Op::place.kind), resource_kind>
constexpr bool reaches(const Op& op, resource_kind kind) { return op.place.kind == kind; }

template <class V>
constexpr bool reaches(const copy_reference<V>& op, resource_kind kind) {
  return (op.to.place && op.to.place->kind == kind) || (op.from.place && op.from.place->kind == kind);
}

template <class Op>
requires requires(Op op) { op.part.within; }
constexpr bool reaches(const Op& op, resource_kind kind) { return op.part.within && op.part.within->kind == kind; }

template <class Op>
concept takes_path = requires(const Op& op) {
  reaches(op, resource_kind::ssbo);
};

}  // namespace shlower
