// Accesses that the host makes itself, such as a cooperative-matrix load. The passes say where, and
// check the whole extent; the host repeats the instruction that is being rewritten at that place.
#pragma once

#include "shlower/ops/reference.hpp"

namespace shlower {

// A matrix stored line by line. The operands are the same in all invocations that take part.
template <class V>
struct tile_shape {
  V rows;
  V columns;
  V by_columns;  // 0 or 1
  V stride;      // between lines, in `stride_unit` bytes
  std::uint32_t stride_unit;
  std::uint32_t component_bytes;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<tile_shape>(to, field::input(rows, u32), field::input(columns, u32), field::input(by_columns, u32),
                              field::input(stride, u32), stride_unit, component_bytes);
  }
};

// Each op gives the loaded value, or for a store anything. Without a shape, the extent is not known.
template <class V>
struct tile_reference {
  static constexpr std::string_view name = "tile_reference";
  static constexpr shlower::type type = opaque;
  using result = V;

  reference<V> place;
  std::optional<tile_shape<V>> shape;
  bool is_store = false;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<tile_reference>(to, place, shape, is_store); }
};

template <class V>
struct tile_ssbo {
  static constexpr std::string_view name = "tile_ssbo";
  static constexpr shlower::type type = opaque;
  using result = V;

  resource<V> buffer;
  offset_t<V> offset;
  std::optional<tile_shape<V>> shape;
  bool is_store = false;
  alignment align{};
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<tile_ssbo>(to, buffer, field::bytes(offset), shape, is_store, align, access);
  }
};

template <class V>
struct tile_global {
  static constexpr std::string_view name = "tile_global";
  static constexpr shlower::type type = opaque;
  using result = V;

  V address;
  alignment align{};
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<tile_global>(to, field::data(address, address64), align, access);
  }
};

// What a load that is out of range gives: the instruction's type, all zero.
template <class V>
struct zero_tile {
  static constexpr std::string_view name = "zero_tile";
  static constexpr shlower::type type = opaque;
  using result = V;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<zero_tile>(to); }
};

}  // namespace shlower
