// The rules of `lower_images`.
#pragma once

#include "shlower/passes/images/sampling.hpp"
#include "shlower/passes/lower_images.hpp"

namespace shlower {

namespace detail {

inline value refuse_image(builder& b, const resource<value>& image, std::string_view reason, std::string_view remedy,
                          type of = u32) {
  return b.refuse({error_code::unsupported_image_op, reason, remedy, resource_name{resource_kind::image, image.id}},
                  of);
}

inline unsigned texel_coordinates(image_shape shape) { return shape.texel_axes() + (shape.has_layers() ? 1 : 0); }

inline bool accepts(const bound_image& image, const image_place<value>& place, type texel, unsigned coordinates) {
  builder& b = image.builder();
  const image_shape shape = place.shape;
  const bool is_texel = (texel.is_float() || texel.is_integer()) && texel.lanes <= 4;
  if (!is_texel || place.coordinate_type.lanes < coordinates || (shape.arrayed && shape.texel_axes() == 3) ||
      (shape.multisampled && shape.axes() != 2)) {
    b.refuse(invalid_access("the texel or the coordinates do not fit the image",
                            resource_name{resource_kind::image, place.image.id}));
  } else if ((shape.multisampled && !image.holds(image_field::samples)) ||
             (image.is_plain() && !image.holds(image_field::bytes))) {
    refuse_image(b, place.image, "the preset holds no multisampled image, and none in plain memory",
                 "use portable_images");
  } else {
    return true;
  }
  return false;
}

inline bool suits_shape(builder& b, const sample_image<value>& op) {
  const image_shape shape = op.place.shape;
  const bool is_sampled = !shape.multisampled && shape.dimension != image_dimension::buffer;
  const bool is_real = op.type.is_float() || (!op.reference && op.kind != sample_kind::query_level);
  const bool gathers = op.kind == sample_kind::gather;
  if (is_sampled && is_real && !(op.projective && shape.has_layers()) && op.channel < 4 &&
      (gathers ? shape.texel_axes() == 2 : !op.offsets) &&
      op.detail.gradient_x.has_value() == op.detail.gradient_y.has_value()) {
    return true;
  }
  b.refuse(invalid_access("an image of this shape or type cannot be sampled in this way",
                          resource_name{resource_kind::image, op.place.image.id}));
  return false;
}

// Out of range, an atomic gives zero.
template <class Op>
typename Op::result write_texel(bound_image image, const image_place<value>& place, const std::optional<value>& level,
                                Op op) {
  builder& b = image.builder();
  const auto nothing = [&] {
    if constexpr (yields_value<Op>) return b.constant(op.type, 0);
  };
  if (!accepts(image, place, op.type, texel_coordinates(place.shape))) return nothing();
  const texel_address at = address_texel(image, place, level);
  image.open();
  op.element = image.is_checked_by_hardware() ? select(at.inside, at.element, rejected_element) : at.element;
  if (image.is_checked_by_hardware()) return image.access(op);
  return b.branch(
      at.inside, [&] { return image.access(op); }, nothing);
}

inline value missing_texel(builder& b, const bound_image& image, type of) {
  if (of.lanes < 4) return b.constant(of, 0);
  const value lacks_alpha = and_then(!image.format().has(3), [&] { return image.is_bound(); });
  if (lacks_alpha.literal() == 0U) return b.constant(of, 0);
  const value alpha = select(lacks_alpha, number(b, of.scalar(), 1), 0);
  return b.vector(of.lanes, [&](unsigned i) { return i == 3 ? alpha : b.constant(of.scalar(), 0); });
}

}  // namespace detail

SHLOWER_FUNCTION detail::bound_image lower_images::stage::bind(builder& b, const image_place<value>& place) const {
  return {b, preset, place.image, place.shape, place.known, of_images_};
}

SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const load_image<value>& load) const {
  detail::bound_image image = bind(b, load.place);
  if (!detail::accepts(image, load.place, load.type, detail::texel_coordinates(load.place.shape)))
    return b.constant(load.type, 0);
  // Only a sampled image can have a swizzle.
  const bool may_swizzle = load.is_fetch && load.place.shape.dimension != image_dimension::buffer &&
                           !image.is_known_as(image_field::swizzle, 0);
  const type loaded = may_swizzle ? load.type.with_lanes(4) : load.type;
  const memory_access access =
      load.access.with(load.is_fetch ? qualifiers::readonly | qualifiers::reorderable : qualifiers::none);
  const detail::texel_address at = detail::address_texel(image, load.place, load.level);
  image.open();
  const auto load_element = [&](const value& element) {
    return image.access(load_texel<value>{{}, element, loaded, access});
  };

  value texel{};
  if (preset.hardware_checks) {
    texel = load_element(select(at.inside, at.element, rejected_element));
  } else {
    const value outside = detail::missing_texel(b, image, loaded);
    texel = b.choose(
        at.inside, [&] { return load_element(b.can_branch ? at.element : select(at.inside, at.element, 0)); }, outside);
  }
  if (!may_swizzle) return texel;
  const value seen = detail::swizzled(image, texel, load.type.lanes);
  return image.is_known_to_swizzle_one() ? select(image.is_bound(), seen, 0) : seen;
}

