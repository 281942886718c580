// Demoting a fragment to a helper invocation, and what a host that has only discard does instead.
#pragma once

#include "shlower/ops/operand.hpp"

namespace shlower {

template <class V>
struct demote {
  static constexpr std::string_view name = "demote";
  using result = void;
};

// Whether the invocation is a helper by now. After `lower_demote`, that is whether it began as one.
// `lower_atomics` asks in any stage, and outside a fragment shader the answer is false.
template <class V>
struct is_helper {
  static constexpr std::string_view name = "is_helper";
  static constexpr shlower::type type = boolean;
  using result = V;
};

// A return from a fragment shader's entry point.
template <class V>
struct leave_shader {
  static constexpr std::string_view name = "leave_shader";
  using result = void;
};

// A write that other invocations can see, and that no other op describes. To emit one is to repeat
// the instruction that is being rewritten.
template <class V>
struct other_store {
  static constexpr std::string_view name = "other_store";
  using result = void;

  // Not if a group of invocations has to make it together, or if it also computes a result.
  bool can_be_skipped = true;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<other_store>(to, can_be_skipped); }
};

// The same, with a result.
template <class V>
struct other_atomic {
  static constexpr std::string_view name = "other_atomic";
  using result = V;

  shlower::type type;
  std::optional<V> expected{};  // of a compare-and-swap

  SHLOWER_INLINE auto convert(auto& to) const { return remake<other_atomic>(to, type, field::data(expected, type)); }
};

// Asks the host for a boolean that each invocation has to itself, and that starts as false.
struct demoted_flag {};

template <class V>
struct read_demoted {
  static constexpr std::string_view name = "read_demoted";
  static constexpr shlower::type type = boolean;
  using result = V;
};

template <class V>
struct set_demoted {
  static constexpr std::string_view name = "set_demoted";
  using result = void;
};

template <class V>
struct discard_if {
  static constexpr std::string_view name = "discard_if";
  using result = void;

  V condition;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<discard_if>(to, field::input(condition, boolean)); }
};

}  // namespace shlower
