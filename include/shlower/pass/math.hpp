// Arithmetic on values, so that a rule reads like its formula.
//
// Operators choose their op by the left operand's type, and treat integers as unsigned. A number
// takes the type of the value beside it, and a scalar is repeated to match a vector.
//
// C++ evaluates operands in no fixed order. Where both emit code, name one first, so that the output
// is the same with every compiler.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>

#include "shlower/pass/builder.hpp"

namespace shlower {

// For 16 bits, `number` must be zero or a normal half; extra precision is cut off.
constexpr std::uint64_t float_bits(double number, unsigned bits) {
  if (bits == 64) return std::bit_cast<std::uint64_t>(number);
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (bits == 32) return single;
  const std::uint32_t magnitude = single & 0x7FFFFFFF;
  return (single >> 31 << 15) | (magnitude == 0 ? 0 : (magnitude >> 13) - ((127 - 15) << 10));
}

// The number as a constant of type `of`.
template <class Number>
value number(builder& b, type of, Number n) {
  return b.constant(of, of.is_float() ? float_bits(static_cast<double>(n), of.bits) : static_cast<std::uint64_t>(n));
}

// An operand that may be given as a C++ number.
class value_or_number {
 public:
  value_or_number(const value& given) : value_(&given) {}
  template <std::integral Number>
  value_or_number(Number n) : real_(static_cast<double>(n)), bits_(static_cast<std::uint64_t>(n)) {}
  value_or_number(double n) : real_(n), bits_(n >= 0 && n < 0x1p63 ? static_cast<std::uint64_t>(n) : 0) {}

  // A number becomes a scalar of type `of`.
  value beside(const value& other, type of) const {
    if (value_) return *value_;
    return other.builder().constant(of.scalar(), of.is_float() ? float_bits(real_, of.bits) : bits_);
  }

