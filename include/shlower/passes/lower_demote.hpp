// Builds demote-to-helper from discard. A demoted invocation runs on to the end, so its neighbours'
// derivatives stay right; its stores and atomics are skipped, and it is discarded as it returns.
#pragma once

#include <string_view>

#include "shlower/pass/pass.hpp"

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
  static constexpr bool is_pure = true;

  participation plan(planning& /*plan*/) const {
    return is_needed_ ? participation::take_part : participation::withdraw;
  }
  // The rules ask only to say that the shader demotes, or wants to know.
  std::uint32_t answer(std::uint64_t /*question*/, std::uint32_t /*about*/) {
    is_needed_ = true;
    return 0;
  }

  static void declare(auto& host) { host.declare(demoted_flag{}); }

  static void rewrite(builder& b, const demote<value>& op);
  static value rewrite(builder& b, const is_helper<value>& query);
  static void rewrite(builder& b, const leave_shader<value>& leave);
  static void rewrite(builder& b, const other_store<value>& store);
  static value rewrite(builder& b, const other_atomic<value>& atomic);

  // A copy out of a buffer goes on, since a helper still has to compute.
  static bool matches(const copy_reference<value>& copy) { return copy.to.place || copy.to.is_shared; }

  // An op that no later pass takes stays as the host has it. A compare-and-swap seems to succeed, so
  // that a loop around it ends.
  template <template <class> class Op>
  requires writes_memory<Op<value>>
  static typename Op<value>::result rewrite(builder& b, const Op<value>& op) {
    if constexpr (yields_value<Op<value>>) {
      return b.branch(
          is_live(b), [&] { return b.can_emit(op) ? b.emit(op) : b.emit(other_atomic<value>{op.type}); },
          [&] { return op.update.expected.value_or(b.constant(op.type, 0)); });
    } else {
      b.when(is_live(b), [&] { b.can_emit(op) ? b.emit(op) : b.emit(other_store<value>{}); });
    }
  }

 private:
  static value is_live(builder& b) { return !b.emit(read_demoted<value>{}); }

  bool is_needed_ = false;
};

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/control/demote_rules.hpp"
#endif
