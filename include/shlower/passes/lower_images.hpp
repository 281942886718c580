// Turns every access to an image into texel-buffer accesses: a texture unit in shader code, after
// the chapter on image operations of the Vulkan specification.
//
// Out of range, a load gives zeros (with alpha 1 if the format has none) and a store changes nothing,
// as with Vulkan's robustImageAccess2. Nothing is approximated: what the descriptors cannot express
// is refused, here or when they are filled.
#pragma once

#include <optional>
#include <string_view>

#include "shlower/core/plan.hpp"
#include "shlower/passes/images/sampling.hpp"

namespace shlower {

struct lower_images {
  image_preset preset = portable_images;
  // What holds for all of them. The rest is read from each descriptor, unless an op knows it.
  known_sampler samplers{};
  known_image images{};
  bool shares_routines = true;

  class stage;
  template <class Host>
  stage start(planner<Host>& plan) const;
};

class lower_images::stage : lower_images {
 public:
  static constexpr std::string_view name = "lower_images";

  explicit stage(const lower_images& options)
      : lower_images(options), of_images_(preset, images), of_samplers_(preset, samplers) {}

  participation plan(auto& plan) const {
    if (const char* problem = samplers.state.problem())
      plan.refuse({error_code::invalid_option, problem, "correct the known sampler"});
    plan.represent(resource_kind::image, representation::texel_buffer);
    plan.represent(resource_kind::sampler, representation::descriptor);
    return participation::take_part;
  }

  template <class V>
  V rewrite(auto& b, const load_image<V>& load) const {
    auto image = bind(b, load.place);
    if (!accepts(image, load.place, load.type, texel_coordinates(load.place.shape))) return b.constant(load.type, 0);
    // Only a sampled image can have a swizzle.
    const bool may_swizzle = load.is_fetch && load.place.shape.dimension != image_dimension::buffer &&
                             !image.is_known_as(image_field::swizzle, 0);
    const type loaded = may_swizzle ? load.type.with_lanes(4) : load.type;
    const memory_access access =
        load.access.with(load.is_fetch ? qualifiers::readonly | qualifiers::reorderable : qualifiers::none);
    const detail::texel_address<V> at = detail::address_texel(image, load.place, load.level);
    image.open();
    const auto load_element = [&](const V& element) {
      return image.access(load_texel<V>{{}, element, loaded, access});
    };

    V texel{};
    if (preset.hardware_checks) {
      texel = load_element(select(at.inside, at.element, rejected_element));
    } else {
      const V outside = missing_texel(b, image, loaded);
      texel = b.choose(
          at.inside, [&] { return load_element(b.can_branch ? at.element : select(at.inside, at.element, 0)); },
          [&] { return outside; });
    }
    if (!may_swizzle) return texel;
    const V seen = detail::swizzled(image, texel, load.type.lanes);
    return image.is_known_to_swizzle_one() ? select(image.is_bound(), seen, 0) : seen;
  }

  template <class V>
  void rewrite(auto& b, const store_image<V>& store) const {
    write(b, store.place, store.level, store_texel<V>{{}, {}, store.data, store.type, store.access});
  }

  template <class V>
  V rewrite(auto& b, const atomic_image<V>& atomic) const {
    return write(b, atomic.place, {}, atomic_texel<V>{{}, {}, atomic.update, atomic.type, atomic.access});
  }

  template <class V>
  V rewrite(auto& b, const sample_image<V>& sample) const {
    auto image = bind(b, sample.place);
    detail::bound_sampler sampler(b, preset, sample.sampler, sample.known, of_samplers_);
    const bool has_layer = sample.place.shape.arrayed && sample.kind != sample_kind::query_level;
    if (!accepts(image, sample.place, sample.type,
                 sample.place.shape.axes() + (has_layer || sample.projective ? 1 : 0)) ||
        !suits_shape(b, sample)) {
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
      return refuse(b, sample.place.image, "the preset holds no format for a border or a comparison, and no compare op",
                    "make them known", sample.type);
    }
    // The hardware rejects every element of an unbound image, but not those of its stand-in.
    const bool is_left_to_hardware =
        preset.hardware_checks && !detail::needs_index_check(sample.place.image) && unit.keeps_zeros();
    return unit.result(!is_left_to_hardware, shares_routines);
  }

