// Demoting a fragment to a helper invocation, and what a host that has only discard does instead.
#pragma once

#include <optional>
#include <string_view>

#include "shlower/ops/operand.hpp"

namespace shlower {

template <class V>
struct demote {
  static constexpr std::string_view name = "demote";
  using result = void;

  template <class To>
  demote<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

// Whether the invocation is a helper by now. After `lower_demote`, that is whether it began as one.
// `lower_atomics` asks in any stage, and outside a fragment shader the answer is false.
template <class V>
struct is_helper {
  static constexpr std::string_view name = "is_helper";
  static constexpr shlower::type type = boolean;
  using result = V;

  template <class To>
  is_helper<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

// A return from a fragment shader's entry point.
template <class V>
struct leave_shader {
  static constexpr std::string_view name = "leave_shader";
  using result = void;

  template <class To>
  leave_shader<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

// A write that other invocations can see, and that no other op describes. To emit one is to repeat
// the instruction that is being rewritten.
template <class V>
struct other_store {
  static constexpr std::string_view name = "other_store";
  using result = void;

  // Not if a group of invocations has to make it together, or if it also computes a result.
  bool can_be_skipped = true;

  template <class To>
  other_store<target_t<To>> convert(To& /*to*/) const {
    return {can_be_skipped};
  }
};

// The same, with a result.
template <class V>
struct other_atomic {
  static constexpr std::string_view name = "other_atomic";
  using result = V;

  shlower::type type;
  std::optional<V> expected{};  // of a compare-and-swap

  template <class To>
  other_atomic<target_t<To>> convert(To& to) const {
    return {type, convert_optional(to, expected, type)};
  }
};

// Asks the host for a boolean that each invocation has to itself, and that starts as false.
struct demoted_flag {};

template <class V>
struct read_demoted {
  static constexpr std::string_view name = "read_demoted";
  static constexpr shlower::type type = boolean;
  using result = V;

  template <class To>
  read_demoted<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

template <class V>
struct set_demoted {
  static constexpr std::string_view name = "set_demoted";
  using result = void;

  template <class To>
  set_demoted<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

template <class V>
struct discard_if {
  static constexpr std::string_view name = "discard_if";
  using result = void;

  V condition;

  template <class To>
  discard_if<target_t<To>> convert(To& to) const {
    return {to(condition, boolean)};
  }
};

}  // namespace shlower
