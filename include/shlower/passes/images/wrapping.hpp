// From a coordinate to the texels around it, along one axis.
//
// It is done in floats, so that no coordinate or offset is too large, and NaN acts as zero. But a target
// may assume that floats are finite, so what keeps a texel inside the image is a last clamp on integers.
#pragma once

#include <optional>

#include "shlower/passes/images/float_index.hpp"

namespace shlower::detail {

struct wrapped_texel {
  value index;  // always inside
  value is_border;
  value unwrapped;  // a float
};

struct neighbours {
  std::array<wrapped_texel, 2> texels;
  value weight;  // of the second
};

class wrapped_axis {
 public:
  // `mode` is a `wrap`. `offset` is a whole number of texels, as a float.
  wrapped_axis(const value& mode, const value& size, const value& unnormalized, const std::optional<value>& offset)
      : mode_(mode),
        size_(size),
        unnormalized_(unnormalized),
        offset_(offset),
        last_texel_(usub_sat(size, 1)),
        last_(u2f(last_texel_)),
        scale_(either(unnormalized, like(last_, 1), [&] { return u2f(size); })) {}

  wrapped_texel nearest(const value& coordinate) const {
    if (only_clamps() && !offset_) return clamped(coordinate * scale_);
    // Adding the offset first could round the position up into the next texel.
    return wrapped(floor(range_reduced(coordinate) * scale_));
  }

  // With `ceil`, a texel of weight zero is never read. So an infinity in it cannot leak, and a minimum
  // or maximum leaves it out.
  neighbours linear(const value& coordinate) const {
    if (!only_clamps() || offset_) return unclamped(coordinate, false);
    const value position = fclamp(from_centres(coordinate), 0, last_);
    const value above = ceil(position);
    // The upper texel goes first, so that the weight needs no `floor`.
    return {{inside(above, above), inside(position, position)}, above - position};
  }

  // For a gather, or a cube: `unwrapped` may be past the edge.
  neighbours unclamped(const value& coordinate, bool are_distinct) const {
    const value position = from_centres(range_reduced(coordinate));
    const value below = floor(position);
    return {{wrapped(below), wrapped(are_distinct ? below + 1 : ceil(position))}, position - below};
  }

 private:
  bool only_clamps() const { return mode_.literal() == static_cast<unsigned>(wrap::clamp_to_edge); }
  value is(wrap mode) const { return equal(mode_, static_cast<unsigned>(mode)); }
  value repeats() const { return mode_ < static_cast<unsigned>(wrap::clamp_to_edge); }

  value from_centres(const value& coordinate) const { return ffma(coordinate, scale_, like(scale_, -0.5)); }

  // Taking whole periods off is exact, and leaves more bits for the weight.
  value range_reduced(const value& coordinate) const {
    const value finite = fclamp(nan_to_zero(coordinate), -0x1p40, 0x1p40);
    return replaced(finite, and_then(repeats(), [&] { return !unnormalized_; }),
                    [&] { return finite - round_even(finite * 0.5) * 2; });
  }

  wrapped_texel inside(const value& index, const value& unwrapped) const {
    return {index_up_to(index, last_texel_), index.builder().constant(boolean, 0), unwrapped};
  }

  wrapped_texel clamped(const value& position) const { return inside(fclamp(position, 0, last_), position); }

  wrapped_texel wrapped(value whole) const {
    if (offset_) whole = whole + *offset_;
    value folded = replaced(whole, is(wrap::mirror_clamp_to_edge), [&] { return fmax(whole, -1.0 - whole); });
    folded = replaced(folded, repeats(), [&] { return repeated(whole); });
    const value index = fclamp(folded, 0, last_);
    wrapped_texel made = inside(index, whole);
    made.is_border = and_then(is(wrap::clamp_to_border), [&] { return !equal(index, folded); });
    return made;
  }

  value repeated(const value& whole) const {
    const value is_mirrored = is(wrap::mirrored_repeat);
    const value period = u2f(size_ << select(is_mirrored, like(size_, 1), 0));
    // The half keeps the quotient away from whole numbers, where its rounding would matter.
    const value within = whole - floor((whole + 0.5) / period) * period;
    return replaced(within, is_mirrored, [&] { return fmin(within, period - 1 - within); });
  }

  value mode_;
  value size_;
  value unnormalized_;
  std::optional<value> offset_;
  value last_texel_;
  value last_;
  value scale_;
};

}  // namespace shlower::detail
