// NIR's opcode for each ALU op.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "shlower/adapters/nir/shader.hpp"
#include "shlower/ops/alu.hpp"

namespace shlower::nir::detail {

// Indexed by `alu_op`. A conversion's depends on its types, and is `nir_num_opcodes` here.
inline constexpr auto plain_opcodes = [] {
  // clang-format off
  constexpr auto pairs = std::to_array<std::pair<alu_op, nir_op>>({
      {alu_op::iadd, nir_op_iadd}, {alu_op::isub, nir_op_isub}, {alu_op::imul, nir_op_imul},
      {alu_op::udiv, nir_op_udiv}, {alu_op::iand, nir_op_iand}, {alu_op::ior, nir_op_ior},
      {alu_op::ishl, nir_op_ishl}, {alu_op::ushr, nir_op_ushr}, {alu_op::sshr, nir_op_ishr},
      {alu_op::ixor, nir_op_ixor}, {alu_op::slt, nir_op_ilt}, {alu_op::flt, nir_op_flt},
      {alu_op::fsqrt, nir_op_fsqrt}, {alu_op::fabs, nir_op_fabs}, {alu_op::flog2, nir_op_flog2},
      {alu_op::fexp2, nir_op_fexp2}, {alu_op::umin, nir_op_umin}, {alu_op::ieq, nir_op_ieq},
      {alu_op::ine, nir_op_ine}, {alu_op::ult, nir_op_ult}, {alu_op::select, nir_op_bcsel},
      {alu_op::fadd, nir_op_fadd}, {alu_op::fsub, nir_op_fsub}, {alu_op::fmul, nir_op_fmul},
      {alu_op::fdiv, nir_op_fdiv}, {alu_op::fmin, nir_op_fmin}, {alu_op::fmax, nir_op_fmax},
      {alu_op::feq, nir_op_feq}, {alu_op::floor, nir_op_ffloor}, {alu_op::ceil, nir_op_fceil},
      {alu_op::round_even, nir_op_fround_even}, {alu_op::ffma, nir_op_ffma}, {alu_op::umax, nir_op_umax},
      {alu_op::usub_sat, nir_op_usub_sat},
  });
  // clang-format on
  std::array<nir_op, static_cast<std::size_t>(alu_op::fexp2) + 1> all{};
  all.fill(static_cast<nir_op>(nir_num_opcodes));
  for (const auto& [op, opcode] : pairs) all[static_cast<std::size_t>(op)] = opcode;
  return all;
}();

inline nir_op conversion_for(const alu<value>& op) {
  const auto conversion = [&](nir_alu_type from, nir_alu_type to) {
    return nir_type_conversion_op(static_cast<nir_alu_type>(from | op.source.bits),
                                  static_cast<nir_alu_type>(to | op.type.bits), nir_rounding_mode_undef);
  };
  switch (op.op) {
    case alu_op::uresize: return conversion(nir_type_uint, nir_type_uint);
    case alu_op::sresize: return conversion(nir_type_int, nir_type_int);
    case alu_op::fresize: return conversion(nir_type_float, nir_type_float);
    case alu_op::u2f: return conversion(nir_type_uint, nir_type_float);
    case alu_op::s2f: return conversion(nir_type_int, nir_type_float);
    default: return conversion(nir_type_float, nir_type_uint);
  }
}

SHLOWER_INLINE inline nir_op opcode_for(const alu<value>& op) {
  const nir_op plain = plain_opcodes[static_cast<std::size_t>(op.op)];
  return plain != nir_num_opcodes ? plain : conversion_for(op);
}

}  // namespace shlower::nir::detail
