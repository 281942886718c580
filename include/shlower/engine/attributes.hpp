// The plain fields of ops as bits, for keys. Each struct is taken apart by a structured binding, so that
// a new member cannot be forgotten.
#pragma once

#include <cstdint>
#include <type_traits>

#include "shlower/ops/vocabulary.hpp"

namespace shlower::detail {

// Calls `put(bits, count)` for each member, with at most 32 bits.
template <class T>
SHLOWER_INLINE inline void for_each_attribute(const T& given, auto&& put) {
  const auto each = [&](const auto&... members) SHLOWER_INLINE { (for_each_attribute(members, put), ...); };
  if constexpr (std::is_same_v<T, bool>) {
    put(given ? 1U : 0U, 1U);
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    static_assert(sizeof(T) <= 4);
    put(static_cast<std::uint32_t>(given), 8 * unsigned{sizeof(T)});
  } else if constexpr (std::is_same_v<T, type>) {
    put(type_word(given), 24U);
  } else if constexpr (std::is_same_v<T, memory_access>) {
    const auto& [flags, scope, order, failure_order, host_bits] = given;
    each(flags, scope, order, failure_order, host_bits);
  } else if constexpr (std::is_same_v<T, image_shape>) {
    const auto& [dimension, arrayed, multisampled] = given;
    each(dimension, arrayed, multisampled);
  } else if constexpr (requires { given.begin(); }) {
    for (const auto& element : given) each(element);
  } else {
    const auto& [first, second] = given;
    each(first, second);
  }
}

}  // namespace shlower::detail
