// The optional integer ops, for lanes of any width. Each is the host's own op if it has one.
#pragma once

#include "shlower/core/math.hpp"
#include "shlower/data/bits.hpp"

namespace shlower {

enum class signedness : bool { is_unsigned, is_signed };

namespace detail {

template <builder_value V>
V sign_mask(const V& a) {
  return sshr(a, a.type().bits - 1);
}

template <builder_value V>
V halved(const V& a, signedness kind) {
  return kind == signedness::is_signed ? sshr(a, 1) : a >> 1;
}

// Where `overflow` is negative, the limit on the side of `a`.
template <builder_value V>
V saturated(const V& wrapped, const V& a, const V& overflow) {
  const V limit = sign_mask(a) ^ low_bits(a.type().bits - 1U);
  return select(slt(overflow, 0), limit, wrapped);
}

constexpr alu_op by_sign(signedness kind, alu_op for_unsigned, alu_op for_signed) {
  return kind == signedness::is_signed ? for_signed : for_unsigned;
}

}  // namespace detail

// The low `bits` of `a`, as a signed number.
template <builder_value V>
V sign_extend(const V& a, const operand_for<V> auto& bits) {
  const V unused = a.type().bits - detail::as_value(a, u32, bits);
  return sshr(a << unused, unused);
}

template <builder_value V>
V ufind_msb(const V& a) {
  const auto search = [&] {
    if (a.builder().supports(alu_op::clz, a.type()))
      return a.type().bits - 1 - detail::convert(alu_op::clz, a.type(), a);
    V rest = a;
    V position = like(a, 0);
    for (unsigned step = a.type().bits / 2U; step != 0; step /= 2) {
      const V upper = rest >> step;
      const V is_higher = is_nonzero(upper);
      rest = select(is_higher, upper, rest);
      position = select(is_higher, like(a, step), 0) | position;
    }
    return position + rest - 1;
  };
  return detail::native_or(alu_op::ufind_msb, a.type(), search, a);
}

template <builder_value V>
V sfind_msb(const V& a) {
  return detail::native_or(
      alu_op::sfind_msb, a.type(), [&] { return ufind_msb(a ^ detail::sign_mask(a)); }, a);
}

template <builder_value V>
V clz(const V& a) {
  return detail::native_or(
      alu_op::clz, a.type(), [&] { return a.type().bits - 1 - ufind_msb(a); }, a);
}

template <builder_value V>
V ctz(const V& a) {
  const auto by_mask = [&] {
    const V below = a - 1;
    return ufind_msb(below & (a ^ below)) + 1;
  };
  return detail::native_or(alu_op::ctz, a.type(), by_mask, a);
}

template <builder_value V>
V add_sat(const V& a, const V& b, signedness kind) {
  const auto checked = [&] {
    const V sum = a + b;
    if (kind == signedness::is_unsigned) return select(sum < a, like(a, -1), sum);
    const V differs = a ^ sum;
    return detail::saturated(sum, a, differs & (b ^ sum));
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uadd_sat, alu_op::sadd_sat), a.type(), checked, a, b);
}

template <builder_value V>
V ssub_sat(const V& a, const V& b) {
  const auto checked = [&] {
    const V difference = a - b;
    const V differs = a ^ difference;
    return detail::saturated(difference, a, differs & (a ^ b));
  };
  return detail::native_or(alu_op::ssub_sat, a.type(), checked, a, b);
}

template <builder_value V>
V abs_diff(const V& a, const V& b, signedness kind) {
  const auto ordered = [&] {
    return either(
        kind == signedness::is_signed ? slt(a, b) : a < b, [&] { return b - a; }, [&] { return a - b; });
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uabs_diff, alu_op::sabs_diff), a.type(), ordered, a, b);
}

// The bits that both have count in full, and the others by half, so no sum can overflow.
template <builder_value V>
V average_down(const V& a, const V& b, signedness kind) {
  const auto by_bits = [&] {
    const V half = detail::halved(a ^ b, kind);
    return (a & b) + half;
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uhadd, alu_op::shadd), a.type(), by_bits, a, b);
}

template <builder_value V>
V average_up(const V& a, const V& b, signedness kind) {
  const auto by_bits = [&] {
    const V half = detail::halved(a ^ b, kind);
    return (a | b) - half;
  };
  return detail::native_or(detail::by_sign(kind, alu_op::urhadd, alu_op::srhadd), a.type(), by_bits, a, b);
}

template <builder_value V>
V mul_32x16(const V& a, const V& b, signedness kind) {
  const auto in_full = [&] {
    const unsigned bits = std::min<unsigned>(a.type().bits, 16);
    return a * (kind == signedness::is_signed ? sign_extend(b, bits) : b & low_bits(bits));
  };
  return detail::native_or(detail::by_sign(kind, alu_op::umul_32x16, alu_op::smul_32x16), a.type(), in_full, a, b);
}

}  // namespace shlower
