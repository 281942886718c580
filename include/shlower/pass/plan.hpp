// What stages decide once every instruction has been recorded. Planning does not change the shader.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "shlower/host/diagnostic.hpp"
#include "shlower/pass/facts.hpp"
#include "shlower/util/function_ref.hpp"

namespace shlower {

// Stages plan in order, so each sees what the earlier ones decided.
class planning {
 public:
  planning(std::span<resource_declaration> resources, detail::function_ref<void(const refusal&)> refuse)
      : resources_(resources), refuse_(refuse) {}

  std::span<const resource_declaration> resources() const { return resources_; }

  void refuse(const refusal& why) const { refuse_(why); }

  // Changing a kind's representation also refuses every escape of that kind.
  void represent(resource_kind kind, representation form) { forms_[static_cast<std::size_t>(kind)] = form; }
  representation form_of(resource_kind kind) const { return forms_[static_cast<std::size_t>(kind)]; }

  // For a stage's `start`: later stages see these resources as the other kind.
  void redeclare(resource_kind from, resource_kind to) {
    for (resource_declaration& each : resources_) each.kind = each.kind == from ? to : each.kind;
  }

  pipeline_facts facts;

 private:
  std::span<resource_declaration> resources_;
  detail::function_ref<void(const refusal&)> refuse_;
  std::array<representation, resource_kind_count> forms_{};
};

// The same, for a stage that has to look at the host.
template <class Host>
class planner : public planning {
 public:
  planner(Host& host, const planning& common) : planning(common), host_(host) {}

  // For reading only.
  Host& host() const { return host_; }

 private:
  Host& host_;
};

// What a stage's `plan` returns. One that withdraws rewrites nothing.
enum class participation : bool { withdraw, take_part };

}  // namespace shlower
