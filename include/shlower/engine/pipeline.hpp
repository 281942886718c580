// The recorder's half that deals in ops and control flow. An op goes to the first stage that has a
// rule for it, what that rule emits goes to the stages after it, and what no stage takes goes to the host.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shlower/engine/value_recorder.hpp"

namespace shlower::detail {

class pipeline final : public value_recorder {
 public:
  pipeline(const host_table& host, const pipeline_facts& given, tape_store& store)
      : value_recorder(host, given, store), writer_(host.value_words) {}

  tape& record(const run_state& run, shape& wanted, const std::uint64_t* operands) override {
    run_ = &run;
    out_ = &writer_;
    start_ = memory().here();
    begin_shape(wanted);
    out_->begin(
        {.owner = &wanted, .mode = run.mode, .operand_words = wanted.unkept.operand_words, .is_kept = run.keeps_tapes},
        operands);
    next_stage_ = 0;
    if (!claims(wanted.op)) return finish({});
    for (const derived_operand& each : wanted.derived) derive(each);
    return finish(send(wanted.op));
  }

  void release() override { memory().rewind(start_); }

  std::uint32_t ask(std::uint64_t question, const immediate& about) override {
    const value subject = about.in(*this);
    const bool is_operand = !subject.literal() && slot_in(subject) < out_->head.operand_words;
    const auto number = static_cast<std::uint32_t>(is_operand ? out_->bits_in(slot_in(subject)) : bits_of(subject));
    const std::uint32_t answer = run_->stages[next_stage_ - 1].answer(question, number);
    add_premise({question, next_stage_ - 1, is_operand ? slot_in(subject) : number, answer, is_operand});
    return answer;
  }

  immediate later(std::uint64_t question, const immediate& about) override {
    const std::uint32_t stage = next_stage_ - 1;
    const std::array key{constant(u64, question), about.in(*this), constant(u32, stage)};
    return immediate(reused_number({answer_tag, u32, key}, [&] {
      const step made{.kind = step_kind::answer, .a = number_slot(key[0]), .b = number_slot(key[1]), .c = stage};
      const auto number = static_cast<std::uint32_t>(out_->bits_in(made.b));
      return hole_in(out_->add_number(made, run_->stages[stage].answer(question, number)), u32);
    }));
  }

  value routine(routine_key key, const routine_operands<value>& operands, type result,
                function_ref<value()> body) override {
    if (!can_call) return body();
    std::vector<type> types;
    std::vector<std::uint32_t> arguments;
    const std::uint32_t begun = begin_step();
    for (const value* each : operands) {
      types.push_back(each->type());
      arguments.push_back(use_value(*each));
    }
    std::vector<std::uint64_t> name(key.words().begin(), key.words().end());
    name.insert(name.end(), {operands.presence(), std::uint64_t{type_word(result)} << 8 | next_stage_,
                             run_->keeps_tapes ? 0 : run_->serial});
    for (const type each : types) name.push_back(type_word(each));
    const auto [entry, is_new] = store_.routines.find_or_add(name, words_in<shape>);
    shape& found = is_new ? *new (entry) shape() : *std::launder(reinterpret_cast<shape*>(entry));
    const tape* defined = find_tape(found, run_->mode, run_->stages.data(), nullptr);
    if (!defined) defined = &define(found, operands, body);

    for (const premise& each : defined->premises) add_premise(each);
    out_->head.ran |= defined->ran;
    out_->head.involved |= defined->involved;
    out_->head.is_kept = out_->head.is_kept && defined->is_kept;
    out_->region = reuse::none;
    return add(begun, {.kind = step_kind::call,
                       .to = result,
                       .data = &memory().keep(signature{memory().copy(types), memory().copy(arguments), defined})});
  }

 private:
  value send(op_ref op) override {
    const std::uint32_t from = next_stage_;
    for (std::uint32_t stage = from; stage < run_->stages.size(); ++stage) {
      const stage_ref& next = run_->stages[stage];
      const rule& found = next.table->rules[op.number];
      const bool rewrites = next.matches(op);
      if (!rewrites && !(next.stage && found.amend)) continue;
      out_->head.involved |= 1U << stage;
      out_->head.ran |= rewrites ? 1U << stage : 0;
      if (rewrites) trace(next.table->name, op);
      next_stage_ = stage + 1;
      depth_ += rewrites ? 1 : 0;
      const value made = (rewrites ? found.rewrite : found.amend)(next.stage, *this, op.op);
      depth_ -= rewrites ? 1 : 0;
      next_stage_ = from;
      return made;
    }
    return leave(op);
  }

  value leave(op_ref op) {
    const auto emitter = host_.emitters[op.number];
    const auto is_passed_over = [&](const stage_ref& each) {
      return (!emitter || each.table->leaves_none) && each.matches(op);
    };
    if (std::ranges::any_of(passes(), is_passed_over)) {
      out_->head.involved = UINT32_MAX;
      return refuse(
          {error_code::missing_pass, "a pass emits " + std::string(op.name) + " after the pass that lowers it",
           "give the passes in the order of the manual"},
          op.result);
    }
    require(emitter != nullptr, op.name);
    trace("host", op);
    return emitter ? emitter(*this, run_->host, op.op) : constant(op.result, 0);
  }

  bool is_taken(op_ref op) override { return host_.emitters[op.number] || claims(op); }

  // All stages but the last, which only fits ops to the host.
  std::span<const stage_ref> passes() const { return run_->stages.first(run_->stages.size() - 1); }

