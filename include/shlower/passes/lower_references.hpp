// Turns accesses through a path in a UBO or an SSBO into accesses at a byte offset.
//
// Each access gets the qualifiers of the variable and of every member on its path. Whole structs,
// arrays and matrices go vector by vector, long arrays in a loop, and a row-major column lane by lane.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "shlower/core/plan.hpp"
#include "shlower/ops/tile.hpp"
#include "shlower/passes/array_index.hpp"
#include "shlower/passes/references/copy.hpp"

namespace shlower {

struct lower_references {
  static constexpr std::string_view name = "lower_references";
  static constexpr bool only_changes_form = true;

  bool ubos = true;
  bool ssbos = true;
  bool push_constants = false;
  bool workgroup = false;

  participation plan(auto& plan) const {
    for (const resource_kind kind :
         {resource_kind::ubo, resource_kind::ssbo, resource_kind::push_constant, resource_kind::workgroup}) {
      if (takes(kind)) plan.represent(kind, representation::bytes);
    }
    return participation::take_part;
  }

  template <class Op>
  bool matches(const Op& op) const {
    if constexpr (requires { op.from; }) {
      return (op.to.place && takes(op.to.place->kind)) || (op.from.place && takes(op.from.place->kind));
    } else {
      return takes(op.place.kind);
    }
  }

  template <class V>
  V rewrite(auto& b, const load_reference<V>& load) const {
    detail::location<V> at(load.place);
    return at.follow(b, load.place) ? detail::load_whole(b, at) : b.constant(u32, 0);
  }

  template <class V>
  void rewrite(auto& b, const store_reference<V>& store) const {
    detail::location<V> at(store.place);
    if (!at.follow(b, store.place) || !detail::is_writable(b, at)) return;
    if (at.is_vector()) return detail::store_vector(b, at, store.data, store.write_mask);
    detail::store_whole(b, at, store.data);
  }

  template <class V>
  void rewrite(auto& b, const copy_reference<V>& copy) const {
    detail::maybe_location<V> to;
    detail::maybe_location<V> from;
    const auto locate = [&](detail::maybe_location<V>& at, const std::optional<reference<V>>& place) {
      return !place || !takes(place->kind) || at.emplace(*place).follow(b, *place);
    };
    if (locate(to, copy.to.place) && locate(from, copy.from.place)) detail::copier<V>(copy).run(b, to, from);
  }

  template <class V>
  V rewrite(auto& b, const atomic_reference<V>& atomic) const {
    detail::location<V> at(atomic.place);
    if (!at.follow(b, atomic.place) || !detail::is_writable(b, at)) return b.constant(u32, 0);
    return b.emit(atomic_ssbo<V>{at.buffer, at.offset, atomic.update, atomic.type, at.access, at.kind});
  }

  template <class V>
  V rewrite(auto& b, const array_length<V>& length) const {
    detail::location<V> at(length.place);
    if (!at.follow(b, length.place)) return b.constant(u32, 0);
    const std::uint32_t stride = at.node->stride;
    if (at.node->kind != layout_kind::array || stride == 0) {
      return b.refuse(
          {error_code::invalid_access, "only an array with a stride has a length", "validate the shader", at.name});
    }
    const std::uint32_t granule = std::min({4U, at.align().bytes(), alignment{4, stride % 4}.bytes()});
    const V size = at.kind == resource_kind::ssbo ? b.emit(ssbo_size<V>{at.buffer, granule, at.access})
                                                  : b.emit(ubo_size<V>{at.buffer});
    return usub_sat(size, at.offset.evaluate(b)) / stride;
  }

  template <class V>
  V rewrite(auto& b, const locate_reference<V>& pointer) const {
    detail::location<V> at(pointer.place);
    if (!at.follow(b, pointer.place)) return b.constant(pointer.type, 0);
    V slot = at.buffer.index.value_or(b.constant(u32, 0)) + pointer.first_slot;
    if (detail::needs_index_check(at.buffer)) slot = select(*at.buffer.index < at.buffer.count, slot, UINT32_MAX);
    if (at.offset.can_overflow() && !b.facts().ssbos_are_unchecked) {
      const auto [offset, fits] = at.offset.check(b, b.constant(u32, UINT32_MAX), 1);
      slot = select(fits, slot, UINT32_MAX);
      at.offset = offset;
    }
    return b.vector(2, [&](unsigned i) { return i == 0 ? slot : at.offset.wrapped().evaluate(b); });
  }

  template <class V>
  V rewrite(auto& b, const tile_reference<V>& tile) const {
    detail::location<V> at(tile.place);
    if (at.kind != resource_kind::ssbo) {
      return b.refuse({error_code::unsupported_input,
                       "a matrix is loaded or stored as a tile, and only an SSBO's can be lowered",
                       "leave this kind of memory as it is", at.name});
    }
    if (!at.follow(b, tile.place)) return b.constant(u32, 0);
    return b.emit(tile_ssbo<V>{at.buffer, at.offset, tile.shape, tile.is_store, at.align(), at.access});
  }

 private:
  bool takes(resource_kind kind) const {
    return (kind == resource_kind::ubo && ubos) || (kind == resource_kind::ssbo && ssbos) ||
           (kind == resource_kind::push_constant && push_constants) || (kind == resource_kind::workgroup && workgroup);
  }
};

}  // namespace shlower
