// Turns accesses through a path in a UBO or an SSBO into accesses at a byte offset.
//
// Each access gets the qualifiers of the variable and of every member on its path. Whole structs,
// arrays and matrices go vector by vector, long arrays in a loop, and a row-major column lane by lane.
#pragma once

#include <string_view>

#include "shlower/pass/pass.hpp"

namespace shlower {

struct lower_references {
  static constexpr std::string_view name = "lower_references";
  static constexpr bool is_pure = true;
  static constexpr bool only_changes_form = true;

  bool ubos = true;
  bool ssbos = true;
  bool push_constants = false;
  bool workgroup = false;

  participation plan(planning& plan) const {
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

  static value rewrite(builder& b, const load_reference<value>& load);
  static void rewrite(builder& b, const store_reference<value>& store);
  void rewrite(builder& b, const copy_reference<value>& copy) const;
  static value rewrite(builder& b, const atomic_reference<value>& atomic);
  static value rewrite(builder& b, const array_length<value>& length);
  static value rewrite(builder& b, const locate_reference<value>& pointer);
  static value rewrite(builder& b, const tile_reference<value>& tile);

 private:
  bool takes(resource_kind kind) const {
    return (kind == resource_kind::ubo && ubos) || (kind == resource_kind::ssbo && ssbos) ||
           (kind == resource_kind::push_constant && push_constants) || (kind == resource_kind::workgroup && workgroup);
  }
};

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/buffers/reference_rules.hpp"
#endif
