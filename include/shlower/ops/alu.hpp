// Arithmetic. Unless noted, it works lane by lane on operands of the result's width.
#pragma once

#include <array>
#include <cstddef>

#include "shlower/ops/operand.hpp"

namespace shlower {

enum class alu_op : std::uint8_t {
  iadd,
  isub,
  imul,
  udiv,
  iand,  // also of booleans
  ior,   // also of booleans
  ixor,
  ishl,  // the count has 32 bits, and is less than the width
  ushr,
  sshr,
  ieq,  // also of booleans
  ine,  // also of booleans
  ult,
  slt,
  select,   // condition, if true, if false
  uresize,  // truncates or zero-extends
  sresize,  // truncates or sign-extends
  bitcast,  // keeps the total number of bits; lane 0 holds the lowest

  fadd,
  fsub,
  fmul,
  fdiv,
  fsqrt,
  fmin,  // if one operand is NaN, gives the other
  fmax,
  feq,  // false if an operand is NaN
  flt,
  floor,
  round_even,
  fresize,
  u2f,
  s2f,
  f2u,  // of a value in range; rounds toward zero

  // Only a host that `supports` one of these is asked for it.
  umin,
  umax,
  usub_sat,
  ceil,
  fabs,
  ffma,            // a * b + c, fused or not
  flog2,           // of a positive, normal 32-bit number
  fexp2,           // of a 32-bit number from -126 to 127
  offset_address,  // an address plus an unsigned 32-bit offset

  clz,        // the width, for zero
  ctz,        // likewise
  ufind_msb,  // all ones, for zero
  sfind_msb,  // the highest bit that differs from the sign; all ones if none does
  uadd_sat,
  sadd_sat,
  ssub_sat,
  uabs_diff,
  sabs_diff,  // the result is unsigned
  uhadd,      // the average, rounded down
  shadd,
  urhadd,  // the average, rounded up
  srhadd,
  umul_32x16,  // takes only the low 16 bits of the second operand
  smul_32x16,
  half_to_float,     // from the low 16 bits of an integer, to 32 bits
  float_to_half,     // the reverse; rounds to nearest even
  unpack_half_2x16,  // one word to two floats
  pack_half_2x16,
  atan,
  atan2,  // y, x
};

inline constexpr std::size_t alu_op_count = static_cast<std::size_t>(alu_op::atan2) + 1;

constexpr bool is_optional(alu_op op) { return op >= alu_op::umin; }

// clang-format off
inline constexpr std::array<std::string_view, alu_op_count> alu_op_names{
    "iadd", "isub", "imul", "udiv", "iand", "ior", "ixor", "ishl", "ushr", "sshr", "ieq", "ine", "ult", "slt", "select",
    "uresize", "sresize", "bitcast", "fadd", "fsub", "fmul", "fdiv", "fsqrt", "fmin", "fmax", "feq", "flt", "floor",
    "round_even", "fresize", "u2f", "s2f", "f2u", "umin", "umax", "usub_sat", "ceil", "fabs", "ffma", "flog2", "fexp2",
    "offset_address", "clz", "ctz", "ufind_msb", "sfind_msb", "uadd_sat", "sadd_sat", "ssub_sat", "uabs_diff", "sabs_diff",
    "uhadd", "shadd", "urhadd", "srhadd", "umul_32x16", "smul_32x16", "half_to_float", "float_to_half",
    "unpack_half_2x16", "pack_half_2x16", "atan", "atan2"};
// clang-format on
static_assert(alu_op_names.back() == "atan2");

constexpr std::string_view name_of(alu_op op) { return alu_op_names[static_cast<std::size_t>(op)]; }

template <class V>
struct alu {
  static constexpr std::string_view name = "alu";
  using result = V;

  alu_op op;
  shlower::type type;
  std::span<const V> operands;
  shlower::type source;  // the first operand's type, which conversions and comparisons need
};

// An optional op in the host's own code, for `lower_alu`.
template <class V>
struct arithmetic {
  static constexpr std::string_view name = "arithmetic";
  using result = V;

  alu_op op;
  shlower::type type;
  shlower::type source;  // of the operands
  V first;
  std::optional<V> second{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<arithmetic>(to, op, type, source, field::input(first, source), field::input(second, source));
  }
};

}  // namespace shlower
