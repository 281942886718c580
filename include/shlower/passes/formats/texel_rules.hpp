// The rules of `lower_texels`.
#pragma once

#include "shlower/passes/formats/decode.hpp"
#include "shlower/passes/formats/encode.hpp"
#include "shlower/passes/lower_texels.hpp"

namespace shlower {

namespace detail {

struct texel_operands {
  bounded_memory<value> memory;
  value element;
  std::array<value, 3> format_words;
  std::optional<value> data{};

  template <template <class> class Op>
  explicit texel_operands(const Op<value>& op)
      : memory{op.buffer, op.plain->bytes}, element(op.element), format_words(op.plain->format) {}

  value format_word(unsigned i) const { return format_words[i]; }

  byte_offset scalar_offset(type of) const {
    byte_offset offset;
    offset.add(element, of.bytes());
    return offset;
  }

  // The code for a format that is not known is long, and the same for every image.
  value shared(builder& b, const auto& op, type result, function_ref<value()> body) {
    if (format_words[0].literal() || !b.can_call) return body();
    routine_key key;
    key.add(op.access);
    key.add_bytes(op.type.kind, op.type.bits, op.type.lanes);
    routine_operands<value> all;
    for (value* each : {&memory.address, &memory.bytes, &element}) all.add(*each);
    all.add(format_words);
    all.add(data);
    return b.routine(key, all, result, body);
  }
};

}  // namespace detail

SHLOWER_FUNCTION value lower_texels::rewrite(builder& b, const load_texel<value>& load) {
  detail::texel_operands in(load);
  // An atomic load is of one scalar, which needs no conversion.
  if (load.access.order != ordering::none)
    return b.emit(load_bounded<value>{in.memory, in.scalar_offset(load.type), load.type, load.access});
  return in.shared(b, load, load.type, [&] {
    return detail::texel_decoder(b, detail::format_view(&in), in.memory, load.access, load.type).decode(in.element);
  });
}

SHLOWER_FUNCTION void lower_texels::rewrite(builder& b, const store_texel<value>& store) {
  detail::texel_operands in(store);
  in.data = store.data;
  if (store.access.order != ordering::none)
    return b.emit(store_bounded<value>{in.memory, in.scalar_offset(store.type), store.data, store.type, store.access});
  in.shared(b, store, boolean, [&] {
    detail::texel_encoder(b, detail::format_view(&in), in.memory, store.access, in.element).encode(*in.data);
    return b.constant(boolean, 1);
  });
}

SHLOWER_FUNCTION value lower_texels::rewrite(builder& b, const atomic_texel<value>& atomic) {
  const detail::texel_operands in(atomic);
  return b.emit(
      atomic_bounded<value>{in.memory, in.scalar_offset(atomic.type), atomic.update, atomic.type, atomic.access});
}

}  // namespace shlower
