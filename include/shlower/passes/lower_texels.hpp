// Turns the texel-buffer accesses that `lower_images` emits into loads and stores of plain memory, and
// converts formats in the shader. `lower_ssbo` then checks them against the image's size in bytes.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "shlower/core/plan.hpp"
#include "shlower/core/routine.hpp"
#include "shlower/ops/texel.hpp"
#include "shlower/passes/formats/decode.hpp"
#include "shlower/passes/formats/encode.hpp"

namespace shlower {

struct lower_texels {
  static constexpr std::string_view name = "lower_texels";
  static constexpr bool leaves_none = true;

  lower_texels start(auto& plan) const {
    plan.facts.texels_are_plain = true;
    return *this;
  }

  static participation plan(auto& plan) {
    if (plan.form_of(resource_kind::image) != representation::texel_buffer) return participation::withdraw;
    plan.represent(resource_kind::image, representation::address);
    return participation::take_part;
  }

  template <class V>
  static V rewrite(auto& b, const load_texel<V>& load) {
    operands<V> in(load);
    // An atomic load is of one scalar, which needs no conversion.
    if (load.access.order != ordering::none)
      return b.emit(load_bounded<V>{in.memory, in.scalar_offset(load.type), load.type, load.access});
    return in.shared(b, load, load.type, [&] {
      const auto format = in.format();
      return detail::texel_decoder(b, format, in.memory, load.access, load.type).decode(in.element);
    });
  }

  template <class V>
  static void rewrite(auto& b, const store_texel<V>& store) {
    operands<V> in(store);
    in.data = store.data;
    if (store.access.order != ordering::none)
      return b.emit(store_bounded<V>{in.memory, in.scalar_offset(store.type), store.data, store.type, store.access});
    in.shared(b, store, boolean, [&] {
      const auto format = in.format();
      detail::texel_encoder(b, format, in.memory, store.access, in.element).encode(*in.data);
      return b.constant(boolean, 1);
    });
  }

  template <class V>
  static V rewrite(auto& b, const atomic_texel<V>& atomic) {
    const operands<V> in(atomic);
    return b.emit(
        atomic_bounded<V>{in.memory, in.scalar_offset(atomic.type), atomic.update, atomic.type, atomic.access});
  }

 private:
  template <class V>
  struct operands {
    bounded_memory<V> memory;
    V element;
    std::array<V, 3> format_words;
    std::optional<V> data{};

    template <template <class> class Op>
    explicit operands(const Op<V>& op)
        : memory{op.buffer, op.plain->bytes}, element(op.element), format_words(op.plain->format) {}

    auto format() const {
      return detail::format_view([this](unsigned word) { return format_words[word]; });
    }

    offset_t<V> scalar_offset(type of) const {
      offset_t<V> offset;
      offset.add(element, of.bytes());
      return offset;
    }

    // The code for a format that is not known is long, and the same for every image.
    V shared(auto& b, const auto& op, type result, auto&& body) {
      if (format_words[0].literal() || !b.can_call) return body();
      routine_key key;
      key.add(op.access);
      key.add_bytes(op.type.kind, op.type.bits, op.type.lanes);
      routine_operands<V> all;
      for (V* each : {&memory.address, &memory.bytes, &element}) all.add(*each);
      all.add(format_words);
      all.add(data);
      return b.routine(key, all, result, body);
    }
  };
};

}  // namespace shlower
