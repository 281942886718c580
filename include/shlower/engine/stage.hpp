// A stage's rules behind plain function pointers, so that the recorder need not know the passes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "shlower/engine/tape.hpp"
#include "shlower/pass/pass.hpp"

namespace shlower::detail {

struct rule {
  using action = value (*)(void* stage, builder&, const void* op);

  bool (*matches)(const void* stage, const void* op) = nullptr;  // null if it always does
  action rewrite = nullptr;
  action amend = nullptr;
};

struct stage_table {
  std::string_view name = "unnamed pass";
  bool is_pure = false;
  bool leaves_none = false;
  std::uint32_t (*answer)(void* stage, std::uint64_t question, std::uint32_t about) = nullptr;
  std::array<rule, vocabulary::size> rules{};
};

struct stage_ref {
  void* stage;  // null if it takes no part
  const stage_table* table;

  std::uint32_t answer(std::uint64_t question, std::uint32_t about) const {
    return table->answer(stage, question, about);
  }

  bool matches(op_ref op) const {
    const rule& found = table->rules[op.number];
    return stage && found.rewrite && (!found.matches || found.matches(stage, op.op));
  }
};

// Gives a void action's result as a value that does not exist.
template <class Op>
value result_of(auto&& action) {
  if constexpr (yields_value<Op>) {
    return action();
  } else {
    action();
    return {};
  }
}

template <class Stage, class Op>
constexpr rule rule_for() {
  rule made;
  if constexpr (has_rule<Stage, Op>) {
    made.rewrite = [](void* stage, builder& b, const void* op) {
      return result_of<Op>([&] { return static_cast<Stage*>(stage)->rewrite(b, *static_cast<const Op*>(op)); });
    };
    if constexpr (requires(const Stage& stage, const Op& op) { stage.matches(op); }) {
      made.matches = [](const void* stage, const void* op) -> bool {
        return static_cast<const Stage*>(stage)->matches(*static_cast<const Op*>(op));
      };
    }
  }
  if constexpr (amends<Stage, Op>) {
    made.amend = [](void* stage, builder& b, const void* op) {
      return result_of<Op>([&] { return b.emit(static_cast<Stage*>(stage)->amend(*static_cast<const Op*>(op))); });
    };
  }
  return made;
}

template <class Stage, template <class> class... Ops>
constexpr stage_table table_for(op_list<Ops...> /*all*/) {
  stage_table made{.rules = {rule_for<Stage, Ops<value>>()...}};
  if constexpr (requires { Stage::name; }) made.name = Stage::name;
  if constexpr (requires { Stage::is_pure; }) made.is_pure = Stage::is_pure;
  if constexpr (requires { Stage::leaves_none; }) made.leaves_none = Stage::leaves_none;
  if constexpr (requires(Stage & stage) { stage.answer(std::uint64_t{}, std::uint32_t{}); }) {
    made.answer = [](void* stage, std::uint64_t question, std::uint32_t about) -> std::uint32_t {
      return static_cast<Stage*>(stage)->answer(question, about);
    };
  }
  return made;
}

template <class Stage>
inline constexpr stage_table table_of = table_for<Stage>(vocabulary{});

// The shape's tape for these stages and operands, if there is one. Asking is also how stages learn of the instruction.
SHLOWER_INLINE inline tape* find_tape(const shape& wanted, std::uint64_t mode, const stage_ref* stages,
                                      const std::uint64_t* operands) {
  const auto holds = [&](const tape& candidate) SHLOWER_INLINE {
    for (const premise& each : candidate.premises) {  // NOLINT(readability-use-anyofallof): that is not inlined
      const auto about = each.is_operand ? static_cast<std::uint32_t>(operands[each.about]) : each.about;
      if (stages[each.stage].answer(each.question, about) != each.answer) return false;
    }
    return true;
  };
  tape* found = wanted.tapes;
  while (found && (found->mode != mode || !holds(*found))) found = found->next;
  return found;
}

}  // namespace shlower::detail
