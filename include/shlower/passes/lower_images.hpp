// Turns image loads, stores, fetches, samples and queries into texel-buffer accesses.
//
// Out of range, a load gives zeros (with alpha 1 if the format has none) and a store changes nothing,
// as with Vulkan's robustImageAccess2. Nothing is approximated: what the descriptors cannot express
// is refused, here or when they are filled.
#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include "shlower/core/plan.hpp"
#include "shlower/passes/images/filtering.hpp"

namespace shlower {

struct lower_images {
  static constexpr std::string_view name = "lower_images";

  image_preset preset = portable_images;
  std::optional<filter> known_filter{};  // of every sampler; by default each descriptor says

  static participation plan(auto& plan) {
    plan.represent(resource_kind::image, representation::texel_buffer);
    plan.represent(resource_kind::sampler, representation::descriptor);
    return participation::take_part;
  }

  template <class V>
  V rewrite(auto& b, const load_image<V>& load) const {
    if (!accepts(b, load.place)) return b.constant(load.type, 0);
    const detail::bound_image image(b, preset, load.place.image, load.place.shape);
    const detail::texel_address<V> at = detail::address_texel(image, load.place, load.level);
    const V buffer = image.buffer();
    const memory_access access =
        load.access.with(load.is_fetch ? qualifiers::readonly | qualifiers::reorderable : qualifiers::none);
    const auto load_element = [&](const V& element) {
      return b.emit(load_texel<V>{buffer, element, load.type, access, image.is_guarded()});
    };

    if (preset.hardware_checks()) return load_element(select(at.inside, at.element, rejected_element));
    const V outside = missing_texel(b, image, load.type);
    return b.choose(
        at.inside, [&] { return load_element(b.can_branch ? at.element : select(at.inside, at.element, 0)); },
        [&] { return outside; });
  }

  template <class V>
  void rewrite(auto& b, const store_image<V>& store) const {
    if (!accepts(b, store.place)) return;
    const detail::bound_image image(b, preset, store.place.image, store.place.shape);
    const detail::texel_address<V> at = detail::address_texel(image, store.place, store.level);
    const V buffer = image.buffer();
    const auto store_element = [&](const V& element) {
      b.emit(store_texel<V>{buffer, element, store.data, store.type, store.access, image.is_guarded()});
    };

    if (preset.hardware_checks()) return store_element(select(at.inside, at.element, rejected_element));
    b.when(at.inside, [&] { store_element(at.element); });
  }

  template <class V>
  V rewrite(auto& b, const sample_image<V>& sample) const {
    if (!accepts(b, sample.place, sample.projective)) return b.constant(sample.type, 0);
    const detail::bound_image image(b, preset, sample.place.image, sample.place.shape);
    const detail::texel_filter texels(image, sample);
    const V is_linear = filters_linearly(b, sample);
    const auto filtered = [&] {
      return b.choose(
          is_linear, [&] { return texels.linear(); }, [&] { return texels.nearest(); });
    };

    // The hardware rejects every element of an unbound image, but not those of its stand-in.
    if (preset.hardware_checks() && !detail::needs_index_check(sample.place.image)) return filtered();
    return b.choose(image.is_bound(), filtered, [&] { return b.constant(sample.type, 0); });
  }

  template <class V>
  V rewrite(auto& b, const query_image<V>& query) const {
    if (!accepts_shape(b, query.image, query.shape)) return b.constant(query.type, 0);
    const detail::bound_image image(b, preset, query.image, query.shape);
    if (query.property == image_property::levels) return select(image.is_bound(), b.constant(query.type, 1), 0);
    return b.vector(query.type.lanes,
                    [&](unsigned i) { return uresize(image.size(i), query.type.with_kind(scalar_kind::uint)); });
  }

 private:
  template <class V>
  static bool accepts_shape(auto& b, const resource<V>& image, image_shape shape) {
    if (shape.dimension != image_dimension::cube && !shape.multisampled && !(shape.arrayed && shape.axes() == 3))
      return true;
    b.refuse({error_code::unsupported_image_op, "the descriptor holds no cube, multisampled or arrayed 3D image",
              "use a 2D array, or leave images as they are", resource_name{resource_kind::image, image.id}});
    return false;
  }

  template <class V>
  static bool accepts(auto& b, const image_place<V>& place, bool projective = false) {
    if (!accepts_shape(b, place.image, place.shape)) return false;
    const unsigned extra = (place.shape.arrayed ? 1U : 0U) + (projective ? 1U : 0U);
    if (extra < 2 && place.coordinate_type.lanes >= place.shape.axes() + extra) return true;
    b.refuse({error_code::invalid_access, "the coordinates do not fit the image's shape", "validate the shader",
              resource_name{resource_kind::image, place.image.id}});
    return false;
  }

  template <class Builder>
  typename Builder::value missing_texel(Builder& b, const detail::bound_image<Builder>& image, type of) const {
    if (of.lanes < 4) return b.constant(of, 0);
    const auto alpha = select(is_nonzero(image.read(*preset.lacks_alpha)), number(b, of.scalar(), 1), 0);
    return b.vector(of.lanes, [&](unsigned i) { return i == 3 ? alpha : b.constant(of.scalar(), 0); });
  }

  // Integer texels cannot be blended, whatever the sampler says.
  template <class V>
  V filters_linearly(auto& b, const sample_image<V>& sample) const {
    if (!sample.type.is_float()) return b.constant(boolean, 0);
    if (known_filter) return b.constant(boolean, known_filter == filter::linear ? 1 : 0);
    const detail::checked_resource<V> sampler(b, sample.sampler);
    const V word = sampler.or_zero(b.emit(read_sampler_word<V>{sampler.safe(), preset.linear.word}));
    return is_nonzero(word & (low_bits(preset.linear.bits) << preset.linear.shift));
  }
};

}  // namespace shlower
