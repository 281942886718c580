// Accesses by address.
#pragma once

#include "shlower/ops/access.hpp"

namespace shlower {

template <class V>
struct load_global {
  static constexpr std::string_view name = "load_global";
  using result = V;

  V address;
  shlower::type type;
  alignment align{};
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_global>(to, field::data(address, address64), type, align, access);
  }
};

template <class V>
struct store_global {
  static constexpr std::string_view name = "store_global";
  using result = void;

  V address;
  V data;
  shlower::type type;
  alignment align{};
  memory_access access{};
  std::uint16_t write_mask = all_lanes;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_global>(to, field::data(address, address64), field::data(data, type), type, align, access,
                                write_mask);
  }
};

template <class V>
struct atomic_global {
  static constexpr std::string_view name = "atomic_global";
  using result = V;

  V address;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_global>(to, field::data(address, address64), field::part(update, type), type, access);
  }
};

}  // namespace shlower
