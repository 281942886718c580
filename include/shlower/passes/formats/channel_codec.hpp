// One channel's bits to a number, and back. Widths are values, so that the same code serves a format
// that is known and one that is read from a descriptor.
#pragma once

#include <array>

#include "shlower/core/expand/half.hpp"
#include "shlower/core/expand/integer.hpp"
#include "shlower/core/expand/transcendental.hpp"

namespace shlower::detail {

// Any width from 32 on gives a whole word. So does 0, whose channel is not used.
template <class V>
V low_mask(const V& width) {
  return like(width, UINT32_MAX) >> ((32 - umin(width, 32)) & 31);
}

// For 8 bits, the reciprocal gives 0 and 1 exactly, and all else to the last bit but one.
template <class V>
V normalized(const V& number, const V& largest) {
  return largest.literal() == 255U ? number * (1.0 / 255) : number / u2f(largest);
}

template <class V>
V from_unorm(const V& bits, const V& width) {
  const V number = u2f(bits);
  return normalized(number, low_mask(width));
}

template <class V>
V signed_channel(const V& bits, const V& width) {
  return sign_extend(bits, umax(umin(width, 32), 1));
}

template <class V>
V from_snorm(const V& bits, const V& width) {
  const V number = s2f(signed_channel(bits, width));
  return fmax(normalized(number, low_mask(width) >> 1), -1);
}

template <class V>
V to_unorm(const V& number, const V& width) {
  const V scale = u2f(low_mask(width) & 0xFFFFFF);
  return f2u(round_even(fclamp(number, 0, 1) * scale));
}

template <class V>
V to_snorm(const V& number, const V& width) {
  const V largest = (low_mask(width) >> 1) & 0x7FFF;
  const V scale = u2f(largest);
  return f2u(round_even(fclamp(nan_to_zero(number), -1, 1) * scale) + scale) - largest;
}

// The nearest integer that a channel of at most 32 bits holds. `number` has 32 bits or 64.
template <class V>
V clamped_to_channel(const V& number, const V& width, const V& is_signed) {
  const V mask = uresize(low_mask(width), number.type());
  const auto as_signed = [&] {
    const V largest = mask >> 1;
    const V overflows = number + (largest + 1) > mask;
    return select(overflows, sshr(number, number.type().bits - 1) ^ largest, number);
  };
  return uresize(either(is_signed, as_signed, [&] { return umin(number, mask); }), u32);
}

template <class V>
V from_srgb(const V& encoded) {
  const V curved = fexp2(flog2(ffma(encoded, like(encoded, 1 / 1.055), like(encoded, 0.055 / 1.055))) * 2.4);
  const V straight = encoded * (1 / 12.92);
  const V below_one = select(encoded > 0.04045, curved, straight);
  return select(encoded < 1, below_one, 1);
}

template <class V>
V to_srgb(const V& linear) {
  const V curved = ffma(fexp2(flog2(fclamp(linear, 0.003, 1)) * (1 / 2.4)), like(linear, 1.055), like(linear, -0.055));
  const V straight = linear * 12.92;
  return select(linear > 0.0031308, curved, straight);
}

// Floats of 10 and 11 bits are halves without a sign and with a shorter mantissa.
template <class V>
V from_small_float(const V& bits, const V& width) {
  return half_to_float(bits << usub_sat(like(width, 15), width));
}

// Without a sign, a negative number is zero, and a finite one stays finite.
template <class V>
V to_small_float(const V& number, const V& width) {
  const V has_sign = width > 15;
  const V mantissa_bits = umax(umin(width, 15), 6) - 5;
  const V magnitude = small_float_bits(number, mantissa_bits);
  return either(
      has_sign, [&] { return magnitude | ((as_bits(number) >> 16) & 0x8000); },
      [&] {
        const V largest = (like(width, 31) << mantissa_bits) - 1;
        const V is_finite = (as_bits(number) & 0x7FFFFFFF) < 0x7F800000;
        const V limited = select(is_finite, umin(magnitude, largest), magnitude);
        return select(number < 0, like(width, 0), limited);
      });
}

// These two work on words, so that the target needs no 64-bit types. What would be subnormal is zero.
inline constexpr std::uint32_t double_bias_difference = 1023 - 127;

template <class V>
V from_double(const V& low, const V& high) {
  const V upper = high & 0x7FFFFFFF;
  const V kept = (upper - (double_bias_difference << 20)) << 3;
  const V truncated = kept | (low >> 29);
  const V half_or_more = (low & 0x1FFFFFFF) + 0x0FFFFFFF;
  V bits = truncated + ((half_or_more + (truncated & 1)) >> 29);
  bits = select(upper < (double_bias_difference + 1) << 20, like(low, 0), bits);
  bits = select(upper < (double_bias_difference + 255) << 20, bits, 0x7F800000);
  bits = select((upper | umin(low, 1)) > 0x7FF00000, like(low, 0x7FC00000), bits);
  return as_float(bits | (high & 0x80000000));
}

template <class V>
std::array<V, 2> to_double(const V& number) {
  const V bits = as_bits(number);
  const V magnitude = bits & 0x7FFFFFFF;
  const V is_zero = magnitude < 0x800000;
  const V rebias = select(magnitude < 0x7F800000, like(bits, double_bias_difference << 20), 0x70000000);
  const V upper = select(is_zero, like(bits, 0), (magnitude >> 3) + rebias);
  return {select(is_zero, like(bits, 0), bits << 29), upper | (bits & 0x80000000)};
}

// Three mantissas of 9 bits, and a 5-bit exponent above them.
inline constexpr unsigned shared_exponent_offset = 27;

template <class V>
V shared_exponent_step(const V& exponent) {
  return as_float((exponent + (127 - 15 - 9)) << 23);
}

template <class V>
V to_shared_exponent(const V& colour) {
  std::array<V, 3> channels{};
  for (unsigned i = 0; i < 3; ++i) channels[i] = fclamp(lane(colour, i), 0, 65408);
  const V largest = as_bits(fmax(fmax(channels[0], channels[1]), channels[2])) & 0x7FFFFFFF;
  // Rounding to 9 bits first lets a carry raise the exponent.
  const V exponent = usub_sat((largest + 0x4000) >> 23, 127 - 16);
  const V steps_in_one = as_float((127 + 15 + 9 - exponent) << 23);
  V word = exponent << shared_exponent_offset;
  for (unsigned i = 0; i < 3; ++i) word = word | (f2u(channels[i] * steps_in_one * 2) + 1) >> 1 << 9 * i;
  return word;
}

}  // namespace shlower::detail
