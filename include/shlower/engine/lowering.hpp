// One run over a shader: decode and record, plan, declare, replay. Only the last two change the shader, and
// they cannot fail.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shlower/engine/emitters.hpp"
#include "shlower/engine/report.hpp"
#include "shlower/engine/splitter.hpp"

namespace shlower {

// How many loads, stores and other ops, arithmetic aside, a run may emit.
inline constexpr std::uint64_t growth_allowance = 1 << 18;
inline constexpr std::uint64_t growth_per_instruction = 64;

namespace detail {

// An instruction to rewrite. With the operands, these are the list of ops that an analysis can work on.
template <class Host>
struct task {
  SHLOWER_INLINE explicit task(instruction_t<Host> old) : instruction(old) {}

  instruction_t<Host> instruction;
  tape* plays = nullptr;
  scope where;
  std::uint32_t position = 0;
};

// What one run leaves to the next: the tapes, and memory to work in.
template <class Host>
struct kept_state {
  explicit kept_state(const pipeline_facts& facts) : b(make_recorder(host_table_of<Host>, facts, store)) {
    split.residue_mask = std::clamp(std::bit_floor(facts.buffer_alignment), 16U, 64U) - 1;
    split.b = b.get();
    split.memory = &store.memory;
  }

  // Whether the rules would emit the same for this host and these facts.
  bool suits(Host& host, const pipeline_facts& facts) const {
    const auto still_holds = [&](const supported_op& each) {
      return host_table_of<Host>.supports(&host, each.op, each.of) == each.is_supported;
    };
    return facts == b->facts() && std::ranges::all_of(store.supports, still_holds);
  }

  std::size_t bytes() const {
    return store.bytes() + split.key.bytes() + split.operands.bytes() + tasks.capacity() * sizeof(task<Host>) +
           replay.values.bytes();
  }

  tape_store store;
  std::unique_ptr<recorder> b;
  split_state split;
  std::vector<task<Host>> tasks;
  player_memory<Host> replay;
};

// Each stage is an optional, and the last is `legalize`.
template <class Host, class... Stages>
class lowering {
  static constexpr std::size_t stage_count = sizeof...(Stages);
  static_assert(stage_count <= 32, "shlower: a pipeline has at most 31 passes");

 public:
  lowering(Host& host, std::tuple<std::optional<Stages>...>& stages, planner<Host>& plan, report<Host>& problems,
           kept_state<Host>& kept)
      : host_(host), stages_(stages), plan_(plan), problems_(problems), kept_(kept), split_(kept.split) {}

  result run(const trace_hook& trace) {
    const auto refuse = [&](const refusal& why) { problems_.add(why); };
    run_state state{&host_, refs_, refuse};
    run_ = &state;
    state.mode = take_roll();
    state.keeps_tapes = split_.makes_holes = are_pure();
    state.serial = ++split_.serial;

    decode_all();
    plan();
    if (!problems_.empty()) return {.diagnostics = problems_.take()};
    if (is_lowered_already()) return {};

    result done;
    done.changed = declare();
    state.is_replaying = true;
    state.serial = ++split_.serial;
    state.trace = trace ? &trace : nullptr;
    state.keeps_tapes = state.keeps_tapes && !trace;
    done.rewritten = replay();
    done.changed = done.changed || done.rewritten != 0;
    if (done.changed) finish();
    return problems_.empty() ? done : result{.diagnostics = problems_.take()};
  }

 private:
  // No code is made for the ops that no pass has a rule for.
  template <class Op>
  static constexpr bool is_handled = [] {
    constexpr std::array<bool, stage_count> rules{has_rule<Stages, rebind_t<Op, value>>...};
    return std::ranges::count(rules.begin(), rules.end() - 1, true) != 0;
  }();

  // Calls `action(optional_stage, number)`.
  void for_each_stage(auto&& action) {
    std::uint32_t number = 0;
    std::apply([&](auto&... stage) { (action(stage, number++), ...); }, stages_);
  }

  bool are_pure() const {
    return std::ranges::all_of(refs_, [](const stage_ref& each) { return !each.stage || each.table->is_pure; });
  }

  // Notes which stages take part. The low half of the result has a bit for each, and the high half if it is narrowed.
  std::uint64_t take_roll() {
    std::uint64_t mode = 0;
    for_each_stage([&]<class Stage>(std::optional<Stage>& stage, std::uint32_t number) {
      refs_[number] = {stage ? &*stage : nullptr, &table_of<Stage>};
      if (stage) mode |= std::uint64_t{1} << number;
      if constexpr (requires { stage->is_narrowed(); }) {
        if (stage && stage->is_narrowed()) mode |= std::uint64_t{1} << (32 + number);
      }
    });
    return mode;
  }

