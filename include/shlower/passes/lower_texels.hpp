// Turns the texel-buffer accesses that `lower_images` emits into loads and stores of plain memory, and
// converts formats in the shader. `lower_ssbo` then checks them against the image's size in bytes.
#pragma once

#include <string_view>

#include "shlower/pass/pass.hpp"

namespace shlower {

struct lower_texels {
  static constexpr std::string_view name = "lower_texels";
  static constexpr bool is_pure = true;
  static constexpr bool leaves_none = true;

  lower_texels start(planning& plan) const {
    plan.facts.texels_are_plain = true;
    return *this;
  }

  static participation plan(planning& plan) {
    if (plan.form_of(resource_kind::image) != representation::texel_buffer) return participation::withdraw;
    plan.represent(resource_kind::image, representation::address);
    return participation::take_part;
  }

  static value rewrite(builder& b, const load_texel<value>& load);
  static void rewrite(builder& b, const store_texel<value>& store);
  static value rewrite(builder& b, const atomic_texel<value>& atomic);
};

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/formats/texel_rules.hpp"
#endif
