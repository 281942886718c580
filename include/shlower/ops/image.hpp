// Accesses to images.
#pragma once

#include <array>

#include "shlower/data/image_layout.hpp"
#include "shlower/data/sampler_state.hpp"
#include "shlower/ops/access.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

enum class image_dimension : std::uint8_t { d1, d2, d3, rectangle, cube, buffer };

struct image_shape {
  image_dimension dimension = image_dimension::d2;
  bool arrayed = false;
  bool multisampled = false;

  // The coordinates before the layer.
  constexpr unsigned axes() const {
    if (dimension == image_dimension::d1 || dimension == image_dimension::buffer) return 1;
    return dimension == image_dimension::d3 || dimension == image_dimension::cube ? 3 : 2;
  }

  constexpr bool is_cube() const { return dimension == image_dimension::cube; }
  constexpr bool has_layers() const { return arrayed || is_cube(); }
  // Those of one layer or face.
  constexpr unsigned texel_axes() const { return is_cube() ? 2 : axes(); }
};

// A place in an image: the axes, then the layer or the projective divisor. Spare lanes are ignored.
// Where a cube is not sampled, its third coordinate is six times the layer plus the face.
template <class V>
struct image_place {
  resource<V> image;
  image_shape shape;
  V coordinates;
  type coordinate_type;
  std::optional<V> offset{};  // in texels: one signed 32-bit lane for each axis
  std::optional<V> sample{};  // of a multisampled image
  const known_image* known = nullptr;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<image_place>(to, image, shape, field::input(coordinates, coordinate_type), coordinate_type,
                               field::input(offset, i32.with_lanes(shape.axes())), field::input(sample, u32), known);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_image>(to, place, type, field::input(level, u32), is_fetch, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_image>(to, place, field::data(data, type), type, field::input(level, u32), access);
  }
};

template <class V>
struct atomic_image {
  static constexpr std::string_view name = "atomic_image";
  using result = V;

  image_place<V> place;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_image>(to, place, field::part(update, type), type, access);
  }
};

// How a sample's level of detail comes about; with nothing set, it is 0. All are 32-bit floats.
template <class V>
struct level_operands {
  bool is_implicit = false;  // from the derivatives of the coordinates
  std::optional<V> level{};
  std::optional<V> bias{};
  std::optional<V> minimum{};
  std::optional<V> gradient_x{};  // one lane for each axis
  std::optional<V> gradient_y{};
  std::uint8_t spare_lanes = 0;  // of the gradients

  SHLOWER_INLINE auto convert(auto& to, unsigned axes) const {
    const type gradient = f32.with_lanes(axes + spare_lanes);
    return remake<level_operands>(to, is_implicit, field::input(level, f32), field::input(bias, f32),
                                  field::input(minimum, f32), field::input(gradient_x, gradient),
                                  field::input(gradient_y, gradient), spare_lanes);
  }
};

enum class sample_kind : std::uint8_t {
  filter,
  gather,       // one channel of the four texels around the place, in the first level
  query_level,  // two floats: the level that would be read, and the level of detail before its clamps
};

// Each lane of a gather is then the first texel of a footprint of its own.
using gather_offsets = std::array<std::array<std::int32_t, 2>, 4>;

template <class V>
struct sample_image {
  static constexpr std::string_view name = "sample_image";
  using result = V;

  image_place<V> place;
  resource<V> sampler;
  shlower::type type;
  bool projective = false;
  memory_access access{};
  level_operands<V> detail{};
  std::optional<V> reference{};  // a 32-bit float to compare each texel with
  sample_kind kind = sample_kind::filter;
  std::uint8_t channel = 0;  // of a gather
  std::optional<gather_offsets> offsets{};
  const known_sampler* known = nullptr;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<sample_image>(to, place, sampler, type, projective, access, field::part(detail, place.shape.axes()),
                                field::input(reference, f32), kind, channel, offsets, known);
  }
};

enum class image_property : std::uint8_t { size, levels, samples };

template <class V>
struct query_image {
  static constexpr std::string_view name = "query_image";
  using result = V;

  resource<V> image;
  image_shape shape;
  image_property property;
  shlower::type type;
  std::optional<V> level{};  // of a size
  const known_image* known = nullptr;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<query_image>(to, image, shape, property, type, field::input(level, u32), known);
  }
};

// Whether a sparse access found its texels. The access itself is reported as the ordinary one.
template <class V>
struct texels_resident {
  static constexpr std::string_view name = "texels_resident";
  static constexpr shlower::type type = boolean;
  using result = V;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<texels_resident>(to); }
};

// How a value changes from this fragment to the next, as `dFdx` or `dFdy` gives it.
template <class V>
struct derivative {
  static constexpr std::string_view name = "derivative";
  using result = V;

  V operand;
  shlower::type type;
  bool is_vertical = false;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<derivative>(to, field::input(operand, type), type, is_vertical);
  }
};

}  // namespace shlower
