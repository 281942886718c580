// Accesses to the texel buffers that images become. `buffer` is the result of a `read_texel_buffer`.
#pragma once

#include <array>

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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_texel>(to, field::data(buffer, opaque), field::data(element, u32), type, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_texel>(to, field::data(buffer, opaque), field::data(element, u32), field::data(data, type),
                               type, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_texel>(to, field::data(buffer, opaque), field::data(element, u32), field::part(update, type),
                                type, access);
  }
};

}  // namespace shlower
