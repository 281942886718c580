// Moves loose uniforms into a UBO, the default block, and atomic counters into SSBOs.
//
// On a host that numbers its UBOs the block becomes UBO 0, and every other UBO moves up by one. A
// shader with no loose uniforms is left as it is, and one that has the block already keeps it, so
// running the pass twice is harmless.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "shlower/core/legalize.hpp"
#include "shlower/core/plan.hpp"
#include "shlower/core/ubo_rows.hpp"
#include "shlower/data/packing.hpp"
#include "shlower/ops/uniform.hpp"
#include "shlower/passes/references/copy.hpp"
#include "shlower/passes/uniform_block.hpp"

namespace shlower {

// Without it, the host puts the default block wherever there is room. `decode` goes on reporting the
// old numbers, so the host moves its declarations in `finish`.
template <class Host>
concept numbers_ubos = requires(Host& host) {
  host.shift_ubos();
};

struct lower_uniforms {
  std::uint32_t unit_bytes = 16;  // what `load_uniform` counts in: 4 or 16
  std::uint32_t size_limit = 65536;
  bool loads_rows = false;  // turn each `load_uniform` into `load_ubo_row`s

  class stage;
  template <class Host>
  stage start(planner<Host>& plan) const;
};

class lower_uniforms::stage {
 public:
  static constexpr std::string_view name = "lower_uniforms";

  template <class Host>
  stage(const lower_uniforms& options, planner<Host>& plan) : options_(options), content_(options.size_limit) {
    static_assert(
        requires(Host & host) { std::optional<declared_block>(host.find_default_block()); },
        "shlower: lower_uniforms needs `std::optional<declared_block> find_default_block()` in ir_traits");
    static_assert(
        requires(Host & host) { std::uint32_t(host.declare(default_block{})); },
        "shlower: lower_uniforms needs `std::uint32_t declare(const default_block&)` in ir_traits");
    if (options.unit_bytes != 4 && options.unit_bytes != 16) {
      plan.refuse({error_code::invalid_option, "lower_uniforms::unit_bytes is neither 4 nor 16", "use one of those"});
    }
    if (const std::optional<declared_block> found = plan.host().find_default_block()) {
      existing_ = found->id;
      content_.reach(found->size);
    }
    renumbers_ = numbers_ubos<Host> && !existing_;
    for (const bool is_fixed : {true, false}) {
      for (const resource_declaration& each : plan.resources()) {
        needed_ = needed_ || each.kind == resource_kind::uniform;
        has_counters_ = has_counters_ || each.kind == resource_kind::counter;
        // Without content, the host says why in an escape.
        if (each.kind != resource_kind::uniform || !each.content || each.fixed_offset.has_value() != is_fixed) continue;
        if (const std::optional<refusal> why = content_.place(each)) plan.refuse(*why);
      }
    }
    plan.redeclare(resource_kind::counter, resource_kind::ssbo);
  }

  participation plan(auto& plan) {
    renumbers_ = renumbers_ && needed_;
    if (has_counters_) plan.represent(resource_kind::counter, representation::ssbo);
    if (!needed_) return has_counters_ ? participation::take_part : participation::withdraw;
    if (content_.is_too_large()) {
      plan.refuse({error_code::limit_exceeded, "the default block is larger than its size limit",
                   "raise the limit, or move large uniforms into a buffer"});
    }
    plan.represent(resource_kind::uniform, representation::default_block);
    return participation::take_part;
  }

  template <class Host>
  void declare(Host& host) {
    if constexpr (numbers_ubos<Host>) {
      if (renumbers_) host.shift_ubos();
    }
    if (needed_) block_ = host.declare(content_.finish(existing_, options_.unit_bytes));
  }

  template <class Op>
  bool matches(const Op& op) const {
    if constexpr (requires { op.buffer; }) return renumbers_;
    if constexpr (requires { op.place; })
      return op.place.kind == resource_kind::counter ||
             (op.place.kind == resource_kind::uniform && !requires { op.update; });
    if constexpr (requires { op.from; }) return op.from.place && op.from.place->kind == resource_kind::uniform;
    if constexpr (requires { op.part; }) return op.part.within && op.part.within->kind == resource_kind::uniform;
    return true;
  }

