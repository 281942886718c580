// Accesses to the texel buffers that images become. `buffer` is the result of a `read_texel_buffer`.
#pragma once

#include <array>
#include <string_view>

#include "shlower/ops/access.hpp"

namespace shlower {

// For `lower_texels`, which no host sees. With it, `buffer` is the texels' address.
template <class V>
struct plain_texels {
  V bytes;
  std::array<V, 3> format;  // `texel_format::words`
};

template <class V>
struct load_texel {
  static constexpr std::string_view name = "load_texel";
  using result = V;

  V buffer;
  V element;
  shlower::type type;
  memory_access access{};
  const plain_texels<V>* plain = nullptr;

  template <class To>
  load_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), type, access};
  }
};

template <class V>
struct store_texel {
  static constexpr std::string_view name = "store_texel";
  using result = void;

  V buffer;
  V element;
  V data;
  shlower::type type;
  memory_access access{};
  const plain_texels<V>* plain = nullptr;

  template <class To>
  store_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), to(data, type), type, access};
  }
};

template <class V>
struct atomic_texel {
  static constexpr std::string_view name = "atomic_texel";
  using result = V;

  V buffer;
  V element;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};
  const plain_texels<V>* plain = nullptr;

  template <class To>
  atomic_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), update.convert(to, type), type, access};
  }
};

}  // namespace shlower