  void decode_all() {
    kept_.tasks.clear();
    split_.operands.clear();
    std::uint32_t position = 0;
    host_.for_each_instruction([&](instruction_t<Host> instruction) SHLOWER_INLINE {
      host_.decode(instruction, [&]<class Op>(const Op& op) SHLOWER_INLINE {
        if constexpr (std::is_same_v<Op, escape>) {
          escapes_.emplace_back(site<Host>{instruction, position}, op);
        } else if constexpr (is_handled<Op>) {
          if (room_ >= 0) take(op, instruction, position);
        }
      });
      ++position;
    });
    if (room_ >= 0) return;
    problems_.add({error_code::limit_exceeded,
                   "the shader would grow by more than 262144 accesses, and 64 for each that it has",
                   "access large structs in parts"});
  }

  template <class Op, bool Models>
  using splitter_for = splitter<Host, Models, !emits<Host, rebind_t<Op, value_t<Host>>>>;

  template <class Op>
  SHLOWER_INLINE void take(const Op& op, const instruction_t<Host>& instruction, std::uint32_t position) {
    const std::size_t first = split_.operands.size();
    split_.key.clear();
    split_.operands.reserve_more(split_state::operand_room(0, words_in<value_t<Host>>));
    {
      splitter_for<Op, false> to(host_, split_);
      to.begin(op_traits<Op>::number);
      convert_op(op, to);
    }
    if (std::uint64_t* unknown = add_known_task(instruction, position, first)) [[unlikely]] {
      add_new_task(model(op, first, unknown), instruction, position, first);
    }
  }

  // If the key's shape is new, gives the place for it instead.
  SHLOWER_NOINLINE std::uint64_t* add_known_task(instruction_t<Host> instruction, std::uint32_t position,
                                                 std::size_t first) {
    const auto [entry, is_new] = kept_.store.shapes.find_or_add(split_.key.all(), words_in<shape>);
    if (is_new) [[unlikely]]
      return entry;
    add_task(*std::launder(reinterpret_cast<shape*>(entry)), instruction, position, first);
    return nullptr;
  }
  SHLOWER_NOINLINE void add_new_task(shape& found, instruction_t<Host> instruction, std::uint32_t position,
                                     std::size_t first) {
    add_task(found, instruction, position, first);
  }

  template <class Op>
  SHLOWER_NOINLINE shape& model(const Op& op, std::size_t first, void* place) {
    split_.key.clear();
    split_.operands.truncate(split_.first_operand = first);
    split_.derived.clear();
    split_.sums.clear();
    split_.layouts.clear();
    arena& memory = kept_.store.memory;
    splitter_for<Op, true> to(host_, split_);
    const op_ref made = op_ref::to(memory.keep(convert_op(op, to)));
    shape& found = *new (place) shape{nullptr, made, memory.copy(split_.derived.all()), memory.copy(split_.sums.all()),
                                      memory.copy(split_.layouts.all())};
    found.unkept = {.owner = &found,
                    .operand_words = static_cast<std::uint32_t>(split_.operands.size() - first),
                    .involved = UINT32_MAX};
    return found;
  }

  SHLOWER_INLINE void add_task(shape& found, const instruction_t<Host>& instruction, std::uint32_t position,
                               std::size_t first) {
    tape& plays = tape_for(found, instruction, position, &split_.operands[first]);
    if (plays.ran == 0) return split_.operands.truncate(first);
    ran_ |= plays.ran;
    room_ += static_cast<std::int64_t>(growth_per_instruction) - plays.growth;
    task<Host>& added = kept_.tasks.emplace_back(instruction);
    added.plays = &plays;
    added.position = position;
    if constexpr (offers<Host>(capability::scopes)) {
      added.where = host_.scope_of(instruction);
    } else {
      added.where = {.function = position};
    }
  }

  SHLOWER_INLINE tape& tape_for(shape& found, const instruction_t<Host>& instruction, std::uint32_t position,
                                const std::uint64_t* operands) {
    tape* known = find_tape(found, run_->mode, refs_.data(), operands);
    return known ? *known : record(found, instruction, position, operands);
  }

  // Of a tape that cannot be kept, only its effects on the run are.
  SHLOWER_NOINLINE tape& record(shape& found, instruction_t<Host> instruction, std::uint32_t position,
                                const std::uint64_t* operands) {
    const site<Host> at{instruction, position};
    problems_.move_to(&at);
    tape& made = kept_.b->record(*run_, found, operands);
    problems_.move_to(nullptr);
    if (made.is_kept) return made;
    found.unkept.ran = made.ran;
    found.unkept.growth = made.growth;
    kept_.b->release();
    return found.unkept;
  }

