// One texel of a block in BC1 to BC5. A block is one or two halves, each of two words.
#pragma once

#include "shlower/passes/formats/channel_codec.hpp"
#include "shlower/passes/formats/format_view.hpp"

namespace shlower::detail {

using block_half = std::array<value, 2>;

inline value between(const value& first, const value& second, const value& share) {
  const value from_first = first * (1.0 - share);
  return ffma(second, share, from_first);
}

// Indices 0 and 1 are the two ends, and the others step evenly from the first to the second.
inline value ramp_share(const value& index, const value& steps) {
  const value inner = u2f(index - 1) / steps;
  const value end = u2f(index);
  return select(index < 2, end, inner);
}

// Two 5-6-5 colours and 2-bit indices. Only BC1 has the form with a midpoint and transparent black.
inline std::array<value, 4> block_colour(const block_half& half, const value& texel, const value& is_bc1) {
  const value first = half[0] & 0xFFFF;
  const value second = half[0] >> 16;
  const value index = (half[1] >> texel * 2) & 3;
  const value has_midpoint = and_then(is_bc1, [&] { return !(second < first); });
  const value is_transparent = and_then(has_midpoint, [&] { return equal(index, 3); });
  const value one = number(texel.builder(), f32, 1);
  const value share = ramp_share(index, select(has_midpoint, like(one, 2), 3));
  const auto channel = [&](bit_field field) {
    const value low = from_unorm(field_of(first, field), like(texel, field.bits));
    const value high = from_unorm(field_of(second, field), like(texel, field.bits));
    return select(is_transparent, like(one, 0), between(low, high, share));
  };
  return {channel({0, 11, 5}), channel({0, 5, 6}), channel({0, 0, 5}), select(is_transparent, like(one, 0), one)};
}

// Two bytes and 3-bit indices. If the bytes do not descend, indices 6 and 7 are the extremes.
inline value block_ramp(const block_half& half, const value& texel, const value& is_signed) {
  const value eight = like(texel, 8);
  const auto end = [&](const value& bits) {
    return either(
        is_signed, [&] { return from_snorm(bits, eight); }, [&] { return from_unorm(bits, eight); });
  };
  const value first = half[0] & 0xFF;
  const value second = (half[0] >> 8) & 0xFF;
  const value sign = select(is_signed, like(texel, 0x80), 0);
  const value ordered_first = first ^ sign;
  const value descends = (second ^ sign) < ordered_first;

  // Each row of 24 bits holds eight indices.
  const value upper_row = half[1] >> 8;
  const value lower_end = half[0] >> 16;
  const value lower_row = lower_end | (half[1] << 16);
  const value row = select(texel < 8, lower_row, upper_row);
  const value index = (row >> (texel & 7) * 3) & 7;

  const value low = end(first);
  const value high = end(second);
  const value blended = between(low, high, ramp_share(index, select(descends, like(low, 7), 5)));
  const value least = select(is_signed, like(low, -1), 0);
  const value extreme = select(equal(index, 6), least, 1);
  return select(descends | (index < 6), blended, extreme);
}

inline value block_nibble(const block_half& half, const value& texel) {
  const value word = select(texel < 8, half[0], half[1]);
  return from_unorm((word >> (texel & 7) * 4) & 15, like(texel, 4));
}

// Four 32-bit floats. In a block of one half, `first` and `last` are the same.
inline value decode_block(builder& b, const format_view& format, const block_half& first, const block_half& last,
                          const value& texel) {
  const auto ramps = [&] {
    const value is_signed = format.is(texel_encoding::snorm);
    return format.filled(b, f32.with_lanes(4), [&](unsigned i) {
      return i < 2 ? block_ramp(i == 0 ? first : last, texel, is_signed) : number(b, f32, i - 2);
    });
  };
  const auto colours = [&] {
    const value is_bc1 = format.is(texel_compression::bc1);
    const std::array<value, 4> colour = block_colour(last, texel, is_bc1);
    const auto own_alpha = [&] {
      return either(
          format.is(texel_compression::bc2), [&] { return block_nibble(first, texel); },
          [&] { return block_ramp(first, texel, b.constant(boolean, 0)); });
    };
    return format.filled(b, f32.with_lanes(4), [&](unsigned i) {
      if (i == 3) return either(is_bc1, colour[3], own_alpha);
      return replaced(colour[i], format.is(texel_encoding::srgb), [&] { return from_srgb(colour[i]); });
    });
  };
  return b.choose(format.has(2), colours, ramps);
}

}  // namespace shlower::detail
