// The compare-and-swap loop of `lower_atomics`.
#pragma once

#include "shlower/passes/lower_atomics.hpp"

namespace shlower {

namespace detail {

inline value updated(const value& old, const atomic_update<value>& update) {
  const value data = update.data.value_or(like(old, 1));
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
      const value next = old + 1;
      return select(old < data, next, 0);
    }
    // Zero wraps to the largest number, and so is above any limit too.
    case atomic_op::decrement_wrap: return umin(old - 1, data);
    default: return data;
  }
}

}  // namespace detail

// `swap` emits the same atomic with another update and type.
SHLOWER_FUNCTION value lower_atomics::by_swapping(builder& b, const atomic_update<value>& update, type of,
                                                  detail::function_ref<value(const atomic_update<value>&, type)> swap) {
  // A helper invocation's atomics change nothing and give undefined results, so its swap may never succeed.
  const value is_ignored = b.can_emit(is_helper<value>{}) ? b.emit(is_helper<value>{}) : b.constant(boolean, 0);

  // It compares bits, so a NaN or a negative zero ends the loop like any other value. The first guess
  // is zero, which is also what an access out of range gives.
  const type bits = of.is_float() ? of.with_kind(scalar_kind::uint) : of;
  const std::array found = b.repeat(std::array{b.constant(bits, 0)}, [&](std::array<value, 1>& state) {
    const value expected = state[0];
    state[0] = swap(
        {atomic_op::compare_exchange, bitcast(detail::updated(bitcast(expected, of), update), bits), expected}, bits);
    const value has_failed = !equal(state[0], expected);
    return select(is_ignored, b.constant(boolean, 0), has_failed);
  });
  return bitcast(found[0], of);
}

}  // namespace shlower