  void plan() {
    for_each_stage([&](auto& stage, std::uint32_t /*number*/) {
      if constexpr (requires { stage->plan(plan_); }) {
        if (stage && stage->plan(plan_) == participation::withdraw) stage.reset();
      }
    });
    for (const auto& [at, use] : escapes_) {
      if (plan_.form_of(use.resource.kind) == representation::unchanged) continue;
      problems_.move_to(&at);
      problems_.add({error_code::unknown_use, use.reason, use.remedy, use.resource});
    }
    problems_.move_to(nullptr);

    // Tapes that a stage had a hand in are looked up again if it has withdrawn or narrowed.
    const std::uint64_t before = std::exchange(run_->mode, take_roll());
    const std::uint64_t changed = before ^ run_->mode;
    if (changed == 0 || !run_->keeps_tapes || !problems_.empty()) return;
    const std::uint64_t* operands = &split_.operands[0];
    for (task<Host>& each : kept_.tasks) {
      if ((each.plays->involved & (changed | changed >> 32)) != 0)
        each.plays = &tape_for(*each.plays->owner, each.instruction, each.position, operands);
      operands += each.plays->operand_words;
    }
  }

  // A host whose lowered form is again a path would otherwise be rewritten on every run.
  bool is_lowered_already() {
    if constexpr (offers<Host>(capability::lowered_forms)) {
      bool is_done = true;
      for_each_stage([&](auto& stage, std::uint32_t number) {
        const bool has_work = (ran_ >> number & 1) != 0 || requires { stage->declare(host_); };
        is_done = is_done && !(stage && has_work && !requires { stage->only_changes_form; });
      });
      for (std::size_t index = 0; is_done && index < resource_kind_count; ++index) {
        const auto kind = static_cast<resource_kind>(index);
        is_done = plan_.form_of(kind) == representation::unchanged || host_.is_represented(kind, plan_.form_of(kind));
      }
      return is_done;
    }
    return false;
  }

  // Returns whether any declaration changed.
  bool declare() {
    bool changed = false;
    if constexpr (offers<Host>(capability::representations)) {
      for (std::size_t index = 0; index < resource_kind_count; ++index) {
        const auto kind = static_cast<resource_kind>(index);
        if (plan_.form_of(kind) != representation::unchanged) changed |= host_.represent(kind, plan_.form_of(kind));
      }
    }
    for_each_stage([&](auto& stage, std::uint32_t /*number*/) {
      if constexpr (requires { stage->declare(host_); }) {
        if (stage) stage->declare(host_);
        changed = changed || stage;
      }
    });
    return changed;
  }

  SHLOWER_NOINLINE std::size_t replay() {
    player<Host> out(host_, kept_.replay, refs_.data());
    const bool keeps_tapes = run_->keeps_tapes;
    std::size_t untouched = 0;
    for (std::uint32_t i = 0; i < tape::least_operand_words; ++i) split_.operands.push(0);
    const std::uint64_t* operands = &split_.operands[0];
    for (const task<Host>& each : kept_.tasks) {
      tape& plays = each.plays->is_kept && keeps_tapes ? *each.plays : record_again(each, operands);
      std::memcpy(plays.frame, operands, tape::least_operand_words * sizeof(*operands));
      for (std::uint32_t i = tape::least_operand_words; i < plays.operand_words; ++i) plays.frame[i] = operands[i];
      operands += plays.operand_words;
      plays.ran != 0 ? out.replace(each.instruction, each.where, plays) : void(++untouched);
      if (!plays.is_kept) kept_.b->release();
    }
    return kept_.tasks.size() - untouched;
  }

  SHLOWER_NOINLINE tape& record_again(const task<Host>& each, const std::uint64_t* operands) {
    const std::string text = run_->trace ? describe(host_, {each.instruction, each.position}) : "";
    run_->instruction = text;
    shape& wanted = *each.plays->owner;
    tape* known = run_->keeps_tapes ? find_tape(wanted, run_->mode, refs_.data(), operands) : nullptr;
    return known ? *known : kept_.b->record(*run_, wanted, operands);
  }

  // A host that has worked on a copy can still refuse.
  void finish() {
    if constexpr (std::is_void_v<decltype(host_.finish())>) {
      host_.finish();
    } else if (const std::optional<refusal> why = host_.finish()) {
      problems_.add(*why);
    }
  }

  Host& host_;
  std::tuple<std::optional<Stages>...>& stages_;
  planner<Host>& plan_;
  report<Host>& problems_;
  kept_state<Host>& kept_;
  split_state& split_;
  run_state* run_ = nullptr;
  std::array<stage_ref, stage_count> refs_{};
  std::uint32_t ran_ = 0;
  std::int64_t room_ = growth_allowance;
  std::vector<std::pair<site<Host>, escape>> escapes_;
};

}  // namespace detail
}  // namespace shlower
