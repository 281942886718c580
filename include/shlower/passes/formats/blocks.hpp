// One texel of a block in BC1 to BC5. A block is one or two halves, each of two words.
#pragma once

#include <array>

#include "shlower/passes/formats/channel_codec.hpp"
#include "shlower/passes/formats/format_view.hpp"

namespace shlower::detail {

template <class V>
using block_half = std::array<V, 2>;

template <class V>
V between(const V& first, const V& second, const V& share) {
  const V from_first = first * (1.0 - share);
  return ffma(second, share, from_first);
}

// Indices 0 and 1 are the two ends, and the others step evenly from the first to the second.
template <class V>
V ramp_share(const V& index, const V& steps) {
  const V inner = u2f(index - 1) / steps;
  const V end = u2f(index);
  return select(index < 2, end, inner);
}

// Two 5-6-5 colours and 2-bit indices. Only BC1 has the form with a midpoint and transparent black.
template <class V>
std::array<V, 4> block_colour(const block_half<V>& half, const V& texel, const V& is_bc1) {
  const V first = half[0] & 0xFFFF;
  const V second = half[0] >> 16;
  const V index = (half[1] >> texel * 2) & 3;
  const V has_midpoint = and_then(is_bc1, [&] { return !(second < first); });
  const V is_transparent = and_then(has_midpoint, [&] { return equal(index, 3); });
  const V one = number(texel.builder(), f32, 1);
  const V share = ramp_share(index, select(has_midpoint, like(one, 2), 3));
  const auto channel = [&](bit_field field) {
    const V low = from_unorm(field_of(first, field), like(texel, field.bits));
    const V high = from_unorm(field_of(second, field), like(texel, field.bits));
    return select(is_transparent, like(one, 0), between(low, high, share));
  };
  return {channel({0, 11, 5}), channel({0, 5, 6}), channel({0, 0, 5}), select(is_transparent, like(one, 0), one)};
}

// Two bytes and 3-bit indices. If the bytes do not descend, indices 6 and 7 are the extremes.
template <class V>
V block_ramp(const block_half<V>& half, const V& texel, const V& is_signed) {
  const V eight = like(texel, 8);
  const auto end = [&](const V& bits) {
    return either(
        is_signed, [&] { return from_snorm(bits, eight); }, [&] { return from_unorm(bits, eight); });
  };
  const V first = half[0] & 0xFF;
  const V second = (half[0] >> 8) & 0xFF;
  const V sign = select(is_signed, like(texel, 0x80), 0);
  const V ordered_first = first ^ sign;
  const V descends = (second ^ sign) < ordered_first;

  // Each row of 24 bits holds eight indices.
  const V upper_row = half[1] >> 8;
  const V lower_end = half[0] >> 16;
  const V lower_row = lower_end | (half[1] << 16);
  const V row = select(texel < 8, lower_row, upper_row);
  const V index = (row >> (texel & 7) * 3) & 7;

  const V low = end(first);
  const V high = end(second);
  const V blended = between(low, high, ramp_share(index, select(descends, like(low, 7), 5)));
  const V least = select(is_signed, like(low, -1), 0);
  const V extreme = select(equal(index, 6), least, 1);
  return select(descends | (index < 6), blended, extreme);
}

template <class V>
V block_nibble(const block_half<V>& half, const V& texel) {
  const V word = select(texel < 8, half[0], half[1]);
  return from_unorm((word >> (texel & 7) * 4) & 15, like(texel, 4));
}

// Four 32-bit floats. In a block of one half, `first` and `last` are the same.
template <class V>
V decode_block(auto& b, const auto& format, const block_half<V>& first, const block_half<V>& last, const V& texel) {
  const auto ramps = [&] {
    const V is_signed = format.is(texel_encoding::snorm);
    return format.filled(b, f32.with_lanes(4), [&](unsigned i) {
      return i < 2 ? block_ramp(i == 0 ? first : last, texel, is_signed) : number(b, f32, i - 2);
    });
  };
  const auto colours = [&] {
    const V is_bc1 = format.is(texel_compression::bc1);
    const std::array<V, 4> colour = block_colour(last, texel, is_bc1);
    const auto own_alpha = [&] {
      return either(
          format.is(texel_compression::bc2), [&] { return block_nibble(first, texel); },
          [&] { return block_ramp(first, texel, b.constant(boolean, 0)); });
    };
    return format.filled(b, f32.with_lanes(4), [&](unsigned i) {
      if (i == 3)
        return either(
            is_bc1, [&] { return colour[3]; }, own_alpha);
      return replaced(colour[i], format.is(texel_encoding::srgb), [&] { return from_srgb(colour[i]); });
    });
  };
  return b.choose(format.has(2), colours, ramps);
}

}  // namespace shlower::detail
