// What happens to a texel between its load and the filter, and to the result after it: border
// colours, depth comparison and swizzles.
#pragma once

#include "shlower/passes/images/bound_descriptor.hpp"

namespace shlower::detail {

// The sampler's colour, as a texel of the image's format would give it.
inline value border_texel(const bound_image& image, const bound_sampler& sampler, type of) {
  const format_view format = image.format();
  return format.filled(image.builder(), of, [&](unsigned channel) {
    const value bits = sampler.read(sampler_field::border_red + channel);
    if (!of.is_float()) return of.kind == scalar_kind::sint ? sresize(bits, of) : uresize(bits, of);
    const value number = as_float(bits);
    const value is_signed = format.is(texel_encoding::snorm);
    const auto clamped = [&] { return fclamp(number, select(is_signed, like(number, -1), 0), 1); };
    return fresize(replaced(number, is_signed | format.is_unsigned_normalized(), clamped), of);
  });
}

inline value clamped_reference(const bound_image& image, const value& reference) {
  return replaced(reference, image.format().is(texel_encoding::unorm), [&] { return fclamp(reference, 0, 1); });
}

// 1 if the comparison passes, else 0. As in C, a NaN is only unequal.
inline value compared(const value& op, const value& reference, const value& depth, type of) {
  const auto passes = [&](compare_op bits) {
    return equal(op & static_cast<unsigned>(bits), static_cast<unsigned>(bits));
  };
  const auto unless_equal = [&] {
    return either(passes(compare_op::equal), op.builder().constant(boolean, 1),
                  [&] { return !equal(reference, depth); });
  };
  const auto by_order = [&] {
    value any = and_then(passes(compare_op::less), [&] { return reference < depth; });
    any = any | and_then(passes(compare_op::equal), [&] { return equal(reference, depth); });
    return any | and_then(passes(compare_op::greater), [&] { return depth < reference; });
  };
  return select(either(passes(compare_op::not_equal), unless_equal, by_order), number(op.builder(), of, 1), 0);
}

// One channel of the view. A scalar stands for a texel that has only red.
inline value swizzled_channel(const bound_image& image, const value& texel, unsigned channel) {
  const value source =
      (image.read(image_field::swizzle) >> swizzle::bits_each * channel) & low_bits(swizzle::bits_each);
  const auto is = [&](component wanted) { return equal(source, static_cast<unsigned>(wanted)); };
  if (const auto known = source.literal(); known >= static_cast<unsigned>(component::red))
    return channel_of(texel, static_cast<unsigned>(*known) - static_cast<unsigned>(component::red));
  value found = either(
      is(component::identity), [&] { return channel_of(texel, channel); },
      [&] { return select(is(component::one), like(texel, 1), 0); });
  for (unsigned index = 0; index < 4; ++index) {
    found = replaced(found, equal(source, static_cast<unsigned>(component::red) + index),
                     [&] { return channel_of(texel, index); });
  }
  return found;
}

// The first `lanes` channels of the view. Weights sum to one, so this can follow the filter.
inline value swizzled(const bound_image& image, const value& texel, unsigned lanes) {
  builder& b = image.builder();
  const auto as_stored = [&] {
    return lanes == texel.type().lanes ? texel : b.vector(lanes, [&](unsigned i) { return lane(texel, i); });
  };
  const auto by_channel = [&] {
    return b.vector(lanes, [&](unsigned i) { return swizzled_channel(image, texel, i); });
  };
  return b.choose(is_nonzero(image.read(image_field::swizzle)), by_channel, as_stored);
}

}  // namespace shlower::detail
