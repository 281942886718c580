// Builds demote-to-helper from discard. A demoted invocation runs on to the end, so its neighbours'
// derivatives stay right; its stores and atomics are skipped, and it is discarded as it returns.
#pragma once

#include <string_view>

#include "shlower/core/math.hpp"
#include "shlower/core/plan.hpp"
#include "shlower/ops/demote.hpp"
#include "shlower/ops/reference.hpp"

namespace shlower {

// Every store, copy and atomic, at whatever level.
// clang-format off
template <class Op>
concept writes_memory = (requires(Op op) { op.data; } && !requires(Op op) { op.part; }) ||
                        requires(Op op) { op.update; } || requires(Op op) { op.to.place; };
// clang-format on

class lower_demote {
 public:
  static constexpr std::string_view name = "lower_demote";

  participation plan(auto& /*plan*/) const { return is_needed_ ? participation::take_part : participation::withdraw; }
  static void declare(auto& host) { host.declare(demoted_flag{}); }

  template <class V>
  void rewrite(auto& b, const demote<V>& /*op*/) {
    is_needed_ = true;
    b.emit(set_demoted<V>{});
  }

  template <class V>
  V rewrite(auto& b, const is_helper<V>& query) {
    is_needed_ = true;
    const V from_the_start = b.emit(query);
    return from_the_start | b.emit(read_demoted<V>{});
  }

  template <class V>
  static void rewrite(auto& b, const leave_shader<V>& leave) {
    b.emit(discard_if<V>{b.emit(read_demoted<V>{})});
    b.emit(leave);
  }

  template <class V>
  static void rewrite(auto& b, const other_store<V>& store) {
    if (!store.can_be_skipped) {
      b.refuse({error_code::unsupported_input,
                "a demoted invocation cannot skip this store, since it is cooperative or also gives a result",
                "use a plain store, or leave out lower_demote"});
    }
    b.when(is_live<V>(b), [&] { b.emit(store); });
  }

  template <class V>
  static V rewrite(auto& b, const other_atomic<V>& atomic) {
    return b.branch(
        is_live<V>(b), [&] { return b.emit(atomic); },
        [&] { return atomic.expected.value_or(b.constant(atomic.type, 0)); });
  }

  // A copy out of a buffer goes on, since a helper still has to compute.
  template <class V>
  static bool matches(const copy_reference<V>& copy) {
    return copy.to.place || copy.to.is_shared;
  }

  // An op that no later pass takes stays as the host has it. A compare-and-swap seems to succeed, so
  // that a loop around it ends.
  template <template <class> class Op, class V>
  requires writes_memory<Op<V>>
  static typename Op<V>::result rewrite(auto& b, const Op<V>& op) {
    if constexpr (yields_value<Op<V>>) {
      return b.branch(
          is_live<V>(b), [&] { return b.can_emit(op) ? b.emit(op) : b.emit(other_atomic<V>{op.type}); },
          [&] { return op.update.expected.value_or(b.constant(op.type, 0)); });
    } else {
      b.when(is_live<V>(b), [&] { b.can_emit(op) ? b.emit(op) : b.emit(other_store<V>{}); });
    }
  }

 private:
  template <class V>
  static V is_live(auto& b) {
    return !b.emit(read_demoted<V>{});
  }

  bool is_needed_ = false;
};

}  // namespace shlower
