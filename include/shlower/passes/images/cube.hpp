// From a direction to a face of a cube, and from one face over its edge to the next.
#pragma once

#include "shlower/pass/math.hpp"

namespace shlower::detail {

using triple = std::array<value, 3>;

class cube_face {
 public:
  // In a tie, z comes before y and y before x.
  explicit cube_face(const triple& direction) {
    const triple size{fabs(direction[0]), fabs(direction[1]), fabs(direction[2])};
    const value is_not_z = size[2] < fmax(size[0], size[1]);
    is_z_ = !is_not_z;
    is_y_ = is_not_z & !(size[1] < size[0]);
    is_negative_ = major(direction) < 0;
    sign_ = select(is_negative_, like(size[0], -1), 1);
  }

  // In Vulkan's order: +x, -x, +y, -y, +z, -z.
  value number() const {
    const value zero = sign_.builder().constant(u32, 0);
    const value axis = major({zero, zero + 2, zero + 4});
    return axis | select(is_negative_, zero + 1, 0);
  }

  // A vector's parts along the face's s and t, and out of the cube.
  triple project(const triple& vector) const {
    const auto& [x, y, z] = vector;
    const value signed_z = z * sign_;
    const value s = major({-0.0 - signed_z, x, x * sign_});
    const value t = select(is_y_, signed_z, -0.0 - y);
    return {s, t, major(vector) * sign_};
  }

  triple unproject(const triple& parts) const {
    const auto& [s, t, out] = parts;
    const value signed_s = s * sign_;
    const value signed_out = out * sign_;
    const value x = major({signed_out, s, signed_s});
    const value y = select(is_y_, signed_out, -0.0 - t);
    return {x, y, major({-0.0 - signed_s, t * sign_, signed_out})};
  }

  // From 0 to 1 across the face.
  std::array<value, 2> coordinates(const triple& direction) const {
    const triple parts = project(direction);
    const value half = like(sign_, 0.5);
    return {ffma(parts[0] / parts[2], half, half), ffma(parts[1] / parts[2], half, half)};
  }

  // How the coordinates change with the direction: the quotient rule.
  std::array<value, 2> gradient(const triple& direction, const triple& change) const {
    const triple parts = project(direction);
    const triple changes = project(change);
    const auto along = [&](unsigned axis) {
      return (changes[axis] - parts[axis] / parts[2] * changes[2]) / parts[2] * 0.5;
    };
    return {along(0), along(1)};
  }

 private:
  value major(const triple& by_axis) const { return select(is_z_, by_axis[2], select(is_y_, by_axis[1], by_axis[0])); }

  value is_z_;
  value is_y_;
  value is_negative_;
  value sign_;
};

struct cube_texel {
  value face;
  std::array<value, 2> at;  // floats, to be clamped and rounded down
};

// The texel that stands in for one just past the edge of `face`. Measured in half texels from the cube's
// centre, that texel is one further out than the face itself, and so points at the neighbour.
inline cube_texel over_the_edge(const cube_face& face, const std::array<value, 2>& texel, const value& last) {
  const triple direction = face.unproject({texel[0] * 2 - last, texel[1] * 2 - last, last + 1});
  const cube_face next(direction);
  const triple parts = next.project(direction);
  return {next.number(), {(parts[0] + last) * 0.5, (parts[1] + last) * 0.5}};
}

}  // namespace shlower::detail
