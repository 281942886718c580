// The texels around one place in one level, and what a filter or a gather makes of them.
#pragma once

#include <optional>

#include "shlower/passes/images/addressing.hpp"
#include "shlower/passes/images/channels.hpp"
#include "shlower/passes/images/mip_selection.hpp"
#include "shlower/passes/images/wrapping.hpp"

namespace shlower::detail {

// Joins texels by the sampler's reduction mode.
class reducer {
 public:
  explicit reducer(const bound_sampler& sampler) : sampler_(sampler) {}

  // `average` is the weighted average of the two.
  value join(const value& a, const value& b, function_ref<value()> average) const {
    return either(is(reduction::weighted_average), average, [&] {
      return either(
          is(reduction::minimum), [&] { return fmin(a, b); }, [&] { return fmax(a, b); });
    });
  }

  // For a sum that starts with `texel` where `is_first`.
  value add(const value& total, const value& texel, const value& weight, const value& is_first) const {
    const value extreme = replaced(total, and_then(!is(reduction::weighted_average), is_first), texel);
    return join(extreme, texel, [&] { return ffma(texel, fresize(weight, texel.type()), total); });
  }

 private:
  value is(reduction mode) const { return sampler_.is(sampler_field::reduce, mode); }

  const bound_sampler& sampler_;
};

// All that is the same for each footprint of one sample.
struct texel_source {
  const bound_image& image;
  const bound_sampler& sampler;
  const sample_operands& in;
  type texel;
  memory_access access;
  std::optional<value> border{};
  std::optional<value> reference{};
  std::optional<value> layer{};  // a cube's first

  // A compared texel is a scalar.
  value read(const value& element, const value& is_border) const {
    value found = image.access(load_texel<value>{{}, element, texel, access});
    if (reference) found = fresize(lane(found, 0), f32);
    if (border) found = select(is_border, *border, found);
    return reference ? compared(sampler.read(sampler_field::compare), *reference, found, texel.scalar()) : found;
  }
};

class footprint {
 public:
  // `origin` is the level's.
  footprint(const texel_source& source, const image_level& level, const value& origin, const triple& position)
      : b_(source.image.builder()),
        source_(source),
        level_(level),
        level_origin_(origin),
        origin_(origin),
        coordinates_(position),
        is_seamless_(b_.constant(boolean, 0)) {
    if (source.image.shape().is_cube()) {
      face_.emplace(position);
      std::ranges::copy(face_->coordinates(position), coordinates_.begin());
      is_seamless_ = !source.sampler.is_set(sampler_field::separate_faces);
      origin_ = face_origin(face_->number());
    } else if (source.layer) {
      origin_ = origin + level.distance(level.axes(), *source.layer);
    }
  }

  value nearest() const {
    value element = origin_;
    value is_border = b_.constant(boolean, 0);
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      const wrapped_texel texel = along(axis).nearest(coordinates_[axis]);
      element = element + level_.distance(axis, texel.index);
      is_border = is_border | texel.is_border;
    }
    return source_.read(element, is_border);
  }

  value linear() const {
    std::array<neighbours, 3> around{};
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      around[axis] =
          crosses_edges() ? along(axis).unclamped(coordinates_[axis], false) : along(axis).linear(coordinates_[axis]);
    }
    std::array<value, 8> texels = read(around);
    const reducer reduce(source_.sampler);
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      const value high_weight = fresize(around[axis].weight, source_.texel);
      const value low_weight = 1.0 - high_weight;
      for (std::size_t i = 0; i < std::size_t{1} << (level_.axes() - 1 - axis); ++i) {
        const value low = texels[2 * i];
        const value high = texels[2 * i + 1];
        texels[i] = reduce.join(low, high, [&] { return ffma(high, high_weight, low * low_weight); });
      }
    }
    return texels[0];
  }

  // With x changing fastest.
  std::array<value, 8> gathered(unsigned count) const {
    return read({along(0).unclamped(coordinates_[0], true), along(1).unclamped(coordinates_[1], true)}, count);
  }

 private:
  bool crosses_edges() const { return is_seamless_.literal() != 0U; }

  wrapped_axis along(unsigned axis) const {
    const value mode = either(is_seamless_, b_.constant(u32, static_cast<unsigned>(wrap::clamp_to_edge)),
                              [&] { return source_.sampler.read(sampler_field::wrap_u + axis); });
    return {mode, level_.size(axis), is_unnormalized(source_.image, source_.sampler), source_.in.offset[axis]};
  }

  // The clamp is for a view whose layers are no whole cubes.
  value face_origin(const value& face) const {
    const value last = usub_sat(level_.size(2), 1);
    return level_origin_ + level_.distance(2, umin(source_.layer ? *source_.layer + face : face, last));
  }

  std::array<value, 8> read(const std::array<neighbours, 3>& around, unsigned count = 8) const {
    std::array<value, 8> elements{origin_};
    std::array<value, 8> are_border{b_.constant(boolean, 0)};
    unsigned known = 1;
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      for (unsigned side = count > 1 ? 2 : 1; side-- != 0;) {
        const wrapped_texel& texel = around[axis].texels[side];
        const value distance = level_.distance(axis, texel.index);
        for (unsigned i = 0; i < known; ++i) {
          elements[side * known + i] = elements[i] + distance;
          are_border[side * known + i] = are_border[i] | texel.is_border;
        }
      }
      if (count > 1) known *= 2;
    }
    std::array<value, 4> are_corner{};
    std::array<value, 8> texels{};
    for (unsigned i = 0; i < known; ++i) {
      if (crosses_edges()) are_corner[i] = cross_edge(around[0].texels[i % 2], around[1].texels[i / 2], elements[i]);
      texels[i] = source_.read(elements[i], are_border[i]);
    }
    if (crosses_edges() && known == 4 && source_.texel.is_float()) fill_corner(texels, are_corner);
    return texels;
  }

  // Moves the element to the next face if need be. Returns whether it is past a corner.
  value cross_edge(const wrapped_texel& x, const wrapped_texel& y, value& element) const {
    const auto is_past = [&](const wrapped_texel& texel) {
      return is_seamless_ & !equal(u2f(texel.index), texel.unwrapped);
    };
    const value past_x = is_past(x);
    const value past_y = is_past(y);
    const auto on_next_face = [&] {
      const value last = u2f(usub_sat(level_.size(0), 1));
      const cube_texel next = over_the_edge(*face_, {x.unwrapped, y.unwrapped}, last);
      value moved = face_origin(next.face);
      for (unsigned axis = 0; axis < 2; ++axis)
        moved = moved + level_.distance(axis, clamped_index(next.at[axis], level_.size(axis)));
      return moved;
    };
    element = b_.choose(past_x | past_y, on_next_face, element);
    return past_x & past_y;
  }

  // Three faces meet at a corner. The fourth texel is the average of theirs.
  static void fill_corner(std::array<value, 8>& texels, const std::array<value, 4>& are_corner) {
    value sum = select(are_corner[0], like(texels[0], 0), texels[0]);
    for (std::size_t i = 1; i < 4; ++i) sum = select(are_corner[i], sum, sum + texels[i]);
    const value average = sum * (1.0 / 3);
    for (std::size_t i = 0; i < 4; ++i) texels[i] = select(are_corner[i], average, texels[i]);
  }

  builder& b_;
  const texel_source& source_;
  const image_level& level_;
  value level_origin_;
  value origin_;
  triple coordinates_;
  value is_seamless_;
  std::optional<cube_face> face_;
};

}  // namespace shlower::detail
