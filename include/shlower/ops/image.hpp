// Accesses to images, and to the texel buffers that they become.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shlower/ops/access.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

enum class image_dimension : std::uint8_t { d1, d2, d3, rectangle, cube };

struct image_shape {
  image_dimension dimension = image_dimension::d2;
  bool arrayed = false;
  bool multisampled = false;

  // The coordinates before the layer.
  constexpr unsigned axes() const {
    if (dimension == image_dimension::d1) return 1;
    return dimension == image_dimension::d3 || dimension == image_dimension::cube ? 3 : 2;
  }
};

// A place in an image: the axes, then the layer or the projective divisor. Spare lanes are ignored.
template <class V>
struct image_place {
  resource<V> image;
  image_shape shape;
  V coordinates;
  type coordinate_type;
  std::optional<V> offset{};  // in texels: one signed 32-bit lane for each axis

  template <class To>
  image_place<target_t<To>> convert(To& to) const {
    return {image.convert(to), shape, to(coordinates, coordinate_type), coordinate_type,
            convert_optional(to, offset, i32.with_lanes(shape.axes()))};
  }
};

template <class V>
struct load_image {
  static constexpr std::string_view name = "load_image";
  using result = V;

  image_place<V> place;
  shlower::type type;
  std::optional<V> level{};
  bool is_fetch = false;  // from a sampled image, which nothing writes
  memory_access access{};

  template <class To>
  load_image<target_t<To>> convert(To& to) const {
    return {place.convert(to), type, convert_optional(to, level, u32), is_fetch, access};
  }
};

template <class V>
struct store_image {
  static constexpr std::string_view name = "store_image";
  using result = void;

  image_place<V> place;
  V data;
  shlower::type type;
  std::optional<V> level{};
  memory_access access{};

  template <class To>
  store_image<target_t<To>> convert(To& to) const {
    return {place.convert(to), to(data, type), type, convert_optional(to, level, u32), access};
  }
};

// It names no level: a descriptor holds one level and one filter, so every choice of level, bias or
// gradient gives the same texels.
template <class V>
struct sample_image {
  static constexpr std::string_view name = "sample_image";
  using result = V;

  image_place<V> place;
  resource<V> sampler;
  shlower::type type;
  bool projective = false;
  memory_access access{};

  template <class To>
  sample_image<target_t<To>> convert(To& to) const {
    return {place.convert(to), sampler.convert(to), type, projective, access};
  }
};

enum class image_property : std::uint8_t { size, levels };

template <class V>
struct query_image {
  static constexpr std::string_view name = "query_image";
  using result = V;

  resource<V> image;
  image_shape shape;
  image_property property;
  shlower::type type;

  template <class To>
  query_image<target_t<To>> convert(To& to) const {
    return {image.convert(to), shape, property, type};
  }
};

// `buffer` is the result of a `read_texel_buffer`.
template <class V>
struct load_texel {
  static constexpr std::string_view name = "load_texel";
  using result = V;

  V buffer;
  V element;
  shlower::type type;
  memory_access access{};
  bool is_inside = false;  // the op is reached only for an element of a bound image

  template <class To>
  load_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), type, access, is_inside};
  }
};

template <class V>
struct store_texel {
  static constexpr std::string_view name = "store_texel";
  using result = void;

  V buffer;
  V element;
  V data;
  shlower::type type;
  memory_access access{};
  bool is_inside = false;

  template <class To>
  store_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), to(data, type), type, access, is_inside};
  }
};

}  // namespace shlower
