// Arithmetic. Unless noted, it works lane by lane on operands of the result's width.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "shlower/ops/operand.hpp"

namespace shlower {

enum class alu_op : std::uint8_t {
  iadd,
  isub,
  imul,
  udiv,
  iand,  // also of booleans
  ior,   // also of booleans
  ishl,  // the count has 32 bits, and is less than the width
  ushr,
  ieq,
  ine,
  ult,
  select,   // condition, if true, if false
  uresize,  // truncates or zero-extends
  sresize,  // truncates or sign-extends
  bitcast,  // keeps the total number of bits; lane 0 holds the lowest
  fadd,
  fsub,
  fmul,
  fdiv,
  fmin,  // if one operand is NaN, gives the other
  fmax,
  feq,
  floor,
  round_even,
  fresize,
  u2f,
  s2f,
  f2u,  // of a value in range; rounds toward zero

  // Only a host that `supports` one of these is asked for it.
  umax,
  usub_sat,
  ceil,
  ffma,            // a * b + c, fused or not
  offset_address,  // an address plus an unsigned 32-bit offset
};

constexpr bool is_optional(alu_op op) { return op >= alu_op::umax; }

constexpr std::string_view name_of(alu_op op) {
  constexpr auto names = std::to_array<std::string_view>(
      {"iadd", "isub", "imul",     "udiv",    "iand",    "ior",           "ishl",    "ushr", "ieq",
       "ine",  "ult",  "select",   "uresize", "sresize", "bitcast",       "fadd",    "fsub", "fmul",
       "fdiv", "fmin", "fmax",     "feq",     "floor",   "round_even",    "fresize", "u2f",  "s2f",
       "f2u",  "umax", "usub_sat", "ceil",    "ffma",    "offset_address"});
  static_assert(names.size() == static_cast<std::size_t>(alu_op::offset_address) + 1);
  return names[static_cast<std::size_t>(op)];
}

template <class V>
struct alu {
  static constexpr std::string_view name = "alu";
  using result = V;

  alu_op op;
  shlower::type type;
  std::span<const V> operands;
  shlower::type source;  // the first operand's type, which conversions and comparisons need
};

}  // namespace shlower
