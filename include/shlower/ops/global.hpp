// Accesses by address.
#pragma once

#include <cstdint>
#include <string_view>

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

  template <class To>
  load_global<target_t<To>> convert(To& to) const {
    return {to(address, address64), type, align, access};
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

  template <class To>
  store_global<target_t<To>> convert(To& to) const {
    return {to(address, address64), to(data, type), type, align, access, write_mask};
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

  template <class To>
  atomic_global<target_t<To>> convert(To& to) const {
    return {to(address, address64), update.convert(to, type), type, access};
  }
};

}  // namespace shlower