  // Whether a later pass would rewrite the op.
  bool claims(op_ref op) {
    for (std::uint32_t stage = next_stage_; stage < passes().size(); ++stage) {
      if (!passes()[stage].matches(op)) continue;
      out_->head.involved |= 1U << stage;
      return true;
    }
    return false;
  }

  void trace(std::string_view stage, op_ref op) const {
    if (run_->trace) (*run_->trace)({run_->instruction, stage, op.name, depth_});
  }

  void add_premise(const premise& found) {
    if (std::ranges::count(out_->premises.all(), found) == 0) out_->premises.push(found);
  }

  value read_once(const resource<value>& source, std::uint32_t field, type of, function_ref<value()> make) override {
    const std::array key{source.index ? share(*source.index) : constant(u32, 0), source.id.in(*this),
                         constant(u32, next_stage_ << 16 | field)};
    return reused({descriptor_tag + (source.non_uniform ? 1 : 0), of, key}, key[0].parts().reach, make);
  }

  value if_else(const value& condition, function_ref<value()> if_true, function_ref<value()> if_false) override {
    if (condition.is_constant()) return bits_of(condition) != 0 ? if_true() : if_false();
    if (!can_branch) {
      refuse({error_code::missing_capability, "this needs a branch, and the host cannot add one",
              "add begin_if, begin_else, end_if and phi to the adapter"},
             u32);
    }
    out_->region = reuse::none;
    const std::uint32_t begun = begin_step();
    add_statement(begun, {.kind = step_kind::begin_if, .a = use_value(condition)});
    step merge{step_kind::phi};
    const auto side = [&](function_ref<value()> make, std::uint32_t& result, step_kind closing) {
      enter_branch();
      const value made = make();
      if (made.exists()) result = use_value(made);
      leave_branch();
      add_statement(begin_step(), {closing});
      return made;
    };
    const value first = side(if_true, merge.a, step_kind::begin_else);
    side(if_false, merge.b, step_kind::end_if);
    merge.to = first.type();
    return first.exists() ? add(begun, merge) : first;
  }

  void do_while(std::span<value> state, function_ref<value()> body) override {
    if (!can_loop) {
      refuse({error_code::missing_capability, "this needs a loop, and the host cannot add one",
              "add begin_loop and end_loop to the adapter"},
             u32);
    }
    out_->region = reuse::none;
    std::vector<type> types;
    for (const value& each : state) types.push_back(each.type());
    const auto carry = [&] {
      std::vector<std::uint32_t> slots;
      for (const value& each : state) slots.push_back(use_value(each));
      return &memory().keep(signature{memory().copy(types), memory().copy(slots)});
    };
    const std::uint32_t begun = begin_step();
    step opening{.kind = step_kind::begin_loop, .data = carry()};
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = in_slot(out_->new_value(), types[i]);
    opening.result = slot_in(state[0]);
    add_statement(begun, opening);

    enter_branch();
    const std::uint32_t again = use_value(body());
    const signature* next = carry();
    leave_branch();
    add_statement(begun, {.kind = step_kind::end_loop, .a = again, .data = next});
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = in_slot(next->operands[i], types[i]);
  }

  // A routine has a tape of its own, whose operands are the parameters.
  tape& define(shape& routine, const routine_operands<value>& operands, function_ref<value()> body) {
    tape_writer inner(host_.value_words);
    tape_writer* outer = std::exchange(out_, &inner);
    std::vector<std::uint32_t> hidden = hide_values();
    inner.is_routine = true;
    inner.begin({.owner = &routine, .mode = run_->mode, .is_kept = true}, nullptr);
    std::vector<value> arguments;
    for (value* each : operands)
      arguments.push_back(std::exchange(*each, share(in_slot(inner.new_value(), each->type()))));
    tape& made = finish(body());
    for (std::size_t i = 0; i < arguments.size(); ++i) *operands.begin()[i] = arguments[i];
    show_values(std::move(hidden));
    out_ = outer;
    if (made.is_kept) start_ = memory().here();
    return made;
  }

  void derive(const derived_operand& wanted) {
    value made;
    if (wanted.outer.empty()) {
      out_->region = reuse::scope;
      made = lane(wanted.from, wanted.lane);
      out_->region = reuse::none;
    } else {
      byte_offset flat;
      for (const outer_index<value>& each : wanted.outer) flat.add_index(each.index, each.stride);
      flat.add_index(wanted.from, 1);
      made = flat.evaluate_shared(*this);
    }
    const std::uint32_t begun = begin_step();
    add_statement(begun, {.kind = step_kind::copy, .result = slot_in(wanted.result), .a = use_value(made)});
  }

  tape& finish(const value& result) {
    tape& head = out_->head;
    head.yields_value = result.exists();
    if (result.exists()) head.result = materialize(result);
    head.next = head.owner->tapes;
    tape& made = out_->finish(memory());
    if (made.is_kept) made.owner->tapes = &made;
    return made;
  }

  tape_writer writer_;
  arena::position start_;
  std::uint32_t next_stage_ = 0;
  unsigned depth_ = 0;
};

SHLOWER_FUNCTION std::unique_ptr<recorder> make_recorder(
    const host_table& host, const pipeline_facts& facts,  // NOLINT(misc-definitions-in-headers)
    tape_store& store) {
  return std::make_unique<pipeline>(host, facts, store);
}

}  // namespace shlower::detail
