// What all ops have in common.
//
// An op is an aggregate, and a template over its operand type `V`: the host's value where it enters
// or leaves the pipeline, and the builder's value in between. It has
//   - `name`, for diagnostics and traces;
//   - `result`, which is `V` or `void`;
//   - `convert(to)`, which makes the same op over another operand type. `to(operand, type)` converts
//     one operand, and is told its type because some hosts cannot report it.
#pragma once

#include <optional>
#include <type_traits>

#include "shlower/data/inlining.hpp"
#include "shlower/data/type.hpp"

namespace shlower {

namespace detail {

template <class V>
struct offset_type {
  using type = V;
};
template <class V>
requires requires { typename V::symbolic_offset; }
struct offset_type<V> {
  using type = typename V::symbolic_offset;
};

}  // namespace detail

// A byte offset: to a host, a 32-bit value like any other; to a rule, a constant plus scaled terms.
template <class V>
using offset_t = typename detail::offset_type<V>::type;

template <class Converter>
using target_t = typename Converter::target;

template <class To, class V>
SHLOWER_INLINE inline std::optional<target_t<To>> convert_optional(To& to, const std::optional<V>& operand, type of) {
  if (!operand) return std::nullopt;
  return to(*operand, of);
}

template <class Op>
concept yields_value = !std::is_void_v<typename Op::result>;

}  // namespace shlower
