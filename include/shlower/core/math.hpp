// Arithmetic on the builder's values, so that a rule reads like its formula.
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

#include "shlower/data/inlining.hpp"
#include "shlower/data/type.hpp"
#include "shlower/ops/alu.hpp"

namespace shlower {

// A base of the builders' values, by which a rule in any namespace finds these functions.
struct with_operators {};

template <class V>
concept builder_value = requires {
  typename V::symbolic_offset;
};

template <class T, class V>
concept operand_for = std::same_as<T, V> || std::integral<T> || std::floating_point<T>;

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
SHLOWER_INLINE inline auto number(auto& b, type of, Number n) {
  return b.constant(of, of.is_float() ? float_bits(static_cast<double>(n), of.bits) : static_cast<std::uint64_t>(n));
}

namespace detail {

template <builder_value V, class T>
SHLOWER_INLINE inline decltype(auto) as_value(const V& beside, type of, const T& operand) {
  if constexpr (std::same_as<T, V>) {
    return (operand);
  } else {
    return number(beside.builder(), of.scalar(), operand);
  }
}

template <builder_value V>
SHLOWER_INLINE inline V apply(alu_op op, type of, const V& a, const V& b) {
  return a.builder().alu(op, of.with_lanes(std::max(a.type().lanes, b.type().lanes)), a, b);
}

template <builder_value V>
SHLOWER_INLINE inline V binary(alu_op op, const V& a, const auto& b) {
  return apply(op, a.type(), a, as_value(a, a.type(), b));
}

template <builder_value V>
SHLOWER_INLINE inline V compare(alu_op op, const V& a, const auto& b) {
  return apply(op, boolean, a, as_value(a, a.type(), b));
}

template <builder_value V>
SHLOWER_INLINE inline V convert(alu_op op, type to, const V& a) {
  return a.builder().alu(op, to.with_lanes(a.type().lanes), a);
}

// An optional op. Its expansion stands where it is used, so that a pipeline holds only those it needs.
template <builder_value V>
V native_or(alu_op op, type to, auto&& expansion, const V& a, const std::same_as<V> auto&... more) {
  if (!a.builder().supports(op, a.type())) return expansion();
  return a.builder().alu(op, to.with_lanes(std::max({to.lanes, more.type().lanes...})), a, more...);
}

}  // namespace detail

// The number as a scalar constant of the same type as `beside`.
template <builder_value V, class Number>
V like(const V& beside, Number n) {
  return number(beside.builder(), beside.type().scalar(), n);
}

template <builder_value V>
V operator+(const V& a, const operand_for<V> auto& b) {
  if (a.type().kind == scalar_kind::address) {
    const V offset = detail::as_value(a, u32, b);
    const auto widened = [&] {
      return detail::apply(alu_op::iadd, a.type(), a, detail::convert(alu_op::uresize, a.type(), offset));
    };
    return detail::native_or(alu_op::offset_address, a.type(), widened, a, offset);
  }
  return detail::binary(a.type().is_float() ? alu_op::fadd : alu_op::iadd, a, b);
}
template <builder_value V>
V operator-(const V& a, const operand_for<V> auto& b) {
  return detail::binary(a.type().is_float() ? alu_op::fsub : alu_op::isub, a, b);
}
template <builder_value V>
V operator-(double a, const V& b) {
  return like(b, a) - b;
}
template <builder_value V>
V operator*(const V& a, const operand_for<V> auto& b) {
  return detail::binary(a.type().is_float() ? alu_op::fmul : alu_op::imul, a, b);
}
template <builder_value V>
V operator/(const V& a, const operand_for<V> auto& b) {
  return detail::binary(a.type().is_float() ? alu_op::fdiv : alu_op::udiv, a, b);
}
template <builder_value V>
V operator&(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::iand, a, b);
}
template <builder_value V>
V operator|(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::ior, a, b);
}
template <builder_value V>
V operator^(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::ixor, a, b);
}

template <builder_value V>
V operator!(const V& condition) {
  return detail::compare(alu_op::ieq, condition, 0);
}

template <builder_value V>
V operator<<(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::ishl, a.type(), a, detail::as_value(a, u32, count));
}
template <builder_value V>
V operator>>(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::ushr, a.type(), a, detail::as_value(a, u32, count));
}

template <builder_value V>
V sshr(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::sshr, a.type(), a, detail::as_value(a, u32, count));
}

template <builder_value V>
V operator<(const V& a, const operand_for<V> auto& b) {
  return detail::compare(a.type().is_float() ? alu_op::flt : alu_op::ult, a, b);
}

template <builder_value V>
V operator>(const V& a, const operand_for<V> auto& b) {
  return detail::as_value(a, a.type(), b) < a;
}

