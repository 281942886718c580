// What the conformance kit's shaders must compute. It shares no code with the passes.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shlower/testing/program.hpp"

namespace shlower::testing::detail {

inline std::uint32_t modelled_offset(const access& what, const operands& in) {
  const auto index = [&](std::size_t level) -> std::uint32_t {
    if (level >= what.path.size()) return 0;
    return what.path[level].is_dynamic ? in.indices[what.path[level].number] : what.path[level].number;
  };
  if (what.kind == resource_kind::uniform) return 16 * index(0) + 4 * index(1);
  constexpr std::array<std::uint32_t, 4> item_offsets{0, 16, 24, 28};
  return index(0) == 0 ? 0 : 16 + 32 * index(1) + item_offsets[index(2)] + 4 * index(3);
}

inline std::uint32_t modelled_atomic(atomic_op op, std::uint32_t old, const words4& data) {
  if (op == atomic_op::add) return old + data[0];
  if (op == atomic_op::umax) return std::max(old, data[0]);
  if (op == atomic_op::smin) return static_cast<std::int32_t>(old) < static_cast<std::int32_t>(data[0]) ? old : data[0];
  return old == data[1] ? data[0] : old;
}

inline void model_buffer(const access& what, const operands& in, state& io, words4& out) {
  bytes& read_only = what.kind == resource_kind::ubo ? io.constants : io.tints;
  bytes& memory = what.kind == resource_kind::ssbo ? io.storage : read_only;
  if (what.action == action::length) {
    out[0] = memory.size() < 16 ? 0 : static_cast<std::uint32_t>(memory.size() - 16) / 32;
    return;
  }
  const std::uint32_t offset = modelled_offset(what, in);
  if (std::uint64_t{offset} + what.type.bytes() > memory.size()) return;
  if (what.action != action::store) std::memcpy(out.data(), &memory[offset], what.type.bytes());
  const words4 stored = what.action == action::atomic ? words4{modelled_atomic(what.atomic, out[0], in.data)} : in.data;
  if (what.action != action::load) std::memcpy(&memory[offset], stored.data(), what.type.bytes());
}

// The x, y and z of an image's coordinates.
template <class T>
std::array<T, 3> modelled_axes(image_shape shape, const words4& coordinates) {
  std::array<T, 3> at{};
  for (unsigned i = 0; i < shape.axes(); ++i) at[i] = std::bit_cast<T>(coordinates[i]);
  if (shape.arrayed) at[2] = std::bit_cast<T>(coordinates[shape.axes()]);
  return at;
}

inline words4 modelled_sample(image_shape shape, const operands& in, const state& io) {
  const std::array<float, 3> at = modelled_axes<float>(shape, in.indices);
  const std::array<std::uint32_t, 3> size{io.picture.width, io.picture.height, io.picture.depth};
  std::array<double, 4> sum{};
  for (unsigned corner = 0; corner < 8; ++corner) {
    double weight = 1;
    std::size_t element = 0;
    for (unsigned axis = 3; axis-- > 0;) {
      const double given = std::isnan(at[axis]) ? 0 : std::clamp<double>(at[axis], -1e6, 1e6);
      double position = axis < shape.axes() ? std::floor(given * size[axis]) : std::nearbyint(given);
      if (axis < shape.axes() && io.filter == filter::linear) position = given * size[axis] - 0.5;
      const unsigned step = corner >> axis & 1;
      weight *= step != 0 ? position - std::floor(position) : 1 - (position - std::floor(position));
      element = element * size[axis] +
                static_cast<std::size_t>(std::clamp(std::floor(position) + step, 0.0, size[axis] - 1.0));
    }
    for (std::size_t i = 0; i < 4; ++i) sum[i] += weight * std::bit_cast<float>(io.picture.texels[element][i]);
  }
  words4 out{};
  std::ranges::transform(sum, out.begin(),
                         [](double channel) { return std::bit_cast<std::uint32_t>(static_cast<float>(channel)); });
  return out;
}

inline void model_image(const access& what, image_shape shape, const operands& in, state& io, words4& out) {
  if (what.action == action::sample_image) {
    out = modelled_sample(shape, in, io);
    return;
  }
  const auto [x, y, z] = modelled_axes<std::uint32_t>(shape, in.indices);
  if (x >= io.picture.width || y >= io.picture.height || z >= io.picture.depth) return;
  texel& found = io.picture.texels[(z * io.picture.height + y) * io.picture.width + x];
  if (what.action == action::store_image) {
    found = in.data;
  } else {
    out = found;
  }
}

inline state model(const program& shader, state io) {
  for (std::size_t k = 0; k < shader.accesses.size(); ++k) {
    const access& what = shader.accesses[k];
    if (what.kind == resource_kind::image) {
      model_image(what, shader.shape, io.inputs[k], io, io.outputs[k]);
    } else {
      model_buffer(what, io.inputs[k], io, io.outputs[k]);
    }
  }
  return io;
}

}  // namespace shlower::testing::detail
