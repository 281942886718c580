// One sample, gather or level query, from its operands to its result.
#pragma once

#include <optional>

#include "shlower/passes/images/filtering.hpp"

namespace shlower::detail {

class sampling {
 public:
  // Derivatives are taken here, before any branch.
  sampling(bound_image& image, bound_sampler& sampler, const sample_image<value>& op)
      : b_(image.builder()), image_(image), sampler_(sampler), op_(op), needs_(needs_of(image, sampler, op)) {
    read_place();
    if (needs_.any()) read_detail();
    if (op.kind != sample_kind::query_level) image.open();
  }

  // Whether texels that are all zeros give a result that is.
  bool keeps_zeros() const {
    return !image_.is_known_to_swizzle_one() && !op_.reference && !may_meet_border() &&
           op_.kind != sample_kind::query_level;
  }

  // `is_guarded` is whether an unbound image needs a check.
  value result(bool is_guarded, bool may_share) {
    if (!op_.offsets) return run(op_.type, is_guarded, may_share);
    return b_.vector(op_.type.lanes, [&](unsigned i) {
      for (unsigned axis = 0; axis < 2; ++axis) in_.offset[axis] = number(b_, f32, (*op_.offsets)[i % 4][axis]);
      return run(op_.type.scalar(), is_guarded, may_share);
    });
  }

  bool may_meet_border() const {
    if (op_.kind == sample_kind::query_level) return false;
    bool found = false;
    for (unsigned axis = 0; axis < shape().texel_axes(); ++axis)
      found |= sampler_.may_be(sampler_field::wrap_u + axis, wrap::clamp_to_border);
    return found && (!shape().is_cube() || sampler_.may_be(sampler_field::separate_faces, true));
  }

 private:
  image_shape shape() const { return op_.place.shape; }

  void read_place() {
    const image_place<value>& place = op_.place;
    const auto coordinate = [&](unsigned i) { return b_.frozen(fresize(lane(place.coordinates, i), f32)); };
    const std::optional<value> divisor = op_.projective ? std::optional(coordinate(shape().axes())) : std::nullopt;
    const auto projected = [&](const value& number) { return divisor ? number / *divisor : number; };
    for (unsigned axis = 0; axis < shape().axes(); ++axis) {
      in_.position[axis] = shape().is_cube() ? nan_to_zero(coordinate(axis)) : projected(coordinate(axis));
      if (place.offset && !shape().is_cube()) in_.offset[axis] = s2f(lane(*place.offset, axis));
    }
    if (shape().arrayed && op_.kind != sample_kind::query_level) in_.layer = coordinate(shape().axes());
    if (op_.reference) in_.reference = projected(*op_.reference);
  }

  void read_detail() {
    const level_operands<value>& given = op_.detail;
    if (given.level) in_.level = b_.frozen(*given.level);
    in_.bias = given.bias;
    in_.minimum = given.minimum;
    for (const bool is_vertical : {false, true}) {
      const std::optional<value>& gradient = is_vertical ? given.gradient_y : given.gradient_x;
      for (unsigned axis = 0; axis < shape().axes() && (gradient || given.is_implicit); ++axis) {
        in_.gradients[is_vertical ? 1 : 0][axis] =
            gradient ? b_.frozen(lane(*gradient, axis))
                     : b_.emit(derivative<value>{present(in_.position)[axis], f32, is_vertical});
      }
    }
  }

  // A short path stays where it is, so that what it computes from descriptors can be hoisted.
  bool is_long() const {
    return needs_.any() || shape().is_cube() || !sampler_.known().is_known(sampler_field::wrap_u) || op_.offsets;
  }

  value run(type of, bool is_guarded, bool may_share) {
    const auto computed = [&] { return compute(of); };
    const auto body = [&] {
      return is_guarded ? b_.choose(image_.is_bound(), computed, b_.constant(of, 0)) : computed();
    };
    if (!b_.can_call || !may_share || !is_long() || op_.kind == sample_kind::query_level) return body();

    routine_key key;
    routine_operands<value> operands;
    in_.pass_to(operands);
    image_.pass_to(key, operands);
    sampler_.pass_to(key, operands, may_meet_border());
    key.add(op_.access);
    key.add_bytes(shape().dimension, op_.kind, op_.channel, is_guarded);
    key.add_bytes(needs_.level, needs_.filter, needs_.taps, op_.offsets.has_value());
    return b_.routine(key, operands, of, body);
  }

