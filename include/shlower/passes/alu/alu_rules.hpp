// The rule of `lower_alu`.
#pragma once

#include "shlower/pass/expand/half.hpp"
#include "shlower/pass/expand/integer.hpp"
#include "shlower/pass/expand/transcendental.hpp"
#include "shlower/passes/lower_alu.hpp"

namespace shlower {

namespace detail {

inline bool is_well_typed(const arithmetic<value>& op) {
  const type from = op.source;
  const type to = op.type;
  const bool same_lanes = from.lanes == to.lanes;
  switch (op.op) {
    case alu_op::half_to_float:
      return same_lanes && to.is_float() && to.bits >= 32 &&
             (from.is_integer() ? from.bits >= 16 : from.scalar() == f16);
    case alu_op::float_to_half:
      return same_lanes && from.scalar() == f32 && (to.is_integer() ? to.bits >= 16 : to.scalar() == f16);
    case alu_op::unpack_half_2x16:
      return from.with_kind(scalar_kind::uint) == u32 && from.is_integer() && to == f32.with_lanes(2);
    case alu_op::pack_half_2x16:
      return to.with_kind(scalar_kind::uint) == u32 && to.is_integer() && from == f32.with_lanes(2);
    case alu_op::atan:
    case alu_op::atan2: return from.is_float() && from == to && op.second.has_value() == (op.op == alu_op::atan2);
    default: {
      const bool counts = op.op >= alu_op::clz && op.op <= alu_op::sfind_msb;
      return same_lanes && from.is_integer() && to.is_integer() && (counts || (from.bits == to.bits && op.second));
    }
  }
}

}  // namespace detail

SHLOWER_FUNCTION value lower_alu::rewrite(builder& b, const arithmetic<value>& op) {
  if (!detail::is_well_typed(op))
    return b.refuse(invalid_access("the operands or the result do not fit the op"), op.type);
  const value& x = op.first;
  const value y = op.second.value_or(x);
  constexpr signedness is_signed = signedness::is_signed;
  constexpr signedness is_unsigned = signedness::is_unsigned;
  switch (op.op) {
    case alu_op::clz: return uresize(clz(x), op.type);
    case alu_op::ctz: return uresize(ctz(x), op.type);
    case alu_op::ufind_msb: return sresize(ufind_msb(x), op.type);
    case alu_op::sfind_msb: return sresize(sfind_msb(x), op.type);
    case alu_op::uadd_sat: return add_sat(x, y, is_unsigned);
    case alu_op::sadd_sat: return add_sat(x, y, is_signed);
    case alu_op::usub_sat: return usub_sat(x, y);
    case alu_op::ssub_sat: return ssub_sat(x, y);
    case alu_op::uabs_diff: return abs_diff(x, y, is_unsigned);
    case alu_op::sabs_diff: return abs_diff(x, y, is_signed);
    case alu_op::uhadd: return average_down(x, y, is_unsigned);
    case alu_op::shadd: return average_down(x, y, is_signed);
    case alu_op::urhadd: return average_up(x, y, is_unsigned);
    case alu_op::srhadd: return average_up(x, y, is_signed);
    case alu_op::umul_32x16: return mul_32x16(x, y, is_unsigned);
    case alu_op::smul_32x16: return mul_32x16(x, y, is_signed);
    case alu_op::half_to_float: return fresize(half_to_float(as_bits(x)), op.type);
    case alu_op::float_to_half: return bitcast(float_to_half(x, op.type.with_kind(scalar_kind::uint)), op.type);
    case alu_op::unpack_half_2x16: return unpack_half_2x16(x);
    case alu_op::pack_half_2x16: return pack_half_2x16(x);
    case alu_op::atan: return atan(x);
    default: return atan2(x, y);
  }
}

}  // namespace shlower
