// Collects the steps and the frame of one tape, and sorts the steps by how often they have to run. It decides
// nothing about what is emitted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "shlower/engine/tape.hpp"
#include "shlower/util/pod_list.hpp"

namespace shlower::detail {

class tape_writer {
 public:
  explicit tape_writer(std::uint32_t value_words) : value_words_(value_words) {}

  tape head;
  pod_list<premise> premises;
  reuse region = reuse::none;  // how far the steps that are added now are reused
  bool is_routine = false;

  // A tape this long is not worth its memory: a shader with many of them may yet be refused.
  static constexpr std::uint32_t growth_limit = 1024;

  void begin(const tape& started, const std::uint64_t* operands) {
    head = started;
    bits_.clear();
    roles_.clear();
    for (std::uint32_t i = 0; i < head.operand_words; ++i) new_word(operands[i], role::hole);
    while (!is_routine && bits_.size() < tape::least_operand_words) new_word(0, role::hole);
    clear_steps();
    inputs_.clear();
    outputs_.clear();
    premises.clear();
    region = reuse::none;
    is_discarded_ = false;
  }

  // The rest of the recording only looks for refusals.
  void discard() {
    head.is_kept = false;
    clear_steps();
    is_discarded_ = true;
  }

  // Slots.

  std::uint32_t new_number(std::uint64_t bits) { return new_word(bits, role::fixed); }
  std::uint32_t new_value() {
    if (is_discarded_) return 0;
    for (std::uint32_t i = 0; i < value_words_; ++i) new_word(0, role::local);
    return bits_.size() - value_words_;
  }
  // For the instruction that is being recorded.
  std::uint64_t bits_in(std::uint32_t at) const { return bits_[at]; }

  // Steps. What one uses is also its key, should it be reused. Operands may add steps of their own meanwhile.

  std::uint32_t begin_step() const { return uses_.size(); }
  std::uint32_t use_number(std::uint32_t at) { return uses_.push(at); }
  std::uint32_t use_value(std::uint32_t at) {
    for (std::uint32_t i = 0; i < value_words_; ++i) uses_.push(at + i);
    return at;
  }
  void use_attribute(std::uint64_t bits) {
    if (region != reuse::none) use_number(new_number(bits));
  }

  // With a `reach`, replay first looks for an equal step whose result is visible.
  void add(std::uint32_t begun, const step& made, arena& memory, std::optional<visibility> reach = {}) {
    if (is_discarded_) return uses_.truncate(begun);
    const bool varies = note_uses(begun);
    const bool is_hoisted = region == reuse::function;
    pod_list<step>& steps = is_hoisted ? (varies ? prologue_ : fixed_prologue_) : body_;
    if (is_hoisted) std::fill_n(&roles_[made.result], value_words_, varies ? role::hoisted : role::fixed);
    if (reach) steps.push(look_up(begun, made, memory));
    steps.push(made);
    if (reach) steps.push({step_kind::remember, {}, {}, {}, made.result, static_cast<std::uint32_t>(*reach)});
    uses_.truncate(begun);
  }

  // A step on numbers, which gives `bits` this time.
  std::uint32_t add_number(step made, std::uint64_t bits) {
    const auto varies = [&](std::uint32_t at) { return roles_[at] != role::fixed; };
    const bool is_hole = varies(made.a) || varies(made.b) || (made.kind != step_kind::answer && varies(made.c));
    made.result = new_word(bits, is_hole ? role::hole : role::fixed);
    if (!is_discarded_) (is_hole ? numbers_ : setup_).push(made);
    return made.result;
  }

