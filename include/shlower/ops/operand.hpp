// What all ops have in common.
//
// An op is an aggregate, and a template over its operand type `V`: the host's value where it enters
// or leaves the pipeline, and `shlower::value` in between. It has
//   - `name`, for diagnostics and traces;
//   - `result`, which is `V` or `void`;
//   - `convert(to)`, which makes the same op over another operand type. It lists every field once, and
//     the key of the op's shape comes from that same list. An op with no field needs none.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "shlower/data/layout.hpp"
#include "shlower/util/inlining.hpp"

namespace shlower {

// What `decode` may use in place of the host's value, if an operand can be a literal or one lane of a value.
template <class Value>
struct operand {
  std::optional<Value> value{};
  std::uint64_t bits = 0;  // without a value: those of each lane
  std::optional<std::uint8_t> lane{};

  operand(Value whole) : value(whole) {}
  static operand literal(std::uint64_t bits) { return {std::nullopt, bits, std::nullopt}; }
  static operand lane_of(Value vector, std::uint8_t lane) { return {vector, 0, lane}; }

 private:
  operand(std::optional<Value> whole, std::uint64_t number, std::optional<std::uint8_t> which)
      : value(whole), bits(number), lane(which) {}
};

// The types of the fields that are not operands to a host, but that differ among the ops of one shape.
template <class V>
struct field_types {
  using offset = V;
  using immediate = std::uint32_t;
  using layout = const shlower::layout*;
};

// A byte offset: to a host, a 32-bit value like any other; to a rule, a constant plus scaled terms.
template <class V>
using offset_t = typename field_types<V>::offset;

// A number, such as a resource's id. To a rule it may be a hole, which each replay fills.
template <class V>
using immediate_t = typename field_types<V>::immediate;

template <class V>
using layout_t = typename field_types<V>::layout;

template <class Op>
concept yields_value = !std::is_void_v<typename Op::result>;

// How `convert` marks the fields whose type does not say what they are.
namespace field {

// A value, or an optional one. It comes with its type, because some hosts cannot report that.
template <class T>
struct operand_ref {
  const T& given;
  type of;
  bool steers;  // rules may do better if they know that it is a constant
};
template <class T>
struct offset_ref {
  const T& given;
};
template <class T>
struct immediate_ref {
  const T& given;
};
template <class T>
struct layout_ref {
  const T& given;
};

// clang-format off
template <class T> SHLOWER_INLINE inline operand_ref<T> input(const T& given, type of) { return {given, of, true}; }
template <class T> SHLOWER_INLINE inline operand_ref<T> data(const T& given, type of) { return {given, of, false}; }
template <class T> SHLOWER_INLINE inline offset_ref<T> bytes(const T& given) { return {given}; }
template <class T> SHLOWER_INLINE inline immediate_ref<T> number(const T& given) { return {given}; }
template <class T> SHLOWER_INLINE inline layout_ref<T> node(const T& given) { return {given}; }
// clang-format on

// A part of an op whose `convert` needs to be told more.
template <class T, class More>
struct part_ref {
  const T& given;
  More more;

  SHLOWER_INLINE auto convert(auto& to) const { return given.convert(to, more); }
};
template <class T, class More>
SHLOWER_INLINE inline part_ref<T, More> part(const T& given, More more) {
  return {given, more};
}

// A converter takes operands and the other marked fields, lists, and whole parts if it wants to. It
// is shown all the rest as `plain`.
template <class T>
SHLOWER_INLINE inline auto converted(auto& to, const T& given) {
  if constexpr (requires { to.take(given); }) {
    return to.take(given);
  } else if constexpr (requires { given.convert(to); }) {
    return given.convert(to);
  } else {
    to.plain(given);
    return given;
  }
}
template <class T>
SHLOWER_INLINE inline auto converted(auto& to, const std::optional<T>& given) {
  to.plain(given.has_value());
  const auto inner = [&](auto& part) SHLOWER_INLINE { return converted(part, *given); };
  return given ? std::optional(to.apart(inner)) : std::nullopt;
}
template <class T>
SHLOWER_INLINE inline auto converted(auto& to, const operand_ref<std::optional<T>>& optional) {
  const auto& [given, of, steers] = optional;
  return to.take_optional(given ? &*given : nullptr, of, steers);
}

}  // namespace field

// `Op` over the converter's operand type. Braces keep the fields in order.
template <template <class> class Op, class To>
SHLOWER_INLINE inline auto remake([[maybe_unused]] To& to, const auto&... fields) {
  return Op<typename To::target>{field::converted(to, fields)...};
}

}  // namespace shlower
