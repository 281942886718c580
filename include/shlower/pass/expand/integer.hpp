// The optional integer ops, for lanes of any width. Each is the host's own op if it has one.
#pragma once

#include "shlower/pass/math.hpp"

namespace shlower {

enum class signedness : bool { is_unsigned, is_signed };

namespace detail {

inline value sign_mask(const value& a) { return sshr(a, a.type().bits - 1); }

inline value halved(const value& a, signedness kind) { return kind == signedness::is_signed ? sshr(a, 1) : a >> 1; }

// Where `overflow` is negative, the limit on the side of `a`.
inline value saturated(const value& wrapped, const value& a, const value& overflow) {
  const value limit = sign_mask(a) ^ low_bits(a.type().bits - 1U);
  return select(slt(overflow, 0), limit, wrapped);
}

constexpr alu_op by_sign(signedness kind, alu_op for_unsigned, alu_op for_signed) {
  return kind == signedness::is_signed ? for_signed : for_unsigned;
}

}  // namespace detail

// The low `bits` of `a`, as a signed number.
inline value sign_extend(const value& a, const value_or_number& bits) {
  const value unused = a.type().bits - bits.beside(a, u32);
  return sshr(a << unused, unused);
}

inline value ufind_msb(const value& a) {
  const auto search = [&] {
    if (a.builder().supports(alu_op::clz, a.type()))
      return a.type().bits - 1 - detail::convert(alu_op::clz, a.type(), a);
    value rest = a;
    value position = like(a, 0);
    for (unsigned step = a.type().bits / 2U; step != 0; step /= 2) {
      const value upper = rest >> step;
      const value is_higher = is_nonzero(upper);
      rest = select(is_higher, upper, rest);
      position = select(is_higher, like(a, step), 0) | position;
    }
    return position + rest - 1;
  };
  return detail::native_or(alu_op::ufind_msb, a.type(), search, a);
}

inline value sfind_msb(const value& a) {
  return detail::native_or(
      alu_op::sfind_msb, a.type(), [&] { return ufind_msb(a ^ detail::sign_mask(a)); }, a);
}

inline value clz(const value& a) {
  return detail::native_or(
      alu_op::clz, a.type(), [&] { return a.type().bits - 1 - ufind_msb(a); }, a);
}

inline value ctz(const value& a) {
  const auto by_mask = [&] {
    const value below = a - 1;
    return ufind_msb(below & (a ^ below)) + 1;
  };
  return detail::native_or(alu_op::ctz, a.type(), by_mask, a);
}

inline value add_sat(const value& a, const value& b, signedness kind) {
  const auto checked = [&] {
    const value sum = a + b;
    if (kind == signedness::is_unsigned) return select(sum < a, like(a, -1), sum);
    const value differs = a ^ sum;
    return detail::saturated(sum, a, differs & (b ^ sum));
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uadd_sat, alu_op::sadd_sat), a.type(), checked, a, b);
}

inline value ssub_sat(const value& a, const value& b) {
  const auto checked = [&] {
    const value difference = a - b;
    const value differs = a ^ difference;
    return detail::saturated(difference, a, differs & (a ^ b));
  };
  return detail::native_or(alu_op::ssub_sat, a.type(), checked, a, b);
}

inline value abs_diff(const value& a, const value& b, signedness kind) {
  const auto ordered = [&] {
    return either(
        kind == signedness::is_signed ? slt(a, b) : a < b, [&] { return b - a; }, [&] { return a - b; });
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uabs_diff, alu_op::sabs_diff), a.type(), ordered, a, b);
}

// The bits that both have count in full, and the others by half, so no sum can overflow.
inline value average_down(const value& a, const value& b, signedness kind) {
  const auto by_bits = [&] {
    const value half = detail::halved(a ^ b, kind);
    return (a & b) + half;
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uhadd, alu_op::shadd), a.type(), by_bits, a, b);
}

inline value average_up(const value& a, const value& b, signedness kind) {
  const auto by_bits = [&] {
    const value half = detail::halved(a ^ b, kind);
    return (a | b) - half;
  };
  return detail::native_or(detail::by_sign(kind, alu_op::urhadd, alu_op::srhadd), a.type(), by_bits, a, b);
}

inline value mul_32x16(const value& a, const value& b, signedness kind) {
  const auto in_full = [&] {
    const unsigned bits = std::min<unsigned>(a.type().bits, 16);
    return a * (kind == signedness::is_signed ? sign_extend(b, bits) : b & low_bits(bits));
  };
  return detail::native_or(detail::by_sign(kind, alu_op::umul_32x16, alu_op::smul_32x16), a.type(), in_full, a, b);
}

}  // namespace shlower
