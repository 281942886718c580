// The rules of `lower_references`.
#pragma once

#include "shlower/passes/buffers/array_index.hpp"
#include "shlower/passes/buffers/copy.hpp"
#include "shlower/passes/lower_references.hpp"

namespace shlower {

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const load_reference<value>& load) {
  detail::location at(load.place);
  return at.follow(b, load.place) ? detail::load_whole(b, at) : b.constant(u32, 0);
}

SHLOWER_FUNCTION void lower_references::rewrite(builder& b, const store_reference<value>& store) {
  detail::location at(store.place);
  if (!at.follow(b, store.place) || !detail::is_writable(b, at)) return;
  if (at.is_vector()) return detail::store_vector(b, at, store.data, store.write_mask);
  detail::store_whole(b, at, store.data);
}

SHLOWER_FUNCTION void lower_references::rewrite(builder& b, const copy_reference<value>& copy) const {
  detail::maybe_location to;
  detail::maybe_location from;
  const auto locate = [&](detail::maybe_location& at, const std::optional<reference<value>>& place) {
    return !place || !takes(place->kind) || at.emplace(*place).follow(b, *place);
  };
  if (locate(to, copy.to.place) && locate(from, copy.from.place)) detail::copier(b, copy).run(to, from);
}

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const atomic_reference<value>& atomic) {
  detail::location at(atomic.place);
  if (!at.follow(b, atomic.place) || !detail::is_writable(b, at)) return b.constant(u32, 0);
  return b.emit(atomic_ssbo<value>{at.buffer, at.offset, atomic.update, atomic.type, at.access, at.kind});
}

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const array_length<value>& length) {
  detail::location at(length.place);
  if (!at.follow(b, length.place)) return b.constant(u32, 0);
  const std::uint32_t stride = at.node->stride;
  if (at.node->kind != layout_kind::array || stride == 0)
    return b.refuse(invalid_access("only an array with a stride has a length", at.name()));
  const std::uint32_t granule = std::min({4U, at.align().bytes(), alignment{4, stride % 4}.bytes()});
  const value size = at.kind == resource_kind::ssbo ? b.emit(ssbo_size<value>{at.buffer, granule, at.access})
                                                    : b.emit(ubo_size<value>{at.buffer});
  return usub_sat(size, at.offset.evaluate(b)) / stride;
}

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const locate_reference<value>& pointer) {
  detail::location at(pointer.place);
  if (!at.follow(b, pointer.place)) return b.constant(pointer.type, 0);
  value slot = at.buffer.index.value_or(b.constant(u32, 0)) + pointer.first_slot;
  if (const read_first_slot<value> read{at.buffer.id}; b.can_emit(read)) slot = b.emit(read) + slot;
  if (detail::needs_index_check(at.buffer)) slot = select(*at.buffer.index < at.buffer.count, slot, UINT32_MAX);
  if (at.offset.can_overflow() && !b.facts().ssbos_are_unchecked) {
    const auto [offset, fits] = at.offset.check(b, b.constant(u32, UINT32_MAX), 1);
    slot = select(fits, slot, UINT32_MAX);
    at.offset = offset;
  }
  return b.vector(2, [&](unsigned i) { return i == 0 ? slot : at.offset.wrapped().evaluate(b); });
}

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const tile_reference<value>& tile) {
  detail::location at(tile.place);
  if (at.kind != resource_kind::ssbo) {
    return b.refuse({error_code::unsupported_input,
                     "a matrix is loaded or stored as a tile, and only an SSBO's can be lowered",
                     "leave this kind of memory as it is", at.name()});
  }
  if (!at.follow(b, tile.place)) return b.constant(u32, 0);
  return b.emit(tile_ssbo<value>{at.buffer, at.offset, tile.shape, tile.is_store, at.align(), at.access});
}

}  // namespace shlower
