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

#include "shlower/data/type.hpp"
#include "shlower/ops/alu.hpp"

namespace shlower {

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
auto number(auto& b, type of, Number n) {
  return b.constant(of, of.is_float() ? float_bits(static_cast<double>(n), of.bits) : static_cast<std::uint64_t>(n));
}

namespace detail {

template <builder_value V, class T>
decltype(auto) as_value(const V& beside, type of, const T& operand) {
  if constexpr (std::same_as<T, V>) {
    return (operand);
  } else {
    return number(beside.builder(), of.scalar(), operand);
  }
}

template <builder_value V>
V apply(alu_op op, type of, const V& a, const V& b) {
  return a.builder().alu(op, of.with_lanes(std::max(a.type().lanes, b.type().lanes)), a, b);
}

template <builder_value V>
V arithmetic(alu_op op, const V& a, const auto& b) {
  return apply(op, a.type(), a, as_value(a, a.type(), b));
}

template <builder_value V>
V compare(alu_op op, const V& a, const auto& b) {
  return apply(op, boolean, a, as_value(a, a.type(), b));
}

template <builder_value V>
V convert(alu_op op, type to, const V& a) {
  return a.builder().alu(op, to.with_lanes(a.type().lanes), a);
}

}  // namespace detail

template <builder_value V>
V operator+(const V& a, const operand_for<V> auto& b) {
  if (a.type().kind == scalar_kind::address) {
    return detail::apply(alu_op::offset_address, a.type(), a, detail::as_value(a, u32, b));
  }
  return detail::arithmetic(a.type().is_float() ? alu_op::fadd : alu_op::iadd, a, b);
}
template <builder_value V>
V operator-(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(a.type().is_float() ? alu_op::fsub : alu_op::isub, a, b);
}
template <builder_value V>
V operator-(double a, const V& b) {
  return number(b.builder(), b.type().scalar(), a) - b;
}
template <builder_value V>
V operator*(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(a.type().is_float() ? alu_op::fmul : alu_op::imul, a, b);
}
template <builder_value V>
V operator/(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(a.type().is_float() ? alu_op::fdiv : alu_op::udiv, a, b);
}
template <builder_value V>
V operator&(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::iand, a, b);
}
template <builder_value V>
V operator|(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::ior, a, b);
}
template <builder_value V>
V operator<<(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::ishl, a.type(), a, detail::as_value(a, u32, count));
}
template <builder_value V>
V operator>>(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::ushr, a.type(), a, detail::as_value(a, u32, count));
}

// For integers only.
template <builder_value V>
V operator<(const V& a, const operand_for<V> auto& b) {
  return detail::compare(alu_op::ult, a, b);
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
  const type of = if_true.type().with_lanes(std::max(condition.type().lanes, if_true.type().lanes));
  return condition.builder().alu(alu_op::select, of, condition, if_true, detail::as_value(if_true, of, if_false));
}

template <builder_value V>
V umax(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::umax, a, b);
}
template <builder_value V>
V usub_sat(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::usub_sat, a, b);
}
template <builder_value V>
V fmin(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::fmin, a, b);
}
template <builder_value V>
V fmax(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::fmax, a, b);
}

// `a` has the result's type.
template <builder_value V>
V ffma(const V& a, const V& b, const V& c) {
  return a.builder().alu(alu_op::ffma, a.type(), a, b, c);
}

template <builder_value V>
V floor(const V& a) {
  return detail::convert(alu_op::floor, a.type(), a);
}
template <builder_value V>
V ceil(const V& a) {
  return detail::convert(alu_op::ceil, a.type(), a);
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
V lane(const V& vector, unsigned index) {
  return vector.builder().lane(vector, index);
}

}  // namespace shlower
