// What a pass is. docs/passes.md explains each member with examples.
//
// A pass holds options. Its `start(planner)` makes the stage that holds the state of one run; without
// it, the stage is a copy of the pass. A stage may have:
//   rewrite(b, op)           a rule, whose ops go to the later stages
//   matches(op)              whether the rule applies
//   amend(op)                adjusts an op that passes by, without being a reason to rewrite its instruction
//   answer(question, about)  serves the rules' `ask` and `later`
//   plan(planner)            may refuse, change a kind's representation, or withdraw
//   declare(host)            adds declarations, once every plan has succeeded
//   is_narrowed()            whether `matches` and `amend` now take less than they can; `plan` may turn it on
// and these constants:
//   name
//   is_pure                  its rules depend only on the op, the options, the facts and the answers. Then their
//                            tapes have holes and are kept; else they run for each instruction, and again after
//                            `declare`.
//   only_changes_form        it has nothing to do where the host `is_represented` already
//   leaves_none              an op that it matches must not reach the host
#pragma once

#include <optional>
#include <type_traits>

#include "shlower/pass/offset.hpp"
#include "shlower/pass/plan.hpp"
#include "shlower/util/member_names.hpp"

namespace shlower {

namespace detail {

template <class Stage, class Op>
concept has_rule = requires(Stage& stage, builder& b, const Op& op) {
  stage.rewrite(b, op);
};

template <class Stage, class Op>
concept amends = requires(Stage& stage, const Op& op) {
  stage.amend(op);
};

template <class Stage, class List = vocabulary>
inline constexpr bool takes_an_op = false;
template <class Stage, template <class> class... Ops>
inline constexpr bool takes_an_op<Stage, op_list<Ops...>> =
    ((has_rule<Stage, Ops<value>> || amends<Stage, Ops<value>>) || ...);

SHLOWER_MEMBER_NAME(rewrite);
SHLOWER_MEMBER_NAME(start);
SHLOWER_MEMBER_NAME(plan);
SHLOWER_MEMBER_NAME(declare);

template <class Pass>
inline constexpr bool is_pass = [] {
  if constexpr (std::is_class_v<Pass> && std::is_copy_constructible_v<Pass>) {
    return takes_an_op<Pass> || std::is_final_v<Pass> ||
           (!names_rewrite<Pass> && (names_start<Pass> || names_plan<Pass> || names_declare<Pass>));
  }
  return false;
}();
template <class Pass>
inline constexpr bool is_pass<std::optional<Pass>> = is_pass<Pass>;

}  // namespace detail

// A struct with a rule that takes one of the ops; or one with no rule that starts a stage, plans or declares.
// What `when` gives is a pass too.
template <class Pass>
concept pass = detail::is_pass<Pass>;

// The pass if `wanted`, else nothing: a choice made at run time.
template <class Pass>
std::optional<Pass> when(bool wanted, const Pass& chosen) {
  return wanted ? std::optional(chosen) : std::nullopt;
}

}  // namespace shlower
