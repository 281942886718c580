// Builds the arithmetic that a target lacks from the ops that every target has. The expansions are
// those that the other passes use.
#pragma once

#include <string_view>

#include "shlower/pass/pass.hpp"

namespace shlower {

inline constexpr enum_set<alu_op> expandable_alu_ops = [] {
  auto all = enum_set<alu_op>::range(alu_op::clz, alu_op::atan2);
  all.insert(alu_op::usub_sat);
  return all;
}();

struct lower_alu {
  static constexpr std::string_view name = "lower_alu";
  static constexpr bool is_pure = true;

  enum_set<alu_op> ops = expandable_alu_ops;  // no pass emits these either

  lower_alu start(planning& plan) const {
    plan.facts.lacking_alu = ops;
    return *this;
  }

  bool matches(const arithmetic<value>& op) const { return ops.contains(op.op) && expandable_alu_ops.contains(op.op); }

  static value rewrite(builder& b, const arithmetic<value>& op);
};

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/alu/alu_rules.hpp"
#endif
