// An image's descriptor as the shader sees it, and where a texel lies in its buffer.
#pragma once

#include <array>

#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/image.hpp"
#include "shlower/passes/array_index.hpp"

namespace shlower::detail {

template <class V>
V field_of(const V& word, bit_field field) {
  const V shifted = word >> field.shift;
  return field.shift + field.bits == 32 ? shifted : shifted & low_bits(field.bits);
}

// Coordinates are numbered as in the op: the axes, then the layer.
template <class Builder>
class bound_image {
  using V = typename Builder::value;

 public:
  bound_image(Builder& b, const image_preset& preset, const resource<V>& image, image_shape shape)
      : b_(b), preset_(preset), image_(b, image), shape_(shape) {}

  Builder& builder() const { return b_; }
  image_shape shape() const { return shape_; }
  unsigned coordinates() const { return shape_.axes() + (shape_.arrayed ? 1 : 0); }

  V read(bit_field field) const { return field_of(image_.or_zero(word(field)), field); }
  V buffer() const { return b_.emit(read_texel_buffer<V>{image_.safe()}); }
  V is_bound() const { return is_nonzero(read(preset_.width)); }

  bool is_guarded() const { return Builder::can_branch && !preset_.hardware_checks(); }

  V size(unsigned coordinate) const {
    if (coordinate == 0) return read(preset_.width);
    return read(is_row(coordinate) ? preset_.height : preset_.depth);
  }

  // The element of texel (0, 0, 0).
  V origin() const {
    const V first_layer = read(preset_.first_layer);
    return first_layer * pitch(preset_.slice_pitch);
  }

  // How far `texels` along one coordinate move the element.
  V distance(unsigned coordinate, const V& texels) const {
    if (coordinate == 0) return texels;
    return texels * pitch(is_row(coordinate) ? preset_.row_pitch : preset_.slice_pitch);
  }

 private:
  bool is_row(unsigned coordinate) const { return coordinate == 1 && shape_.axes() > 1; }

  V word(bit_field field) const { return b_.emit(read_image_word<V>{image_.safe(), field.word}); }

  // An unbound image has only coordinates of zero, so its pitches need not be zeroed.
  V pitch(bit_field field) const { return field_of(word(field), field); }

  Builder& b_;
  const image_preset& preset_;
  checked_resource<V> image_;
  image_shape shape_;
};

template <class V>
struct texel_address {
  V element;
  V inside;
};

// A negative coordinate is a huge unsigned one, so one comparison checks both ends.
template <class Builder, class V>
texel_address<V> address_texel(const bound_image<Builder>& image, const image_place<V>& place,
                               const std::optional<V>& level) {
  texel_address<V> at{image.origin(), level ? equal(*level, 0) : image.builder().constant(boolean, 1)};
  for (unsigned i = 0; i < image.coordinates(); ++i) {
    V texel = sresize(lane(place.coordinates, i), u32);
    if (place.offset && i < place.shape.axes()) texel = texel + lane(*place.offset, i);
    at.element = at.element + image.distance(i, texel);
    at.inside = at.inside & (texel < image.size(i));
  }
  return at;
}

}  // namespace shlower::detail
