// Gives min and max their signedness, and builds the atomics that a target lacks from compare-and-swap.
// It takes them at every level, from references and images down to addresses.
#pragma once

#include <string_view>

#include "shlower/pass/pass.hpp"

namespace shlower {

template <class Op>
concept updates_memory = requires(Op op) {
  op.update.expected;
};

// clang-format off
template <class Op>
concept is_on_texel = requires(Op op) { op.element; } || requires(Op op) { op.place.image; };
// clang-format on

struct lower_atomics {
  static constexpr std::string_view name = "lower_atomics";
  static constexpr bool is_pure = true;

  // Any but `compare_exchange` can be among them.
  enum_set<atomic_op> by_swap{atomic_op::increment_wrap, atomic_op::decrement_wrap, atomic_op::fadd, atomic_op::fmin,
                              atomic_op::fmax};

  template <updates_memory Op>
  bool matches(const Op& op) const {
    return op.update.op >= atomic_op::min ||
           (by_swap.contains(op.update.op) && op.update.op != atomic_op::compare_exchange);
  }

  template <updates_memory Op>
  typename Op::result rewrite(builder& b, Op op) const {
    op.update.op = with_signedness(op.update.op, op.type);
    if (!by_swap.contains(op.update.op)) return b.emit(op);
    if (!b.can_emit(op)) {
      return b.refuse({error_code::missing_pass, "the host cannot compare and swap in this resource as it is declared",
                       "lower its kind too: workgroup memory, buffers or images"},
                      op.type);
    }
    if (is_on_texel<Op> && op.type.is_float() && b.facts().texels_are_typed && !b.facts().texels_are_plain) {
      return b.refuse({error_code::missing_capability, "the host cannot compare and swap a texel of floats",
                       "put images in plain memory"},
                      op.type);
    }

    return by_swapping(b, op.update, op.type, [&](const atomic_update<value>& update, type of) {
      Op swap = op;
      swap.update = update;
      swap.type = of;
      access_of(swap).failure_order = ordering::relaxed;
      return b.emit(swap);
    });
  }

 private:
  static constexpr atomic_op with_signedness(atomic_op op, type of) {
    if (op < atomic_op::min) return op;
    const bool is_min = op == atomic_op::min;
    if (of.is_float()) return is_min ? atomic_op::fmin : atomic_op::fmax;
    if (of.kind == scalar_kind::sint) return is_min ? atomic_op::smin : atomic_op::smax;
    return is_min ? atomic_op::umin : atomic_op::umax;
  }

  static memory_access& access_of(auto& op) {
    if constexpr (requires { op.access; }) {
      return op.access;
    } else {
      return op.place.access;
    }
  }

  static value by_swapping(builder& b, const atomic_update<value>& update, type of,
                           detail::function_ref<value(const atomic_update<value>&, type)> swap);
};

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/alu/atomic_rules.hpp"
#endif