  template <class V>
  V rewrite(auto& b, const query_image<V>& query) const {
    const detail::bound_image image(b, preset, query.image, query.shape, query.known, of_images_);
    const type scalar = query.type.with_kind(scalar_kind::uint).scalar();
    if (query.property != image_property::size) {
      const V count = image.read(query.property == image_property::levels ? image_field::levels : image_field::samples);
      return uresize(count.literal() ? select(image.is_bound(), count, 0) : count, scalar);
    }
    const detail::checked_level<V> named = detail::check_level(image, query.level);
    const detail::image_level level(image, named.safe);
    return b.vector(query.type.lanes, [&](unsigned i) {
      const V size = level.size(i) / (query.shape.is_cube() && i == 2 ? 6U : 1U);
      return uresize(select(named.exists, size, 0), scalar);
    });
  }

  // No texel is sparse any more.
  template <class V>
  static V rewrite(auto& b, const texels_resident<V>& /*query*/) {
    return b.constant(boolean, 1);
  }

 private:
  template <class Builder, class V>
  detail::bound_image<Builder> bind(Builder& b, const image_place<V>& place) const {
    return {b, preset, place.image, place.shape, place.known, of_images_};
  }

  template <class V>
  static V refuse(auto& b, const resource<V>& image, std::string_view reason, std::string_view remedy, type of = u32) {
    return b.refuse({error_code::unsupported_image_op, reason, remedy, resource_name{resource_kind::image, image.id}},
                    of);
  }

  static unsigned texel_coordinates(image_shape shape) { return shape.texel_axes() + (shape.has_layers() ? 1 : 0); }

  template <class V>
  static bool accepts(const auto& image, const image_place<V>& place, type texel, unsigned coordinates) {
    auto& b = image.builder();
    const image_shape shape = place.shape;
    const bool is_texel = (texel.is_float() || texel.is_integer()) && texel.lanes <= 4;
    if (!is_texel || place.coordinate_type.lanes < coordinates || (shape.arrayed && shape.texel_axes() == 3) ||
        (shape.multisampled && shape.axes() != 2)) {
      b.refuse({error_code::invalid_access, "the texel or the coordinates do not fit the image", "validate the shader",
                resource_name{resource_kind::image, place.image.id}});
    } else if ((shape.multisampled && !image.holds(image_field::samples)) ||
               (image.is_plain() && !image.holds(image_field::bytes))) {
      refuse(b, place.image, "the preset holds no multisampled image, and none in plain memory", "use portable_images");
    } else {
      return true;
    }
    return false;
  }

  template <class V>
  static bool suits_shape(auto& b, const sample_image<V>& op) {
    const image_shape shape = op.place.shape;
    const bool is_sampled = !shape.multisampled && shape.dimension != image_dimension::buffer;
    const bool is_real = op.type.is_float() || (!op.reference && op.kind != sample_kind::query_level);
    const bool gathers = op.kind == sample_kind::gather;
    if (is_sampled && is_real && !(op.projective && shape.has_layers()) && op.channel < 4 &&
        (gathers ? shape.texel_axes() == 2 : !op.offsets) &&
        op.detail.gradient_x.has_value() == op.detail.gradient_y.has_value()) {
      return true;
    }
    b.refuse({error_code::invalid_access, "an image of this shape or type cannot be sampled in this way",
              "validate the shader", resource_name{resource_kind::image, op.place.image.id}});
    return false;
  }

  // Out of range, an atomic gives zero.
  template <class V, class Op>
  typename Op::result write(auto& b, const image_place<V>& place, const std::optional<V>& level, Op op) const {
    const auto nothing = [&] {
      if constexpr (yields_value<Op>) return b.constant(op.type, 0);
    };
    auto image = bind(b, place);
    if (!accepts(image, place, op.type, texel_coordinates(place.shape))) return nothing();
    const detail::texel_address<V> at = detail::address_texel(image, place, level);
    image.open();
    op.element = preset.hardware_checks ? select(at.inside, at.element, rejected_element) : at.element;
    if (preset.hardware_checks) return image.access(op);
    return b.branch(
        at.inside, [&] { return image.access(op); }, nothing);
  }

  template <class Builder>
  static typename Builder::value missing_texel(Builder& b, const detail::bound_image<Builder>& image, type of) {
    if (of.lanes < 4) return b.constant(of, 0);
    const auto lacks_alpha = and_then(!image.format().has(3), [&] { return image.is_bound(); });
    if (lacks_alpha.literal() == 0U) return b.constant(of, 0);
    const auto alpha = select(lacks_alpha, number(b, of.scalar(), 1), 0);
    return b.vector(of.lanes, [&](unsigned i) { return i == 3 ? alpha : b.constant(of.scalar(), 0); });
  }

  detail::known_image_fields of_images_;
  detail::known_sampler_fields of_samplers_;
};

template <class Host>
lower_images::stage lower_images::start(planner<Host>& /*plan*/) const {
  return stage(*this);
}

}  // namespace shlower
