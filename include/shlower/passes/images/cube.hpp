// From a direction to a face of a cube, and from one face over its edge to the next.
#pragma once

#include <array>

#include "shlower/core/math.hpp"

namespace shlower::detail {

template <class V>
using triple = std::array<V, 3>;

template <class V>
class cube_face {
 public:
  // In a tie, z comes before y and y before x.
  explicit cube_face(const triple<V>& direction) {
    const triple<V> size{fabs(direction[0]), fabs(direction[1]), fabs(direction[2])};
    const V is_not_z = size[2] < fmax(size[0], size[1]);
    is_z_ = !is_not_z;
    is_y_ = is_not_z & !(size[1] < size[0]);
    is_negative_ = major(direction) < 0;
    sign_ = select(is_negative_, like(size[0], -1), 1);
  }

  // In Vulkan's order: +x, -x, +y, -y, +z, -z.
  V number() const {
    const V zero = sign_.builder().constant(u32, 0);
    const V axis = major({zero, zero + 2, zero + 4});
    return axis | select(is_negative_, zero + 1, 0);
  }

  // A vector's parts along the face's s and t, and out of the cube.
  triple<V> project(const triple<V>& vector) const {
    const auto& [x, y, z] = vector;
    const V signed_z = z * sign_;
    const V s = major({-0.0 - signed_z, x, x * sign_});
    const V t = select(is_y_, signed_z, -0.0 - y);
    return {s, t, major(vector) * sign_};
  }

  triple<V> unproject(const triple<V>& parts) const {
    const auto& [s, t, out] = parts;
    const V signed_s = s * sign_;
    const V signed_out = out * sign_;
    const V x = major({signed_out, s, signed_s});
    const V y = select(is_y_, signed_out, -0.0 - t);
    return {x, y, major({-0.0 - signed_s, t * sign_, signed_out})};
  }

  // From 0 to 1 across the face.
  std::array<V, 2> coordinates(const triple<V>& direction) const {
    const triple<V> parts = project(direction);
    const V half = like(sign_, 0.5);
    return {ffma(parts[0] / parts[2], half, half), ffma(parts[1] / parts[2], half, half)};
  }

  // How the coordinates change with the direction: the quotient rule.
  std::array<V, 2> gradient(const triple<V>& direction, const triple<V>& change) const {
    const triple<V> parts = project(direction);
    const triple<V> changes = project(change);
    const auto along = [&](unsigned axis) {
      return (changes[axis] - parts[axis] / parts[2] * changes[2]) / parts[2] * 0.5;
    };
    return {along(0), along(1)};
  }

 private:
  V major(const triple<V>& by_axis) const { return select(is_z_, by_axis[2], select(is_y_, by_axis[1], by_axis[0])); }

  V is_z_;
  V is_y_;
  V is_negative_;
  V sign_;
};

template <class V>
struct cube_texel {
  V face;
  std::array<V, 2> at;  // floats, to be clamped and rounded down
};

// The texel that stands in for one just past the edge of `face`. Measured in half texels from the cube's
// centre, that texel is one further out than the face itself, and so points at the neighbour.
template <class V>
cube_texel<V> over_the_edge(const cube_face<V>& face, const std::array<V, 2>& texel, const V& last) {
  const triple<V> direction = face.unproject({texel[0] * 2 - last, texel[1] * 2 - last, last + 1});
  const cube_face<V> next(direction);
  const triple<V> parts = next.project(direction);
  return {next.number(), {(parts[0] + last) * 0.5, (parts[1] + last) * 0.5}};
}

}  // namespace shlower::detail
