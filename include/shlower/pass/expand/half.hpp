// Floats with five exponent bits, to and from 32-bit floats. No step makes a 32-bit subnormal, so
// the results are the same on a target that flushes those.
#pragma once

#include <cstdint>

#include "shlower/pass/math.hpp"

namespace shlower {

// The exponent and `mantissa_bits` of the magnitude, rounded to nearest even.
inline value small_float_bits(const value& number, const value& mantissa_bits) {
  constexpr std::uint32_t bias_difference = 112U << 23;
  constexpr std::uint32_t least_normal = 113U << 23;
  const value dropped = 23 - mantissa_bits;
  const value infinity = like(mantissa_bits, 31) << mantissa_bits;
  const value magnitude = as_bits(number) & 0x7FFFFFFF;

  const value rebiased = magnitude - bias_difference;
  const value below_half = (like(dropped, 1) << (dropped - 1)) - 1;
  const value is_odd = (rebiased >> dropped) & 1;
  const value normal = umin((rebiased + below_half + is_odd) >> dropped, infinity);

  const value steps_in_one = as_float((mantissa_bits + 127 + 14) << 23);
  const value subnormal = f2u(round_even(as_float(umin(magnitude, least_normal)) * steps_in_one));
  const value finite = select(magnitude < least_normal, subnormal, normal);
  const value quiet_nan = infinity | (infinity >> 1);
  return select(magnitude > 0x7F800000, quiet_nan, finite);
}

inline value float_to_half(const value& number, type to = u32) {
  const auto by_bits = [&] {
    const value sign = (as_bits(number) >> 16) & 0x8000;
    return uresize(small_float_bits(number, number.builder().constant(u32, 10)) | sign, to);
  };
  return detail::native_or(alu_op::float_to_half, to.with_lanes(number.type().lanes), by_bits, number);
}

inline value half_to_float(const value& half) {
  const auto by_bits = [&] {
    const value word = uresize(half, u32);
    const value magnitude = word & 0x7FFF;
    const value rebias = select(magnitude < 0x7C00, like(word, 112U << 23), 224U << 23);
    const value normal = (magnitude << 13) + rebias;
    const value subnormal = as_bits(u2f(magnitude) * 0x1p-24);
    const value sign = (word & 0x8000) << 16;
    return as_float(select(magnitude < 0x400, subnormal, normal) | sign);
  };
  return detail::native_or(alu_op::half_to_float, f32.with_lanes(half.type().lanes), by_bits, half);
}

inline value pack_half_2x16(const value& pair) {
  const auto by_halves = [&] {
    const value halves = float_to_half(pair);
    const value high = lane(halves, 1) << 16;
    return lane(halves, 0) | high;
  };
  return detail::native_or(alu_op::pack_half_2x16, u32, by_halves, pair);
}

inline value unpack_half_2x16(const value& word) {
  const auto by_halves = [&] {
    return half_to_float(word.builder().vector(2, [&](unsigned i) { return word >> 16 * i; }));
  };
  return detail::native_or(alu_op::unpack_half_2x16, f32.with_lanes(2), by_halves, word);
}

}  // namespace shlower
