// What each ALU op computes, for hosts that are tested through an interpreter.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "shlower/data/bits.hpp"
#include "shlower/ops/alu.hpp"

namespace shlower::testing {

// The bits of each lane, zero-extended.
using lanes = std::array<std::uint64_t, max_lanes>;

inline double to_double(std::uint64_t bits, unsigned width) {
  if (width == 64) return std::bit_cast<double>(bits);
  if (width == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31)
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  return (bits >> 15 & 1) != 0 ? -magnitude : magnitude;
}

// Rounds to nearest even.
inline std::uint64_t from_double(double number, unsigned width) {
  if (width == 64) return std::bit_cast<std::uint64_t>(number);
  if (width == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (std::isnan(number)) return 0x7E00;
  const double magnitude = std::min(std::abs(number), 65536.0);
  const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  const auto steps = static_cast<std::uint64_t>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return (std::signbit(number) ? 0x8000U : 0U) | (steps + (static_cast<std::uint64_t>(exponent + 14) << 10));
}

namespace detail {

inline std::uint64_t evaluate_float(alu_op op, unsigned to, double x, double y) {
  switch (op) {
    case alu_op::fadd: return from_double(x + y, to);
    case alu_op::fsub: return from_double(x - y, to);
    case alu_op::fmul: return from_double(x * y, to);
    case alu_op::fdiv: return from_double(x / y, to);
    case alu_op::fmin: return from_double(std::fmin(x, y), to);
    case alu_op::fmax: return from_double(std::fmax(x, y), to);
    case alu_op::feq: return x == y ? 1 : 0;
    case alu_op::flt: return x < y ? 1 : 0;
    case alu_op::fsqrt: return from_double(std::sqrt(x), to);
    case alu_op::fabs: return from_double(std::abs(x), to);
    case alu_op::flog2: return from_double(std::log2(x), to);
    case alu_op::fexp2: return from_double(std::exp2(x), to);
    case alu_op::floor: return from_double(std::floor(x), to);
    case alu_op::ceil: return from_double(std::ceil(x), to);
    case alu_op::round_even: return from_double(std::nearbyint(x), to);
    // Out of range it is undefined, so give something that will be noticed.
    case alu_op::f2u: return x > -1 && x < 0x1p32 ? static_cast<std::uint64_t>(x) : 0xBAD0BAD0;
    default: return from_double(x, to);
  }
}

inline std::uint64_t evaluate_lane(alu_op op, unsigned to, unsigned from, std::uint64_t a, std::uint64_t b,
                                   std::uint64_t c) {
  switch (op) {
    case alu_op::iadd:
    case alu_op::offset_address: return a + b;
    case alu_op::isub: return a - b;
    case alu_op::imul: return a * b;
    case alu_op::udiv: return b == 0 ? 0xBAD0BAD0 : a / b;
    case alu_op::iand: return a & b;
    case alu_op::ior: return a | b;
    case alu_op::ixor: return a ^ b;
    case alu_op::sshr: return sign_extended(a >> b % to, to - static_cast<unsigned>(b % to));
    case alu_op::slt:
      return (a ^ ~low_bits(from - 1)) << (64 - from) < (b ^ ~low_bits(from - 1)) << (64 - from) ? 1 : 0;
    case alu_op::umin: return std::min(a, b);
    case alu_op::ishl: return a << b % to;
    case alu_op::ushr: return a >> b % to;
    case alu_op::ieq: return a == b ? 1 : 0;
    case alu_op::ine: return a != b ? 1 : 0;
    case alu_op::ult: return a < b ? 1 : 0;
    case alu_op::select: return a != 0 ? b : c;
    case alu_op::uresize: return a;
    case alu_op::sresize: return sign_extended(a, from);
    case alu_op::umax: return std::max(a, b);
    case alu_op::usub_sat: return a - std::min(a, b);
    case alu_op::ffma: return from_double(to_double(a, from) * to_double(b, from) + to_double(c, from), to);
    case alu_op::u2f: return from_double(static_cast<double>(a), to);
    case alu_op::s2f: return from_double(static_cast<double>(static_cast<std::int64_t>(sign_extended(a, from))), to);
    default: return evaluate_float(op, to, to_double(a, from), to_double(b, from));
  }
}

}  // namespace detail

// Knows the ops up to `offset_address`.
inline lanes evaluate(alu_op op, type to, type source, std::span<const lanes> operands) {
  lanes out{};
  if (op == alu_op::bitcast) {
    for (unsigned bit = 0; bit < unsigned{to.bits} * to.lanes; ++bit) {
      out[bit / to.bits] |= (operands[0][bit / source.bits] >> bit % source.bits & 1) << bit % to.bits;
    }
    return out;
  }
  for (unsigned i = 0; i < to.lanes; ++i) {
    const auto operand = [&](std::size_t index) { return index < operands.size() ? operands[index][i] : 0; };
    out[i] = detail::evaluate_lane(op, to.bits, source.bits, operand(0), operand(1), operand(2)) & low_bits(to.bits);
  }
  return out;
}

}  // namespace shlower::testing
