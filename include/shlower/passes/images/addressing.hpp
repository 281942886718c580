// Where a texel lies in its buffer. data/image_layout.hpp is the driver's half of this.
#pragma once

#include <optional>

#include "shlower/passes/images/bound_descriptor.hpp"

namespace shlower::detail {

// One level of an image. Coordinates are numbered as in the op: the axes, then the layer.
class image_level {
 public:
  // `index` must be one of the image's levels. With none, it is the first.
  explicit image_level(const bound_image& image, const std::optional<value>& index = {})
      : image_(image), index_(image.may_have_levels() && index && index->literal() != 0U ? index : std::nullopt) {
    for (unsigned axis = 0; axis < axes(); ++axis) sizes_[axis] = size_at(axis, index_);
  }

  unsigned axes() const { return image_.shape().texel_axes(); }
  value size(unsigned coordinate) const {
    return coordinate < axes() ? sizes_[coordinate] : image_.read(image_field::depth);
  }

  // The element of texel (0, 0, 0). `distance` is for use after it.
  value origin() {
    block_shift_ = may_be_compressed() ? select(image_.format().is_compressed(), word(block_side_shift), 0) : word(0);
    block_mask_ = (word(1) << block_shift_) - 1;
    if (axes() > 1) row_pitch_ = image_.read(image_field::row_pitch);
    if (axes() == 3) slice_pitch_ = image_.read(image_field::slice_pitch);
    const value first = first_element();
    if (!index_) return first;

    // The first level may have pitches of its own only if it is the only one.
    const value is_later = is_nonzero(*index_);
    if (axes() > 1) row_pitch_ = select(is_later, least_row_pitch(sizes_[0]), row_pitch_);
    if (axes() == 3) slice_pitch_ = select(is_later, row_pitch_ * rows(sizes_[1]), slice_pitch_);
    const auto skip_level = [&](const value& level, const value& element) { return element + texels_in(level); };
    builder& b = image_.builder();
    return b.choose(
        is_later, [&] { return b.accumulate(*index_, level_limit - 1, first, skip_level); }, first);
  }

  // How far `texels` along one coordinate move the element.
  value distance(unsigned coordinate, const value& texels) const {
    if (coordinate == axes()) return texels * image_.read(image_field::slice_pitch);
    if (coordinate == 2) return texels * slice_pitch_;
    const value within = texels & block_mask_;
    if (coordinate == 0) return ((texels ^ within) << block_shift_) | within;
    const value whole = (texels >> block_shift_) * row_pitch_;
    return whole + (within << block_shift_);
  }

  value sample_distance(const value& sample) const { return sample * (row_pitch_ * sizes_[1]); }

 private:
  value word(std::uint32_t bits) const { return image_.builder().constant(u32, bits); }

  bool may_be_compressed() const {
    return image_.is_plain() && !image_.shape().multisampled && image_.shape().dimension != image_dimension::buffer;
  }

  // An unbound image's sizes stay zero.
  value size_at(unsigned axis, const std::optional<value>& level) const {
    const value full = image_.read(image_field::width + axis);
    if (!level) return full;
    const value least = umin(full, 1);
    return umax(full >> *level, least);
  }

  value first_element() const {
    const value layer = image_.read(image_field::first_layer);
    const value element = image_.read(image_field::first_element);
    return layer.literal() == 0U ? element : element + distance(axes(), layer);
  }

  value least_row_pitch(const value& width) const {
    return row_pitch_for(width, (word(1) << image_.read(image_field::row_alignment_shift)) - 1, block_shift_);
  }

  value rows(const value& height) const { return rows_for(height, block_mask_, block_shift_); }

  value texels_in(const value& level) const {
    value texels = least_row_pitch(size_at(0, level));
    if (axes() > 1) texels = texels * rows(size_at(1, level));
    return axes() > 2 ? texels * size_at(2, level) : texels;
  }

  const bound_image& image_;
  std::optional<value> index_;
  std::array<value, 3> sizes_{};
  value block_shift_{};
  value block_mask_{};
  value row_pitch_{};
  value slice_pitch_{};
};

// A level that the shader names, and the one to compute with in place of one that does not exist.
struct checked_level {
  value exists;
  std::optional<value> safe{};
};

inline checked_level check_level(const bound_image& image, const std::optional<value>& level) {
  if (!level || level->literal() == 0U) return {image.builder().constant(boolean, 1)};
  const value named = image.builder().frozen(*level);
  if (!image.may_have_levels()) return {equal(named, 0)};
  const value exists = named < image.read(image_field::levels);
  return {exists, select(exists, named, 0)};
}

struct texel_address {
  value element;
  value inside;
};

// A negative coordinate is a huge unsigned one, so one comparison checks both ends.
inline texel_address address_texel(const bound_image& image, const image_place<value>& place,
                                   const std::optional<value>& level_index) {
  const checked_level named = check_level(image, level_index);
  image_level level(image, named.safe);
  texel_address at{level.origin(), named.exists};
  for (unsigned i = 0; i < level.axes() + (place.shape.has_layers() ? 1 : 0); ++i) {
    value texel = image.builder().frozen(sresize(lane(place.coordinates, i), u32));
    if (place.offset && i < level.axes()) texel = texel + lane(*place.offset, i);
    at.element = at.element + level.distance(i, texel);
    at.inside = at.inside & (texel < level.size(i));
  }
  if (place.sample && place.shape.multisampled) {
    const value sample = image.builder().frozen(*place.sample);
    at.element = at.element + level.sample_distance(sample);
    at.inside = at.inside & (sample < image.read(image_field::samples));
  }
  return at;
}

}  // namespace shlower::detail
