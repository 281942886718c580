// Gives min and max their signedness, and builds the atomics that a target lacks from compare-and-swap.
// It takes them at every level, from references and images down to addresses.
#pragma once

#include <array>
#include <string_view>

#include "shlower/core/math.hpp"
#include "shlower/core/plan.hpp"
#include "shlower/ops/access.hpp"
#include "shlower/ops/demote.hpp"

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

  // Any but `compare_exchange` can be among them.
  enum_set<atomic_op> by_swap{atomic_op::increment_wrap, atomic_op::decrement_wrap, atomic_op::fadd, atomic_op::fmin,
                              atomic_op::fmax};

  template <updates_memory Op>
  bool matches(const Op& op) const {
    return op.update.op >= atomic_op::min ||
           (by_swap.contains(op.update.op) && op.update.op != atomic_op::compare_exchange);
  }

  template <updates_memory Op>
  typename Op::result rewrite(auto& b, Op op) const {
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

    // It compares bits, so a NaN or a negative zero ends the loop like any other value. The first guess
    // is zero, which is also what an access out of range gives.
    Op swap = op;
    swap.type = op.type.is_float() ? op.type.with_kind(scalar_kind::uint) : op.type;
    access_of(swap).failure_order = ordering::relaxed;

    // A helper invocation's atomics change nothing and give undefined results, so its swap may never succeed.
    using V = typename Op::result;
    const V is_ignored = b.can_emit(is_helper<V>{}) ? b.emit(is_helper<V>{}) : b.constant(boolean, 0);
    const std::array found = b.repeat(std::array{b.constant(swap.type, 0)}, [&](auto& state) {
      const auto expected = state[0];
      swap.update = {atomic_op::compare_exchange, bitcast(updated(bitcast(expected, op.type), op.update), swap.type),
                     expected};
      state[0] = b.emit(swap);
      const V has_failed = !equal(state[0], expected);
      return select(is_ignored, b.constant(boolean, 0), has_failed);
    });
    return bitcast(found[0], op.type);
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

  template <class V>
  static V updated(const V& old, const atomic_update<V>& update) {
    const V data = update.data.value_or(like(old, 1));
    switch (update.op) {
      case atomic_op::add:
      case atomic_op::increment:
      case atomic_op::fadd: return old + data;
      case atomic_op::sub:
      case atomic_op::decrement: return old - data;
      case atomic_op::smin: return select(slt(old, data), old, data);
      case atomic_op::smax: return select(slt(old, data), data, old);
      case atomic_op::umin: return umin(old, data);
      case atomic_op::umax: return umax(old, data);
      case atomic_op::bit_and: return old & data;
      case atomic_op::bit_or: return old | data;
      case atomic_op::bit_xor: return old ^ data;
      case atomic_op::fmin: return fmin(old, data);
      case atomic_op::fmax: return fmax(old, data);
      case atomic_op::increment_wrap: {
        const V next = old + 1;
        return select(old < data, next, 0);
      }
      // Zero wraps to the largest number, and so is above any limit too.
      case atomic_op::decrement_wrap: return umin(old - 1, data);
      default: return data;
    }
  }
};

}  // namespace shlower
