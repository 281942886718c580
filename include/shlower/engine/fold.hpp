// Constant folding. Floating-point arithmetic is left to the target, whose rounding may differ.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "shlower/data/bits.hpp"
#include "shlower/ops/alu.hpp"

namespace shlower::detail {

// The caller cuts the result to its width.
constexpr std::optional<std::uint64_t> fold_binary(alu_op op, std::uint64_t a, std::uint64_t b) {
  switch (op) {
    case alu_op::iadd:
    case alu_op::offset_address: return a + b;
    case alu_op::isub: return a - b;
    case alu_op::imul: return a * b;
    case alu_op::udiv: return b == 0 ? std::nullopt : std::optional(a / b);
    case alu_op::iand: return a & b;
    case alu_op::ior: return a | b;
    case alu_op::ixor: return a ^ b;
    case alu_op::ishl: return a << (b & 63);
    case alu_op::ushr: return a >> (b & 63);
    case alu_op::ieq: return a == b;
    case alu_op::ine: return a != b;
    case alu_op::ult: return a < b;
    case alu_op::umin: return std::min(a, b);
    case alu_op::umax: return std::max(a, b);
    case alu_op::usub_sat: return a > b ? a - b : 0;
    default: return std::nullopt;
  }
}

// For an op that `fold_binary` takes, or a selection.
constexpr std::uint64_t fold(alu_op op, type to, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  if (op == alu_op::select) return a != 0 ? b : c;
  return fold_binary(op, a, b).value_or(0) & low_bits(to.bits);
}

constexpr std::optional<std::uint64_t> fold_unary(alu_op op, type to, type from, std::uint64_t a) {
  if (op == alu_op::uresize || (op == alu_op::bitcast && to.bits == from.bits)) return a;
  if (op == alu_op::sresize) return sign_extended(a, from.bits);
  if (op == alu_op::u2f && a <= 1U << 24) return std::bit_cast<std::uint32_t>(static_cast<float>(a));
  if (op == alu_op::f2u && a == 0) return 0;
  return std::nullopt;
}

constexpr bool is_commutative(alu_op op) {
  return op == alu_op::iadd || op == alu_op::imul || op == alu_op::iand || op == alu_op::ior;
}

// Whether `x op b` is `x`.
constexpr bool is_identity(alu_op op, unsigned bits, std::uint64_t b) {
  using enum alu_op;
  if (op == imul || op == udiv) return b == 1;
  if (op == iand) return b == low_bits(bits);
  if (op == fmul) return bits == 32 && b == std::bit_cast<std::uint32_t>(1.0F);
  constexpr std::array unchanged_by_zero{iadd, isub, ior, ixor, ishl, ushr, sshr, umax, usub_sat, offset_address};
  return b == 0 && std::ranges::find(unchanged_by_zero, op) != unchanged_by_zero.end();
}

// Whether `x op b` is `b`, or for a comparison false.
constexpr bool is_annihilator(alu_op op, unsigned bits, std::uint64_t b) {
  if (op == alu_op::ior) return b == low_bits(bits);
  return b == 0 && (op == alu_op::imul || op == alu_op::iand || op == alu_op::umin || op == alu_op::ult);
}

// Whether the conversion changes no bit, and at most the kind of integer.
constexpr bool is_identity_conversion(alu_op op, type to, type from) {
  const bool converts =
      op == alu_op::uresize || op == alu_op::sresize || op == alu_op::fresize || op == alu_op::bitcast;
  return converts && to.bits == from.bits &&
         (to.kind == from.kind || (to.is_integer() && from.is_integer()) || (op == alu_op::uresize));
}

}  // namespace shlower::detail