  template <class V>
  V rewrite(auto& b, const load_uniform<V>& load) {
    const std::uint32_t unit = options_.unit_bytes;
    const std::uint64_t start = std::uint64_t{load.base} * unit;
    const std::uint64_t reach = std::max<std::uint64_t>(std::uint64_t{load.range} * unit, load.type.bytes());
    needed_ = true;
    content_.reach(start + reach);

    load_ubo<V> moved{.buffer = {block_}, .offset = {}, .type = load.type, .access = {qualifiers::reorderable}};
    moved.offset += start;
    if (load.offset) moved.offset.add_index(*load.offset, unit, true);
    moved.align = moved.offset.align();
    const std::optional<std::uint32_t> fixed = moved.offset.as_constant();
    moved.range_start = fixed.value_or(static_cast<std::uint32_t>(start));
    if (fixed || load.range != 0) moved.range_size = fixed ? load.type.bytes() : static_cast<std::uint32_t>(reach);
    return options_.loads_rows ? detail::row_reader<V>(detail::without_overflow(b, moved)).read(b) : b.emit(moved);
  }

  template <class V>
  V rewrite(auto& b, const load_reference<V>& load) const {
    const detail::maybe_location<V> at =
        load.place.kind == resource_kind::counter ? locate_counter(b, load.place) : locate(b, load.place);
    return at ? detail::load_whole(b, *at) : b.constant(u32, 0);
  }

  template <class V>
  V rewrite(auto& b, const atomic_reference<V>& atomic) const {
    const detail::maybe_location<V> at = locate_counter(b, atomic.place);
    return at ? b.emit(atomic_ssbo<V>{at->buffer, at->offset, atomic.update, atomic.type, at->access})
              : b.constant(u32, 0);
  }

  // The host splits the variable; this gives it the flat index.
  template <class V>
  V rewrite(auto& b, const member_handle<V>& member) const {
    return b.emit(member);
  }

  template <class V>
  void rewrite(auto& b, const copy_reference<V>& copy) const {
    if (copy.to.place) return refuse_mixed_copy(b);
    if (const auto from = locate(b, *copy.from.place)) detail::copier<V>(copy).run(b, std::nullopt, from);
  }

  template <class V>
  V rewrite(auto& b, const load_part<V>& load) const {
    refuse_mixed_copy(b);
    return b.constant(load.type, 0);
  }

  template <class V>
  V rewrite(auto& b, const load_ubo<V>& load) const {
    return b.emit(renumbered(load));
  }
  template <class V>
  V rewrite(auto& b, const load_ubo_row<V>& load) const {
    return b.emit(renumbered(load));
  }
  template <class V>
  V rewrite(auto& b, const ubo_size<V>& query) const {
    return b.emit(renumbered(query));
  }

  // A reference follows its declaration by itself, unless a later pass turns it into a number.
  template <class Op>
  requires requires(Op op) { op.place.kind; }
  Op amend(Op op) const {
    renumber(op.place);
    return op;
  }
  template <class V>
  copy_reference<V> amend(copy_reference<V> copy) const {
    if (copy.from.place) renumber(*copy.from.place);
    return copy;
  }

 private:
  template <class Op>
  static Op renumbered(Op op) {
    ++op.buffer.id;
    return op;
  }

  template <class V>
  void renumber(reference<V>& place) const {
    if (renumbers_ && place.kind == resource_kind::ubo) ++place.buffer.id;
  }

  static void refuse_mixed_copy(auto& b) {
    b.refuse(
        {error_code::unsupported_input, "a loose uniform is copied straight into a buffer", "load it, then store it"});
  }

  template <class V>
  detail::maybe_location<V> locate(auto& b, const reference<V>& place) const {
    const std::uint32_t* offset = content_.offset_of(place.buffer.id);
    detail::location<V> at(place);
    if (!offset) {
      b.refuse({error_code::missing_capability, "the host did not declare this uniform", "list it in for_each_resource",
                at.name});
      return std::nullopt;
    }
    at.kind = resource_kind::ubo;
    at.buffer = {block_};
    at.offset += *offset;
    return at.follow(b, place) ? std::optional(at) : std::nullopt;
  }

  // A counter's layout starts at its buffer's beginning.
  template <class V>
  static detail::maybe_location<V> locate_counter(auto& b, const reference<V>& place) {
    detail::location<V> at(place);
    at.kind = resource_kind::ssbo;
    return at.follow(b, place) ? std::optional(at) : std::nullopt;
  }

  lower_uniforms options_;
  detail::uniform_block content_;
  std::optional<std::uint32_t> existing_;
  std::uint32_t block_ = 0;
  bool needed_ = false;
  bool has_counters_ = false;
  bool renumbers_ = false;
};

template <class Host>
lower_uniforms::stage lower_uniforms::start(planner<Host>& plan) const {
  return {*this, plan};
}

}  // namespace shlower
