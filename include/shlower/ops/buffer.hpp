// Accesses to a bound buffer at a byte offset.
#pragma once

#include "shlower/ops/access.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

template <class V>
struct load_ubo {
  static constexpr std::string_view name = "load_ubo";
  using result = V;

  resource<V> buffer;
  offset_t<V> offset;
  shlower::type type;
  alignment align{};
  memory_access access{};

  // The bytes that the load can reach.
  immediate_t<V> range_start = 0;
  immediate_t<V> range_size = UINT32_MAX;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_ubo>(to, buffer, field::bytes(offset), type, align, access, field::number(range_start),
                            field::number(range_size));
  }
};

// Loads 32-bit lanes from one 16-byte row.
template <class V>
struct load_ubo_row {
  static constexpr std::string_view name = "load_ubo_row";
  using result = V;

  resource<V> buffer;
  V row;
  shlower::type type;
  std::uint32_t first_lane = 0;
  std::optional<V> dynamic_lane{};  // in place of `first_lane`, for a scalar
  memory_access access{};
  std::uint32_t first_row = 0;  // added to `row`; only a host sets it

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_ubo_row>(to, buffer, field::data(row, u32), type, first_lane, field::input(dynamic_lane, u32),
                                access, first_row);
  }
};

template <class V>
struct ubo_size {
  static constexpr std::string_view name = "ubo_size";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> buffer;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<ubo_size>(to, buffer); }
};

// The next three also reach push constants and workgroup memory, if the caller has those lowered.
template <class V>
struct load_ssbo {
  static constexpr std::string_view name = "load_ssbo";
  using result = V;

  resource<V> buffer;
  offset_t<V> offset;
  shlower::type type;
  alignment align{};
  memory_access access{};
  extent whole{};
  resource_kind kind = resource_kind::ssbo;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_ssbo>(to, buffer, field::bytes(offset), type, align, access, whole, kind);
  }
};

template <class V>
struct store_ssbo {
  static constexpr std::string_view name = "store_ssbo";
  using result = void;

  resource<V> buffer;
  offset_t<V> offset;
  V data;
  shlower::type type;
  alignment align{};
  memory_access access{};
  std::uint16_t write_mask = all_lanes;
  extent whole{};
  resource_kind kind = resource_kind::ssbo;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_ssbo>(to, buffer, field::bytes(offset), field::data(data, type), type, align, access,
                              write_mask, whole, kind);
  }
};

template <class V>
struct atomic_ssbo {
  static constexpr std::string_view name = "atomic_ssbo";
  using result = V;

  resource<V> buffer;
  offset_t<V> offset;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};
  resource_kind kind = resource_kind::ssbo;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_ssbo>(to, buffer, field::bytes(offset), field::part(update, type), type, access, kind);
  }
};

// The bound size in bytes.
template <class V>
struct ssbo_size {
  static constexpr std::string_view name = "ssbo_size";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> buffer;
  std::uint32_t granule = 1;  // the answer may be rounded down to a multiple of this: 1, 2 or 4
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const { return remake<ssbo_size>(to, buffer, granule, access); }
};

}  // namespace shlower
