// One channel's bits to a number, and back. Widths are values, so that the same code serves a format
// that is known and one that is read from a descriptor.
#pragma once

#include "shlower/pass/expand/half.hpp"
#include "shlower/pass/expand/integer.hpp"
#include "shlower/pass/expand/transcendental.hpp"

namespace shlower::detail {

// Any width from 32 on gives a whole word. So does 0, whose channel is not used.
inline value low_mask(const value& width) { return like(width, UINT32_MAX) >> ((32 - umin(width, 32)) & 31); }

// For 8 bits, the reciprocal gives 0 and 1 exactly, and all else to the last bit but one.
inline value normalized(const value& number, const value& largest) {
  return largest.literal() == 255U ? number * (1.0 / 255) : number / u2f(largest);
}

inline value from_unorm(const value& bits, const value& width) {
  const value number = u2f(bits);
  return normalized(number, low_mask(width));
}

inline value signed_channel(const value& bits, const value& width) {
  return sign_extend(bits, umax(umin(width, 32), 1));
}

inline value from_snorm(const value& bits, const value& width) {
  const value number = s2f(signed_channel(bits, width));
  return fmax(normalized(number, low_mask(width) >> 1), -1);
}

inline value to_unorm(const value& number, const value& width) {
  const value scale = u2f(low_mask(width) & 0xFFFFFF);
  return f2u(round_even(fclamp(number, 0, 1) * scale));
}

inline value to_snorm(const value& number, const value& width) {
  const value largest = (low_mask(width) >> 1) & 0x7FFF;
  const value scale = u2f(largest);
  return f2u(round_even(fclamp(nan_to_zero(number), -1, 1) * scale) + scale) - largest;
}

// The nearest integer that a channel of at most 32 bits holds. `number` has 32 bits or 64.
inline value clamped_to_channel(const value& number, const value& width, const value& is_signed) {
  const value mask = uresize(low_mask(width), number.type());
  const auto as_signed = [&] {
    const value largest = mask >> 1;
    const value overflows = number + (largest + 1) > mask;
    return select(overflows, sshr(number, number.type().bits - 1) ^ largest, number);
  };
  return uresize(either(is_signed, as_signed, [&] { return umin(number, mask); }), u32);
}

inline value from_srgb(const value& encoded) {
  const value curved = fexp2(flog2(ffma(encoded, like(encoded, 1 / 1.055), like(encoded, 0.055 / 1.055))) * 2.4);
  const value straight = encoded * (1 / 12.92);
  const value below_one = select(encoded > 0.04045, curved, straight);
  return select(encoded < 1, below_one, 1);
}

inline value to_srgb(const value& linear) {
  const value curved =
      ffma(fexp2(flog2(fclamp(linear, 0.003, 1)) * (1 / 2.4)), like(linear, 1.055), like(linear, -0.055));
  const value straight = linear * 12.92;
  return select(linear > 0.0031308, curved, straight);
}

// Floats of 10 and 11 bits are halves without a sign and with a shorter mantissa.
inline value from_small_float(const value& bits, const value& width) {
  return half_to_float(bits << usub_sat(like(width, 15), width));
}

// Without a sign, a negative number is zero, and a finite one stays finite.
inline value to_small_float(const value& number, const value& width) {
  const value has_sign = width > 15;
  const value mantissa_bits = umax(umin(width, 15), 6) - 5;
  const value magnitude = small_float_bits(number, mantissa_bits);
  return either(
      has_sign, [&] { return magnitude | ((as_bits(number) >> 16) & 0x8000); },
      [&] {
        const value largest = (like(width, 31) << mantissa_bits) - 1;
        const value is_finite = (as_bits(number) & 0x7FFFFFFF) < 0x7F800000;
        const value limited = select(is_finite, umin(magnitude, largest), magnitude);
        return select(number < 0, like(width, 0), limited);
      });
}

// These two work on words, so that the target needs no 64-bit types. What would be subnormal is zero.
inline constexpr std::uint32_t double_bias_difference = 1023 - 127;

inline value from_double(const value& low, const value& high) {
  const value upper = high & 0x7FFFFFFF;
  const value kept = (upper - (double_bias_difference << 20)) << 3;
  const value truncated = kept | (low >> 29);
  const value half_or_more = (low & 0x1FFFFFFF) + 0x0FFFFFFF;
  value bits = truncated + ((half_or_more + (truncated & 1)) >> 29);
  bits = select(upper < (double_bias_difference + 1) << 20, like(low, 0), bits);
  bits = select(upper < (double_bias_difference + 255) << 20, bits, 0x7F800000);
  bits = select((upper | umin(low, 1)) > 0x7FF00000, like(low, 0x7FC00000), bits);
  return as_float(bits | (high & 0x80000000));
}

inline std::array<value, 2> to_double(const value& number) {
  const value bits = as_bits(number);
  const value magnitude = bits & 0x7FFFFFFF;
  const value is_zero = magnitude < 0x800000;
  const value rebias = select(magnitude < 0x7F800000, like(bits, double_bias_difference << 20), 0x70000000);
  const value upper = select(is_zero, like(bits, 0), (magnitude >> 3) + rebias);
  return {select(is_zero, like(bits, 0), bits << 29), upper | (bits & 0x80000000)};
}

// Three mantissas of 9 bits, and a 5-bit exponent above them.
inline constexpr unsigned shared_exponent_offset = 27;

inline value shared_exponent_step(const value& exponent) { return as_float((exponent + (127 - 15 - 9)) << 23); }

inline value to_shared_exponent(const value& colour) {
  std::array<value, 3> channels{};
  for (unsigned i = 0; i < 3; ++i) channels[i] = fclamp(lane(colour, i), 0, 65408);
  const value largest = as_bits(fmax(fmax(channels[0], channels[1]), channels[2])) & 0x7FFFFFFF;
  // Rounding to 9 bits first lets a carry raise the exponent.
  const value exponent = usub_sat((largest + 0x4000) >> 23, 127 - 16);
  const value steps_in_one = as_float((127 + 15 + 9 - exponent) << 23);
  value word = exponent << shared_exponent_offset;
  for (unsigned i = 0; i < 3; ++i) word = word | (f2u(channels[i] * steps_in_one * 2) + 1) >> 1 << 9 * i;
  return word;
}

}  // namespace shlower::detail