SHLOWER_FUNCTION void lower_images::stage::rewrite(builder& b, const store_image<value>& store) const {
  detail::write_texel(bind(b, store.place), store.place, store.level,
                      store_texel<value>{{}, {}, store.data, store.type, store.access});
}

SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const atomic_image<value>& atomic) const {
  return detail::write_texel(bind(b, atomic.place), atomic.place, {},
                             atomic_texel<value>{{}, {}, atomic.update, atomic.type, atomic.access});
}

SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const sample_image<value>& sample) const {
  detail::bound_image image = bind(b, sample.place);
  detail::bound_sampler sampler(b, preset, sample.sampler, sample.known, of_samplers_);
  const bool has_layer = sample.place.shape.arrayed && sample.kind != sample_kind::query_level;
  if (!detail::accepts(image, sample.place, sample.type,
                       sample.place.shape.axes() + (has_layer || sample.projective ? 1 : 0)) ||
      !detail::suits_shape(b, sample)) {
    return b.constant(sample.type, 0);
  }
  if (const char* problem = sample.known ? sample.known->state.problem() : nullptr) {
    return b.refuse({error_code::invalid_option, problem, "correct the known sampler",
                     resource_name{resource_kind::sampler, sample.sampler.id}},
                    sample.type);
  }
  detail::sampling unit(image, sampler, sample);
  const bool lacks_format = (sample.reference || unit.may_meet_border()) && !image.holds(image_field::format_kind);
  if (lacks_format || (sample.reference && !sampler.known().is_held(sampler_field::compare))) {
    return detail::refuse_image(b, sample.place.image,
                                "the preset holds no format for a border or a comparison, and no compare op",
                                "make them known", sample.type);
  }
  // The hardware rejects every element of an unbound image, but not those of its stand-in.
  const bool is_left_to_hardware =
      preset.hardware_checks && !detail::needs_index_check(sample.place.image) && unit.keeps_zeros();
  return unit.result(!is_left_to_hardware, shares_routines);
}

SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const query_image<value>& query) const {
  const detail::bound_image image(b, preset, query.image, query.shape, query.known, of_images_);
  const type scalar = query.type.with_kind(scalar_kind::uint).scalar();
  if (query.property != image_property::size) {
    const value count =
        image.read(query.property == image_property::levels ? image_field::levels : image_field::samples);
    return uresize(count.literal() ? select(image.is_bound(), count, 0) : count, scalar);
  }
  const detail::checked_level named = detail::check_level(image, query.level);
  const detail::image_level level(image, named.safe);
  return b.vector(query.type.lanes, [&](unsigned i) {
    const value size = level.size(i) / (query.shape.is_cube() && i == 2 ? 6U : 1U);
    return uresize(select(named.exists, size, 0), scalar);
  });
}

// No texel is sparse any more.
SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const texels_resident<value>& /*query*/) {
  return b.constant(boolean, 1);
}

}  // namespace shlower
