// Accesses to a buffer that is known by its address and its size, and not by a binding.
// `lower_texels` emits them, and `lower_ssbo` checks them as it does an SSBO's.
#pragma once

#include <string_view>

#include "shlower/ops/access.hpp"

namespace shlower {

template <class V>
struct bounded_memory {
  V address;
  V bytes;

  template <class To>
  bounded_memory<target_t<To>> convert(To& to) const {
    return {to(address, address64), to(bytes, u32)};
  }
};

template <class V>
struct load_bounded {
  static constexpr std::string_view name = "load_bounded";
  using result = V;

  bounded_memory<V> buffer;
  offset_t<V> offset;
  shlower::type type;
  memory_access access{};

  template <class To>
  load_bounded<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), type, access};
  }
};

template <class V>
struct store_bounded {
  static constexpr std::string_view name = "store_bounded";
  using result = void;

  bounded_memory<V> buffer;
  offset_t<V> offset;
  V data;
  shlower::type type;
  memory_access access{};

  template <class To>
  store_bounded<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), to(data, type), type, access};
  }
};

template <class V>
struct atomic_bounded {
  static constexpr std::string_view name = "atomic_bounded";
  using result = V;

  bounded_memory<V> buffer;
  offset_t<V> offset;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};

  template <class To>
  atomic_bounded<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), update.convert(to, type), type, access};
  }
};

}  // namespace shlower
