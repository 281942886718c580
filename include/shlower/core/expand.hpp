// The optional ALU ops, in terms of the required ones.
#pragma once

#include <span>

#include "shlower/core/math.hpp"

namespace shlower::detail {

template <builder_value V>
V expand(alu_op op, std::span<const V> operands) {
  const V& a = operands.front();
  const V& b = operands.back();
  switch (op) {
    case alu_op::umax: return select(a < b, b, a);
    case alu_op::usub_sat: return umax(a, b) - b;
    case alu_op::ceil: return -0.0 - floor(-0.0 - a);
    case alu_op::ffma: return a * operands[1] + operands[2];
    default: return apply(alu_op::iadd, a.type(), a, uresize(b, a.type()));
  }
}

}  // namespace shlower::detail