  value compute(type of) const {
    if (op_.kind == sample_kind::query_level) return queried(of);
    const texel_source source = make_source(of.with_lanes(4));
    if (op_.kind == sample_kind::gather) return gathered(source, of);
    return swizzled(image_, filtered(source), of.lanes);
  }

  value blends_levels() const {
    return op_.type.is_float() ? sampler_.is_set(sampler_field::mip_filter) : b_.constant(boolean, 0);
  }

  value queried(type of) const {
    const mip_selection mips(image_, sampler_, in_, needs_);
    const value last = mips.last_level();
    return b_.vector(of.lanes, [&](unsigned i) {
      return fresize(i == 0 ? mips.level(blends_levels(), last) : mips.unclamped(), of);
    });
  }

  texel_source make_source(type texel) const {
    texel_source source{image_, sampler_, in_, texel, op_.access.with(qualifiers::readonly | qualifiers::reorderable)};
    if (may_meet_border()) source.border = border_texel(image_, sampler_, in_.reference ? f32 : texel);
    if (in_.reference) source.reference = clamped_reference(image_, *in_.reference);
    if (in_.layer) {
      const unsigned faces = shape().is_cube() ? 6 : 1;
      const value layers = image_.read(image_field::depth) / faces;
      source.layer = clamped_index(round_even(*in_.layer), layers) * faces;
    }
    return source;
  }

  value gathered(const texel_source& source, type of) const {
    image_level level(image_);
    const value origin = level.origin();
    const std::array<value, 8> texels =
        footprint(source, level, origin, present(in_.position)).gathered(op_.offsets ? 1 : 4);
    constexpr std::array<std::size_t, 4> counterclockwise{2, 3, 1, 0};
    return b_.vector(of.lanes, [&](unsigned i) {
      return swizzled_channel(image_, texels[op_.offsets ? 0 : counterclockwise[i % 4]],
                              in_.reference ? 0 : op_.channel);
    });
  }

  value nothing_yet() const { return b_.constant(op_.type.with_lanes(in_.reference ? 1 : 4), 0); }

  value filtered(const texel_source& source) const {
    const mip_selection mips(image_, sampler_, in_, needs_);
    const value is_linear = op_.type.is_float() ? mips.is_linear() : b_.constant(boolean, 0);
    const auto in_level = [&](const std::optional<value>& index) {
      return filtered_level(source, index, is_linear, mips.anisotropy());
    };
    if (!needs_.level) return in_level({});

    const value blends = blends_levels();
    const value last = mips.last_level();
    const value exact = mips.level(blends, last);
    const value first = index_up_to(exact, last);
    if (blends.literal() == 0U) return in_level(first);
    const value fraction = exact - floor(exact);
    const value count = select(fraction > 0, b_.constant(u32, 2), 1);
    return b_.accumulate(count, 2, nothing_yet(), [&](const value& step, const value& total) {
      const value is_first = equal(step, 0);
      const value texel = in_level(umin(first + step, last));
      const value weight = replaced(fraction, is_first, [&] { return 1.0 - fraction; });
      return reducer(sampler_).add(total, texel, weight, is_first);
    });
  }

  value filtered_level(const texel_source& source, const std::optional<value>& index, const value& is_linear,
                       const std::optional<mip_selection::taps>& taps) const {
    image_level level(image_, index);
    const value origin = level.origin();
    const auto at = [&](const triple& position) {
      const footprint texels(source, level, origin, position);
      return b_.choose(
          is_linear, [&] { return texels.linear(); }, [&] { return texels.nearest(); });
    };
    if (!taps) return at(present(in_.position));

    const value count = u2f(taps->count);
    const value weight = like(count, 1) / count;
    const value spacing = like(count, 1) / (count + 1);
    return b_.accumulate(taps->count, anisotropy_limit, nothing_yet(), [&](const value& tap, const value& total) {
      const value share = ffma(u2f(tap + 1), spacing, like(count, -0.5));
      triple position = present(in_.position);
      for (unsigned axis = 0; axis < shape().axes(); ++axis)
        position[axis] = ffma(taps->span[axis], share, position[axis]);
      const value texel = at(position);
      return reducer(sampler_).add(total, texel, weight, equal(tap, 0));
    });
  }

  builder& b_;
  bound_image& image_;
  bound_sampler& sampler_;
  const sample_image<value>& op_;
  level_needs needs_;
  sample_operands in_;
};

}  // namespace shlower::detail
