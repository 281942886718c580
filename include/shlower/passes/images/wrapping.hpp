// From a coordinate to the texels around it, along one axis.
//
// It is done in floats, so that no coordinate or offset is too large, and NaN acts as zero. But a target
// may assume that floats are finite, so what keeps a texel inside the image is a last clamp on integers.
#pragma once

#include <array>
#include <optional>

#include "shlower/core/math.hpp"
#include "shlower/data/sampler_state.hpp"
#include "shlower/passes/images/float_index.hpp"

namespace shlower::detail {

template <class V>
struct wrapped_texel {
  V index;  // always inside
  V is_border;
  V unwrapped;  // a float
};

template <class V>
struct neighbours {
  std::array<wrapped_texel<V>, 2> texels;
  V weight;  // of the second
};

template <class V>
class wrapped_axis {
 public:
  // `mode` is a `wrap`. `offset` is a whole number of texels, as a float.
  wrapped_axis(const V& mode, const V& size, const V& unnormalized, const std::optional<V>& offset)
      : mode_(mode),
        size_(size),
        unnormalized_(unnormalized),
        offset_(offset),
        last_texel_(usub_sat(size, 1)),
        last_(u2f(last_texel_)),
        scale_(either(
            unnormalized, [&] { return like(last_, 1); }, [&] { return u2f(size); })) {}

  wrapped_texel<V> nearest(const V& coordinate) const {
    if (only_clamps() && !offset_) return clamped(coordinate * scale_);
    // Adding the offset first could round the position up into the next texel.
    return wrapped(floor(tamed(coordinate) * scale_));
  }

  // With `ceil`, a texel of weight zero is never read. So an infinity in it cannot leak, and a minimum
  // or maximum leaves it out.
  neighbours<V> linear(const V& coordinate) const {
    if (!only_clamps() || offset_) return unclamped(coordinate, false);
    const V position = fclamp(from_centres(coordinate), 0, last_);
    const V above = ceil(position);
    // The upper texel goes first, so that the weight needs no `floor`.
    return {{inside(above, above), inside(position, position)}, above - position};
  }

  // For a gather, or a cube: `unwrapped` may be past the edge.
  neighbours<V> unclamped(const V& coordinate, bool are_distinct) const {
    const V position = from_centres(tamed(coordinate));
    const V below = floor(position);
    return {{wrapped(below), wrapped(are_distinct ? below + 1 : ceil(position))}, position - below};
  }

 private:
  bool only_clamps() const { return mode_.literal() == static_cast<unsigned>(wrap::clamp_to_edge); }
  V is(wrap mode) const { return equal(mode_, static_cast<unsigned>(mode)); }
  V repeats() const { return mode_ < static_cast<unsigned>(wrap::clamp_to_edge); }

  V from_centres(const V& coordinate) const { return ffma(coordinate, scale_, like(scale_, -0.5)); }

  // Taking whole periods off is exact, and leaves more bits for the weight.
  V tamed(const V& coordinate) const {
    const V finite = fclamp(nan_to_zero(coordinate), -0x1p40, 0x1p40);
    return replaced(finite, and_then(repeats(), [&] { return !unnormalized_; }),
                    [&] { return finite - round_even(finite * 0.5) * 2; });
  }

  wrapped_texel<V> inside(const V& index, const V& unwrapped) const {
    return {index_up_to(index, last_texel_), index.builder().constant(boolean, 0), unwrapped};
  }

  wrapped_texel<V> clamped(const V& position) const { return inside(fclamp(position, 0, last_), position); }

  wrapped_texel<V> wrapped(V whole) const {
    if (offset_) whole = whole + *offset_;
    V folded = replaced(whole, is(wrap::mirror_clamp_to_edge), [&] { return fmax(whole, -1.0 - whole); });
    folded = replaced(folded, repeats(), [&] { return repeated(whole); });
    const V index = fclamp(folded, 0, last_);
    wrapped_texel<V> made = inside(index, whole);
    made.is_border = and_then(is(wrap::clamp_to_border), [&] { return !equal(index, folded); });
    return made;
  }

  V repeated(const V& whole) const {
    const V is_mirrored = is(wrap::mirrored_repeat);
    const V period = u2f(size_ << select(is_mirrored, like(size_, 1), 0));
    // The half keeps the quotient away from whole numbers, where its rounding would matter.
    const V within = whole - floor((whole + 0.5) / period) * period;
    return replaced(within, is_mirrored, [&] { return fmin(within, period - 1 - within); });
  }

  V mode_;
  V size_;
  V unnormalized_;
  std::optional<V> offset_;
  V last_texel_;
  V last_;
  V scale_;
};

}  // namespace shlower::detail
