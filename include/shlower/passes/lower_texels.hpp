// Turns the texel-buffer accesses that `lower_images` emits into accesses by address, for a machine
// that has only loads and stores. Each texel is four 32-bit channels.
#pragma once

#include <string_view>

#include "shlower/core/math.hpp"
#include "shlower/core/plan.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/global.hpp"
#include "shlower/ops/image.hpp"

namespace shlower {

struct lower_texels {
  static constexpr std::string_view name = "lower_texels";

  image_preset preset = portable_images;  // the one that `lower_images` has

  static participation plan(auto& plan) {
    if (plan.form_of(resource_kind::image) != representation::texel_buffer) return participation::withdraw;
    plan.represent(resource_kind::image, representation::address);
    return participation::take_part;
  }

  template <class V>
  V rewrite(auto& b, const read_texel_buffer<V>& read) const {
    const auto word = [&](unsigned i) { return b.emit(read_image_word<V>{read.source, preset.address_word + i}); };
    return bitcast(b.vector(2, word), address64);
  }

  template <class V>
  V rewrite(auto& b, const load_texel<V>& load) const {
    return b.emit(load_global<V>{address_of(b, load), load.type, {plain_texel_bytes}, load.access});
  }

  template <class V>
  void rewrite(auto& b, const store_texel<V>& store) const {
    b.emit(store_global<V>{address_of(b, store), store.data, store.type, {plain_texel_bytes}, store.access});
  }

 private:
  // Plain memory rejects nothing, so an element must be inside a bound image before it gets here.
  template <template <class> class Op, class V>
  V address_of(auto& b, const Op<V>& op) const {
    if (!op.is_inside) {
      return b.refuse({error_code::missing_capability, "in plain memory, a texel can be checked only by a branch",
                       "use portable_images, on a host that can add branches"},
                      address64);
    }
    if (op.type.bits != 32 || op.type.lanes > 4) {
      return b.refuse(
          {error_code::unsupported_image_op, "plain memory holds only 32-bit channels", "access them as such"},
          address64);
    }
    return op.buffer + op.element * plain_texel_bytes;
  }
};

}  // namespace shlower
