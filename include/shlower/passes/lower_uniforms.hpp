// Moves loose uniforms into a UBO, the default block, and atomic counters into SSBOs.
//
// On a host that numbers its UBOs the block becomes UBO 0, and every other UBO moves up by one. A
// shader with no loose uniforms is left as it is, and one that has the block already keeps it, so
// running the pass twice is harmless.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shlower/host/capabilities.hpp"
#include "shlower/pass/pass.hpp"
#include "shlower/passes/buffers/uniform_block.hpp"

namespace shlower {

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
  static constexpr bool is_pure = true;

  template <class Host>
  stage(const lower_uniforms& options, planner<Host>& plan)
      : options_(options), facts_(&plan.facts), content_(options.size_limit) {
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
    renumbers_ = offers<Host>(capability::numbered_ubos) && !existing_;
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

  participation plan(planning& plan) {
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
    if constexpr (offers<Host>(capability::numbered_ubos)) {
      if (renumbers_) host.shift_ubos();
    }
    if (needed_) block_ = host.declare(content_.finish(existing_, options_.unit_bytes));
  }

  bool is_narrowed() const { return !renumbers_; }
  std::uint32_t answer(std::uint64_t question, std::uint32_t about);

  // Once images are lowered too, nothing needs the pointer to one that was in a uniform.
  bool matches(const member_handle<value>& /*op*/) const { return !facts_->images_are_lowered; }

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

  value rewrite(builder& b, const load_uniform<value>& load) const;
  static value rewrite(builder& b, const load_reference<value>& load);
  static value rewrite(builder& b, const atomic_reference<value>& atomic);
  static value rewrite(builder& b, const member_handle<value>& member);
  static void rewrite(builder& b, const copy_reference<value>& copy);
  static value rewrite(builder& b, const load_part<value>& load);
  static value rewrite(builder& b, const load_ubo<value>& load);
  static value rewrite(builder& b, const load_ubo_row<value>& load);
  static value rewrite(builder& b, const ubo_size<value>& query);

  // A reference follows its declaration by itself, unless a later pass turns it into a number.
  template <class Op>
  requires requires(Op op) { op.place.kind; }
  Op amend(Op op) const {
    renumber(op.place);
    return op;
  }
  copy_reference<value> amend(copy_reference<value> copy) const {
    if (copy.from.place) renumber(*copy.from.place);
    return copy;
  }

 private:
  template <class Op>
  static Op renumbered(Op op) {
    ++op.buffer.id;
    return op;
  }

  void renumber(reference<value>& place) const {
    if (renumbers_ && place.kind == resource_kind::ubo) ++place.buffer.id;
  }

  lower_uniforms options_;
  const pipeline_facts* facts_;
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

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/buffers/uniform_rules.hpp"
#endif