template <builder_value V>
V slt(const V& a, const operand_for<V> auto& b) {
  return detail::compare(alu_op::slt, a, b);
}
template <builder_value V>
V equal(const V& a, const operand_for<V> auto& b) {
  return detail::compare(a.type().is_float() ? alu_op::feq : alu_op::ieq, a, b);
}
template <builder_value V>
V is_nonzero(const V& a) {
  return detail::compare(alu_op::ine, a, 0);
}

template <builder_value V>
V select(const V& condition, const V& if_true, const operand_for<V> auto& if_false) {
  const V& other = detail::as_value(if_true, if_true.type(), if_false);
  const unsigned lanes = std::max({condition.type().lanes, if_true.type().lanes, other.type().lanes});
  return condition.builder().alu(alu_op::select, if_true.type().with_lanes(lanes), condition, if_true, other);
}

// For alternatives that are cheap and harmless. Unless the condition is known, both are computed.
template <builder_value V>
V either(const V& condition, auto&& if_true, auto&& if_false) {
  if (const auto known = condition.literal()) return *known != 0 ? if_true() : if_false();
  const V first = if_true();
  return select(condition, first, if_false());
}

// `value`, or where the condition holds, what `make` gives.
template <builder_value V>
V replaced(const V& value, const V& condition, auto&& make) {
  return either(condition, make, [&] { return value; });
}

// Both conditions. The second is not computed if the first is known to be false.
template <builder_value V>
V and_then(const V& condition, auto&& make) {
  return condition.literal() == 0U ? condition : condition & make();
}

template <builder_value V>
V umin(const V& a, const operand_for<V> auto& other) {
  const V b = detail::as_value(a, a.type(), other);
  return detail::native_or(
      alu_op::umin, a.type(), [&] { return select(a < b, a, b); }, a, b);
}

template <builder_value V>
V umax(const V& a, const operand_for<V> auto& other) {
  const V b = detail::as_value(a, a.type(), other);
  return detail::native_or(
      alu_op::umax, a.type(), [&] { return select(a < b, b, a); }, a, b);
}

template <builder_value V>
V usub_sat(const V& a, const operand_for<V> auto& other) {
  const V b = detail::as_value(a, a.type(), other);
  return detail::native_or(
      alu_op::usub_sat, a.type(), [&] { return umax(a, b) - b; }, a, b);
}

template <builder_value V>
V fmin(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::fmin, a, b);
}
template <builder_value V>
V fmax(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::fmax, a, b);
}

// `a` has the result's type.
template <builder_value V>
V ffma(const V& a, const V& b, const V& c) {
  return detail::native_or(
      alu_op::ffma, a.type(), [&] { return a * b + c; }, a, b, c);
}

template <builder_value V>
V floor(const V& a) {
  return detail::convert(alu_op::floor, a.type(), a);
}
template <builder_value V>
V ceil(const V& a) {
  return detail::native_or(
      alu_op::ceil, a.type(), [&] { return -0.0 - floor(-0.0 - a); }, a);
}

template <builder_value V>
V fclamp(const V& a, const operand_for<V> auto& low, const operand_for<V> auto& high) {
  return fmin(fmax(a, low), high);
}

template <builder_value V>
V fsqrt(const V& a) {
  return detail::convert(alu_op::fsqrt, a.type(), a);
}

template <builder_value V>
V nan_to_zero(const V& a) {
  return select(equal(a, a), a, 0);
}
template <builder_value V>
V round_even(const V& a) {
  return detail::convert(alu_op::round_even, a.type(), a);
}

template <builder_value V>
V uresize(const V& a, type to) {
  return detail::convert(alu_op::uresize, to, a);
}
template <builder_value V>
V sresize(const V& a, type to) {
  return detail::convert(alu_op::sresize, to, a);
}
template <builder_value V>
V fresize(const V& a, type to) {
  return detail::convert(alu_op::fresize, to, a);
}
template <builder_value V>
V u2f(const V& a) {
  return detail::convert(alu_op::u2f, f32, a);
}
template <builder_value V>
V s2f(const V& a) {
  return detail::convert(alu_op::s2f, f32, a);
}
template <builder_value V>
V f2u(const V& a) {
  return detail::convert(alu_op::f2u, u32, a);
}
template <builder_value V>
V bitcast(const V& a, type to) {
  return a.builder().alu(alu_op::bitcast, to, a);
}

template <builder_value V>
V as_bits(const V& a) {
  return bitcast(a, a.type().with_kind(scalar_kind::uint));
}

template <builder_value V>
V as_float(const V& a) {
  return bitcast(a, a.type().with_kind(scalar_kind::floating));
}

template <builder_value V>
V fabs(const V& a) {
  const auto masked = [&] { return as_float(as_bits(a) & ~std::uint64_t{0} >> (65 - a.type().bits)); };
  return detail::native_or(alu_op::fabs, a.type(), masked, a);
}

template <builder_value V>
V lane(const V& vector, unsigned index) {
  return vector.builder().lane(vector, index);
}

}  // namespace shlower