  tape& finish(arena& memory) {
    if (head.yields_value && !is_discarded_) {
      use_value(head.result);
      note_uses(0);
      uses_.clear();
    }
    if (!is_routine && !body_.empty() && body_.back().kind == step_kind::host &&
        (!head.yields_value || body_.back().result == head.result)) {
      auto* last = static_cast<host_step*>(const_cast<void*>(body_.back().data));
      last->run = last->run_last;
    }
    if (!fixed_prologue_.empty()) setup_.push({.kind = step_kind::at_entry, .data = joined(memory, fixed_prologue_)});
    if (!prologue_.empty()) {
      const prologue* kept =
          &memory.keep(prologue{joined(memory, prologue_), memory.copy(inputs_.all()), memory.copy(outputs_.all()),
                                memory.words(prologue::rows * (inputs_.size() + outputs_.size()))});
      setup_.push({.kind = step_kind::forget, .data = kept});
      numbers_.push({.kind = step_kind::hoist, .data = kept});
    }
    head.setup = joined(memory, setup_);
    head.steps = joined(memory, numbers_, body_.all());
    head.premises = memory.copy(premises.all());
    head.frame = memory.copy(bits_.all()).data();
    return memory.keep(head);
  }

 private:
  // A word that is `fixed` is the same throughout a function.
  enum class role : std::uint8_t { fixed, local, hole, prologue_input, hoisted, prologue_output };

  std::uint32_t new_word(std::uint64_t bits, role is) {
    bits_.push(bits);
    roles_.push(is);
    return bits_.size() - 1;
  }

  void clear_steps() {
    for (pod_list<step>* steps : {&setup_, &fixed_prologue_, &numbers_, &prologue_, &body_}) steps->clear();
  }

  // Notes what passes into and out of the prologue. Returns whether any word is not fixed.
  bool note_uses(std::uint32_t begun) {
    const bool is_hoisted = region == reuse::function;
    bool varies = false;
    for (const std::uint32_t at : uses_.all().subspan(begun)) {
      varies = varies || roles_[at] != role::fixed;
      if (roles_[at] != (is_hoisted ? role::hole : role::hoisted)) continue;
      roles_[at] = is_hoisted ? role::prologue_input : role::prologue_output;
      (is_hoisted ? inputs_ : outputs_).push(at);
    }
    return varies;
  }

  step look_up(std::uint32_t begun, const step& made, arena& memory) {
    const bool is_hoisted = region == reuse::function;
    const std::span<const std::uint32_t> used = uses_.all().subspan(begun);
    auto* key = reinterpret_cast<std::uint32_t*>(memory.words(used.size() / 2 + 1));
    key[0] = new_number(std::uint64_t{type_word(made.to)} << 40 | std::uint64_t{type_word(made.from)} << 16 |
                        static_cast<unsigned>(made.op) << 8 | static_cast<unsigned>(made.kind) << 1 |
                        (is_hoisted ? 1U : 0U));
    std::ranges::copy(used, key + 1);
    step found{step_kind::look_up, {}, {}, {}, made.result, static_cast<std::uint32_t>(used.size() + 1), 0, 0, key};
    const auto varies = [&](std::uint32_t at) { return roles_[at] != role::fixed; };
    if (is_hoisted || std::ranges::count_if(used, varies) != 1) return found;
    found.kind = step_kind::look_up_one;
    found.c = *std::ranges::find_if(used, varies);
    found.b = new_number(0);
    new_number(0);
    setup_.push({.kind = step_kind::forget, .b = found.b});
    return found;
  }

  static const step* joined(arena& memory, const pod_list<step>& first, std::span<const step> second = {}) {
    auto* all = reinterpret_cast<step*>(memory.words((first.size() + second.size() + 1) * words_in<step>));
    new (std::uninitialized_copy(second.begin(), second.end(),
                                 std::uninitialized_copy(first.all().begin(), first.all().end(), all))) step();
    return all;
  }

  std::uint32_t value_words_;
  bool is_discarded_ = false;
  pod_list<std::uint64_t, 64> bits_;
  pod_list<role, 64> roles_;
  pod_list<step> setup_;           // once in a function: numbers,
  pod_list<step> fixed_prologue_;  // and then code
  pod_list<step> numbers_;         // for each instruction
  pod_list<step> prologue_;        // once in a function for each of the numbers that it takes
  pod_list<step> body_;
  pod_list<std::uint32_t> uses_;
  pod_list<std::uint32_t> inputs_;
  pod_list<std::uint32_t> outputs_;
};

}  // namespace shlower::detail
