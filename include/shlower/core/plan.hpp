// What stages decide between the survey and the rewrite. Planning does not change the shader.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "shlower/core/report.hpp"
#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/data/enum_set.hpp"
#include "shlower/ops/alu.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

// What one stage notes in `start` for all the others.
struct pipeline_facts {
  std::uint32_t buffer_alignment = default_buffer_alignment;
  bool ssbos_are_unchecked = false;
  std::uint8_t address_bits = 64;
  bool texels_are_plain = false;   // they lie in plain memory, where the shader converts formats
  bool texels_are_typed = false;   // the host's atomics on a texel must have the type of its format
  enum_set<alu_op> lacking_alu{};  // whatever the host says
};

// Stages plan in order, so each sees what the earlier ones decided.
template <class Host>
class planner {
 public:
  planner(Host& host, std::span<resource_declaration> resources, detail::report<Host>& problems)
      : host_(host), resources_(resources), problems_(problems) {
    facts.texels_are_typed = has_typed_texels<Host>;
  }

  // For reading only.
  Host& host() const { return host_; }
  std::span<const resource_declaration> resources() const { return resources_; }

  void refuse(const refusal& why) { problems_.add(why); }

  // Changing a kind's representation also refuses every escape of that kind.
  void represent(resource_kind kind, representation form) { forms_[static_cast<std::size_t>(kind)] = form; }
  representation form_of(resource_kind kind) const { return forms_[static_cast<std::size_t>(kind)]; }

  // For a stage's `start`: later stages see these resources as the other kind.
  void redeclare(resource_kind from, resource_kind to) {
    for (resource_declaration& each : resources_) each.kind = each.kind == from ? to : each.kind;
  }

  pipeline_facts facts;

 private:
  Host& host_;
  std::span<resource_declaration> resources_;
  detail::report<Host>& problems_;
  std::array<representation, resource_kind_count> forms_{};
};

// What a stage's `plan` returns. One that withdraws takes no part in the rewrite.
enum class participation : bool { withdraw, take_part };

}  // namespace shlower
