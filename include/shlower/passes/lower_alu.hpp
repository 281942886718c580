// Builds the arithmetic that a target lacks from the ops that every target has. The expansions are
// those that the other passes use.
#pragma once

#include <string_view>

#include "shlower/core/expand/half.hpp"
#include "shlower/core/expand/integer.hpp"
#include "shlower/core/expand/transcendental.hpp"
#include "shlower/core/plan.hpp"

namespace shlower {

inline constexpr enum_set<alu_op> expandable_alu_ops = [] {
  auto all = enum_set<alu_op>::range(alu_op::clz, alu_op::atan2);
  all.insert(alu_op::usub_sat);
  return all;
}();

struct lower_alu {
  static constexpr std::string_view name = "lower_alu";

  enum_set<alu_op> ops = expandable_alu_ops;  // no pass emits these either

  lower_alu start(auto& plan) const {
    plan.facts.lacking_alu = ops;
    return *this;
  }

  template <class V>
  bool matches(const arithmetic<V>& op) const {
    return ops.contains(op.op) && expandable_alu_ops.contains(op.op);
  }

  template <class V>
  static V rewrite(auto& b, const arithmetic<V>& op) {
    if (!is_well_typed(op)) {
      return b.refuse(
          {error_code::invalid_access, "the operands or the result do not fit the op", "validate the shader"}, op.type);
    }
    const V& x = op.first;
    const V y = op.second.value_or(x);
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

 private:
  template <class V>
  static bool is_well_typed(const arithmetic<V>& op) {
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
};

}  // namespace shlower
