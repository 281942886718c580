// From a sample's operands to its level of detail, and from that to levels, a filter and taps.
#pragma once

#include <bit>
#include <optional>

#include "shlower/pass/expand/transcendental.hpp"
#include "shlower/passes/images/bound_descriptor.hpp"
#include "shlower/passes/images/cube.hpp"
#include "shlower/passes/images/float_index.hpp"

namespace shlower::detail {

using optional_triple = std::array<std::optional<value>, 3>;

inline triple present(const optional_triple& some) {
  return {some[0].value_or(value()), some[1].value_or(value()), some[2].value_or(value())};
}

// A sample's operands as 32-bit floats, after projection. Those that cannot matter are left out.
struct sample_operands {
  optional_triple position{};
  optional_triple offset{};
  std::optional<value> layer{};
  std::optional<value> reference{};
  std::optional<value> level{};
  std::optional<value> bias{};
  std::optional<value> minimum{};
  std::array<optional_triple, 2> gradients{};

  void pass_to(routine_operands<value>& operands) {
    operands.add(position);
    operands.add(offset);
    for (std::optional<value>* each : {&layer, &reference, &level, &bias, &minimum}) operands.add(*each);
    operands.add(gradients);
  }
};

// What can depend on the level of detail, given what is known.
struct level_needs {
  bool level = false;
  bool filter = false;
  bool taps = false;

  constexpr bool any() const { return level || filter || taps; }
};

inline level_needs needs_of(const bound_image& image, const bound_sampler& sampler, const sample_image<value>& op) {
  if (op.kind != sample_kind::filter)
    return {op.kind == sample_kind::query_level, false,
            op.kind == sample_kind::query_level && !sampler.known().is(sampler_field::max_anisotropy, 0)};
  const bool may_minify = !sampler.known().is_known(sampler_field::max_lod) ||
                          std::bit_cast<float>(sampler.known().bits(sampler_field::max_lod)) > 0;
  // Integer texels cannot be blended, whatever the sampler says.
  const bool blends = op.type.is_float();
  return {may_minify && image.may_have_levels(), may_minify && blends && !sampler.has_one_filter(),
          blends && (op.detail.is_implicit || op.detail.gradient_x) &&
              !sampler.known().is(sampler_field::max_anisotropy, 0)};
}

inline value is_unnormalized(const bound_image& image, const bound_sampler& sampler) {
  const image_shape shape = image.shape();
  if (shape.is_cube() || shape.dimension == image_dimension::rectangle)
    return image.builder().constant(boolean, shape.is_cube() ? 0 : 1);
  return sampler.is_set(sampler_field::unnormalized);
}

class mip_selection {
 public:
  struct taps {
    value count;
    triple span;  // from the footprint's one end to the other
  };

  mip_selection(const bound_image& image, const bound_sampler& sampler, const sample_operands& in, level_needs needs)
      : image_(image), sampler_(sampler), in_(in), needs_(needs) {
    std::optional<value> base = in.level;
    if (in.gradients[0][0]) base = from_gradients();
    if (!needs.level && !needs.filter) return;

    value bias = sampler.real(sampler_field::lod_bias);
    if (in.bias) bias = fclamp(nan_to_zero(*in.bias) + bias, -lod_bias_limit, lod_bias_limit);
    unclamped_ = base.value_or(bias);
    if (in.level) unclamped_ = nan_to_zero(unclamped_);
    if (base && (in.bias || !sampler.known().is(sampler_field::lod_bias, 0))) unclamped_ = unclamped_ + bias;
    value least = sampler.real(sampler_field::min_lod);
    if (in.minimum) least = fmax(least, nan_to_zero(*in.minimum));
    detail_ = fclamp(unclamped_, least, sampler.real(sampler_field::max_lod));
  }

  const value& unclamped() const { return unclamped_; }
  const std::optional<taps>& anisotropy() const { return taps_; }

  value is_linear() const {
    const value when_magnified = sampler_.is_set(sampler_field::magnify);
    if (!needs_.filter) return when_magnified;
    return replaced(when_magnified, detail_ > 0, [&] { return sampler_.is_set(sampler_field::minify); });
  }

  value last_level() const { return usub_sat(image_.read(image_field::levels), 1); }

  // A float. Only where the mip filter is linear can it have a fraction.
  value level(const value& blends_levels, const value& last) const {
    const value exact = fclamp(detail_, 0, u2f(last));
    return either(blends_levels, exact, [&] { return ceil(exact + 0.5) - 1; });
  }

 private:
  // The square of the distance, in texels, that one pixel covers. It is kept finite and above zero.
  value squared_length(const triple& gradient) const {
    const image_shape shape = image_.shape();
    triple across = gradient;
    if (face_) std::ranges::copy(face_->gradient(present(in_.position), gradient), across.begin());
    const value unnormalized = is_unnormalized(image_, sampler_);
    std::optional<value> sum;
    for (unsigned axis = 0; axis < shape.texel_axes(); ++axis) {
      const auto size = [&] { return u2f(image_.read(image_field::width + axis)); };
      const value texels = across[axis] * either(unnormalized, like(across[0], 1), size);
      sum = sum ? ffma(texels, texels, *sum) : texels * texels;
    }
    return fclamp(sum.value_or(value()), 0x1p-100, 0x1p100);
  }

  std::optional<value> from_gradients() {
    if (image_.shape().is_cube()) face_.emplace(present(in_.position));
    const std::array gradients{present(in_.gradients[0]), present(in_.gradients[1])};
    const value along_x = squared_length(gradients[0]);
    const value along_y = squared_length(gradients[1]);
    if (!needs_.taps) return flog2(fmax(along_x, along_y)) * 0.5;

    const value longer = fsqrt(fmax(along_x, along_y));
    const value most =
        ffma(u2f(sampler_.read(sampler_field::max_anisotropy)), like(longer, 1.0 / anisotropy_steps), like(longer, 1));
    const value ratio = fclamp(longer / fsqrt(fmin(along_x, along_y)), 1, most);
    // Rounding must not make a round footprint take two taps.
    const value more = index_up_to(ceil(ratio - (1 + 0x1p-12)), anisotropy_limit - 1);
    taps& made = taps_.emplace(taps{more + 1, {}});
    const value has_several = made.count > 1;
    const value follows_x = along_y < along_x;
    for (unsigned axis = 0; axis < image_.shape().axes(); ++axis)
      made.span[axis] = select(has_several, select(follows_x, gradients[0][axis], gradients[1][axis]), 0);
    return needs_.level || needs_.filter ? std::optional(flog2(longer / ratio)) : std::nullopt;
  }

  const bound_image& image_;
  const bound_sampler& sampler_;
  const sample_operands& in_;
  level_needs needs_;
  std::optional<cube_face> face_;
  std::optional<taps> taps_;
  value unclamped_{};
  value detail_{};
};

}  // namespace shlower::detail
