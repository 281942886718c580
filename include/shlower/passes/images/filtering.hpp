// Nearest and linear filtering of one level, clamped to the edge.
//
// Positions are clamped as floats, before they become integers. So no coordinate can leave the
// image, however large, and NaN acts as zero.
#pragma once

#include <array>

#include "shlower/passes/images/addressing.hpp"

namespace shlower::detail {

template <class Builder>
class texel_filter {
  using V = typename Builder::value;

 public:
  texel_filter(const bound_image<Builder>& image, const sample_image<V>& sample)
      : image_(image), sample_(sample), origin_(image.origin()), buffer_(image.buffer()) {
    const image_place<V>& place = sample.place;
    const auto coordinate = [&](unsigned i) { return fresize(lane(place.coordinates, i), f32); };
    for (unsigned axis = 0; axis < axes(); ++axis) {
      V position = coordinate(axis);
      if (sample.projective) position = position / coordinate(axes());
      if (place.shape.dimension != image_dimension::rectangle) position = position * u2f(image.size(axis));
      // An offset would otherwise be lost in a NaN.
      positions_[axis] = place.offset ? select(equal(position, position), position, 0) : position;
    }
    if (place.shape.arrayed) origin_ = origin_ + distance(axes(), clamp(axes(), round_even(coordinate(axes()))));
  }

  V nearest() const {
    V element = origin_;
    for (unsigned axis = 0; axis < axes(); ++axis) {
      // Adding the offset first could round the position up into the next texel.
      const V position = sample_.place.offset ? floor(positions_[axis]) : positions_[axis];
      element = element + distance(axis, clamp(axis, moved(axis, position)));
    }
    return load(element);
  }

  V linear() const {
    std::array<neighbours, 3> around{};
    for (unsigned axis = 0; axis < axes(); ++axis) {
      const V position = clamp(axis, moved(axis, positions_[axis] - 0.5));
      const V below = floor(position);
      const V weight = position - below;
      const type lane_type = sample_.type.scalar();
      // With `ceil`, a texel of weight zero is never read, so an infinity in it cannot leak.
      around[axis] = {distance(axis, below), distance(axis, ceil(position)), fresize(1.0 - weight, lane_type),
                      fresize(weight, lane_type)};
    }
    return blend(around, axes(), origin_);
  }

 private:
  struct neighbours {
    V low;
    V high;
    V low_weight;
    V high_weight;
  };

  unsigned axes() const { return sample_.place.shape.axes(); }
  V moved(unsigned axis, const V& position) const {
    return sample_.place.offset ? position + s2f(lane(*sample_.place.offset, axis)) : position;
  }
  V distance(unsigned coordinate, const V& position) const { return image_.distance(coordinate, f2u(position)); }
  V clamp(unsigned coordinate, const V& position) const {
    const V last = u2f(usub_sat(image_.size(coordinate), 1));
    return fmin(fmax(position, 0), last);
  }

  V load(const V& element) const {
    const memory_access access = sample_.access.with(qualifiers::readonly | qualifiers::reorderable);
    return image_.builder().emit(load_texel<V>{buffer_, element, sample_.type, access, image_.is_guarded()});
  }

  // Filters along the first `count` axes, from `element`.
  V blend(const std::array<neighbours, 3>& around, unsigned count, const V& element) const {
    if (count == 0) return load(element);
    const neighbours& along = around[count - 1];
    const V low = blend(around, count - 1, element + along.low) * along.low_weight;
    return ffma(blend(around, count - 1, element + along.high), along.high_weight, low);
  }

  const bound_image<Builder>& image_;
  const sample_image<V>& sample_;
  V origin_;
  V buffer_;
  std::array<V, 3> positions_{};
};

}  // namespace shlower::detail