 private:
  const value* value_ = nullptr;
  double real_ = 0;
  std::uint64_t bits_ = 0;
};

namespace detail {

SHLOWER_NOINLINE inline value apply(alu_op op, type of, const value& a, const value_or_number& other, type of_other) {
  const value b = other.beside(a, of_other);
  return a.builder().alu(op, of.with_lanes(std::max(a.type().lanes, b.type().lanes)), a, b);
}

inline value binary(alu_op op, const value& a, const value_or_number& b) { return apply(op, a.type(), a, b, a.type()); }
inline value compare(alu_op op, const value& a, const value_or_number& b) { return apply(op, boolean, a, b, a.type()); }

inline value convert(alu_op op, type to, const value& a) {
  return a.builder().alu(op, to.with_lanes(a.type().lanes), a);
}

// An optional op. Its expansion stands where it is used, so that a program holds only those it needs.
value native_or(alu_op op, type to, function_ref<value()> expansion, const value& a,
                const std::same_as<value> auto&... more) {
  if (!a.builder().supports(op, a.type())) return expansion();
  return a.builder().alu(op, to.with_lanes(std::max({to.lanes, more.type().lanes...})), a, more...);
}

}  // namespace detail

// The number as a scalar constant of the same type as `beside`.
template <class Number>
value like(const value& beside, Number n) {
  return number(beside.builder(), beside.type().scalar(), n);
}

inline value operator+(const value& a, const value_or_number& b) {
  if (a.type().kind == scalar_kind::address) {
    const value offset = b.beside(a, u32);
    const auto widened = [&] {
      return detail::binary(alu_op::iadd, a, detail::convert(alu_op::uresize, a.type(), offset));
    };
    return detail::native_or(alu_op::offset_address, a.type(), widened, a, offset);
  }
  return detail::binary(a.type().is_float() ? alu_op::fadd : alu_op::iadd, a, b);
}
inline value operator-(const value& a, const value_or_number& b) {
  return detail::binary(a.type().is_float() ? alu_op::fsub : alu_op::isub, a, b);
}
inline value operator-(double a, const value& b) { return like(b, a) - b; }
inline value operator*(const value& a, const value_or_number& b) {
  return detail::binary(a.type().is_float() ? alu_op::fmul : alu_op::imul, a, b);
}
inline value operator/(const value& a, const value_or_number& b) {
  return detail::binary(a.type().is_float() ? alu_op::fdiv : alu_op::udiv, a, b);
}
inline value operator&(const value& a, const value_or_number& b) { return detail::binary(alu_op::iand, a, b); }
inline value operator|(const value& a, const value_or_number& b) { return detail::binary(alu_op::ior, a, b); }
inline value operator^(const value& a, const value_or_number& b) { return detail::binary(alu_op::ixor, a, b); }

inline value operator!(const value& condition) { return detail::compare(alu_op::ieq, condition, 0); }

inline value operator<<(const value& a, const value_or_number& count) {
  return detail::apply(alu_op::ishl, a.type(), a, count, u32);
}
inline value operator>>(const value& a, const value_or_number& count) {
  return detail::apply(alu_op::ushr, a.type(), a, count, u32);
}

inline value sshr(const value& a, const value_or_number& count) {
  return detail::apply(alu_op::sshr, a.type(), a, count, u32);
}

inline value operator<(const value& a, const value_or_number& b) {
  return detail::compare(a.type().is_float() ? alu_op::flt : alu_op::ult, a, b);
}

inline value operator>(const value& a, const value_or_number& b) { return b.beside(a, a.type()) < a; }

inline value slt(const value& a, const value_or_number& b) { return detail::compare(alu_op::slt, a, b); }
inline value equal(const value& a, const value_or_number& b) {
  return detail::compare(a.type().is_float() ? alu_op::feq : alu_op::ieq, a, b);
}
inline value is_nonzero(const value& a) { return detail::compare(alu_op::ine, a, 0); }

inline value select(const value& condition, const value& if_true, const value_or_number& if_false) {
  const value other = if_false.beside(if_true, if_true.type());
  const unsigned lanes = std::max({condition.type().lanes, if_true.type().lanes, other.type().lanes});
  return condition.builder().alu(alu_op::select, if_true.type().with_lanes(lanes), condition, if_true, other);
}

// For alternatives that are cheap and harmless. Unless the condition is known, both are computed.
inline value either(const value& condition, detail::function_ref<value()> if_true,
                    detail::function_ref<value()> if_false) {
  if (const auto known = condition.literal()) return *known != 0 ? if_true() : if_false();
  const value first = if_true();
  return select(condition, first, if_false());
}

// `kept`, or where the condition holds, what `make` gives.
inline value replaced(const value& kept, const value& condition, detail::function_ref<value()> make) {
  return either(condition, make, [&] { return kept; });
}

// Both conditions. The second is not computed if the first is known to be false.
inline value and_then(const value& condition, detail::function_ref<value()> make) {
  return condition.literal() == 0U ? condition : condition & make();
}

inline value umin(const value& a, const value_or_number& other) {
  const value b = other.beside(a, a.type());
  return detail::native_or(
      alu_op::umin, a.type(), [&] { return select(a < b, a, b); }, a, b);
}

inline value umax(const value& a, const value_or_number& other) {
  const value b = other.beside(a, a.type());
  return detail::native_or(
      alu_op::umax, a.type(), [&] { return select(a < b, b, a); }, a, b);
}

inline value usub_sat(const value& a, const value_or_number& other) {
  const value b = other.beside(a, a.type());
  return detail::native_or(
      alu_op::usub_sat, a.type(), [&] { return umax(a, b) - b; }, a, b);
}

inline value fmin(const value& a, const value_or_number& b) { return detail::binary(alu_op::fmin, a, b); }
inline value fmax(const value& a, const value_or_number& b) { return detail::binary(alu_op::fmax, a, b); }

// `a` has the result's type.
inline value ffma(const value& a, const value& b, const value& c) {
  return detail::native_or(
      alu_op::ffma, a.type(), [&] { return a * b + c; }, a, b, c);
}

inline value floor(const value& a) { return detail::convert(alu_op::floor, a.type(), a); }
inline value ceil(const value& a) {
  return detail::native_or(
      alu_op::ceil, a.type(), [&] { return -0.0 - floor(-0.0 - a); }, a);
}

inline value fclamp(const value& a, const value_or_number& low, const value_or_number& high) {
  return fmin(fmax(a, low), high);
}

inline value fsqrt(const value& a) { return detail::convert(alu_op::fsqrt, a.type(), a); }

inline value nan_to_zero(const value& a) { return select(equal(a, a), a, 0); }
inline value round_even(const value& a) { return detail::convert(alu_op::round_even, a.type(), a); }

inline value uresize(const value& a, type to) { return detail::convert(alu_op::uresize, to, a); }
inline value sresize(const value& a, type to) { return detail::convert(alu_op::sresize, to, a); }
inline value fresize(const value& a, type to) { return detail::convert(alu_op::fresize, to, a); }
inline value u2f(const value& a) { return detail::convert(alu_op::u2f, f32, a); }
inline value s2f(const value& a) { return detail::convert(alu_op::s2f, f32, a); }
inline value f2u(const value& a) { return detail::convert(alu_op::f2u, u32, a); }
inline value bitcast(const value& a, type to) { return a.builder().alu(alu_op::bitcast, to, a); }

inline value as_bits(const value& a) { return bitcast(a, a.type().with_kind(scalar_kind::uint)); }

inline value as_float(const value& a) { return bitcast(a, a.type().with_kind(scalar_kind::floating)); }

inline value fabs(const value& a) {
  const auto masked = [&] { return as_float(as_bits(a) & ~std::uint64_t{0} >> (65 - a.type().bits)); };
  return detail::native_or(alu_op::fabs, a.type(), masked, a);
}

inline value lane(const value& vector, unsigned index) { return vector.builder().lane(vector, index); }

}  // namespace shlower
