// Accesses to a buffer that is known by its address and its size, and not by a binding.
// `lower_texels` emits them, and `lower_ssbo` checks them as it does an SSBO's.
#pragma once

#include "shlower/ops/access.hpp"

namespace shlower {

template <class V>
struct bounded_memory {
  V address;
  V bytes;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<bounded_memory>(to, field::data(address, address64), field::data(bytes, u32));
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_bounded>(to, buffer, field::bytes(offset), type, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_bounded>(to, buffer, field::bytes(offset), field::data(data, type), type, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_bounded>(to, buffer, field::bytes(offset), field::part(update, type), type, access);
  }
};

}  // namespace shlower
