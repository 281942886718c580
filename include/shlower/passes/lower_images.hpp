// Turns every access to an image into texel-buffer accesses: a texture unit in shader code, after
// the chapter on image operations of the Vulkan specification.
//
// Out of range, a load gives zeros (with alpha 1 if the format has none) and a store changes nothing,
// as with Vulkan's robustImageAccess2. Nothing is approximated: what the descriptors cannot express
// is refused, here or when they are filled.
#pragma once

#include <string_view>

#include "shlower/pass/pass.hpp"
#include "shlower/passes/images/known_fields.hpp"

namespace shlower {

struct lower_images {
  image_preset preset = portable_images;
  // What holds for all of them. The rest is read from each descriptor, unless an op knows it.
  known_sampler samplers{};
  known_image images{};
  bool shares_routines = true;

  class stage;
  inline stage start(planning& plan) const;
};

namespace detail {
class bound_image;
}

class lower_images::stage : lower_images {
 public:
  static constexpr std::string_view name = "lower_images";
  static constexpr bool is_pure = true;

  explicit stage(const lower_images& options)
      : lower_images(options), of_images_(preset, images), of_samplers_(preset, samplers) {}

  participation plan(planning& plan) const {
    if (const char* problem = samplers.state.problem())
      plan.refuse({error_code::invalid_option, problem, "correct the known sampler"});
    plan.represent(resource_kind::image, representation::texel_buffer);
    plan.represent(resource_kind::sampler, representation::descriptor);
    return participation::take_part;
  }

  value rewrite(builder& b, const load_image<value>& load) const;
  void rewrite(builder& b, const store_image<value>& store) const;
  value rewrite(builder& b, const atomic_image<value>& atomic) const;
  value rewrite(builder& b, const sample_image<value>& sample) const;
  value rewrite(builder& b, const query_image<value>& query) const;
  static value rewrite(builder& b, const texels_resident<value>& query);

 private:
  detail::bound_image bind(builder& b, const image_place<value>& place) const;

  detail::known_image_fields of_images_;
  detail::known_sampler_fields of_samplers_;
};

lower_images::stage lower_images::start(planning& plan) const {
  plan.facts.images_are_lowered = true;
  return stage(*this);
}

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/images/image_rules.hpp"
#endif
