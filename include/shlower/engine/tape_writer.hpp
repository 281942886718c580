// Collects the steps and the frame of one tape. It decides nothing about what is emitted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "shlower/engine/tape.hpp"

namespace shlower::detail {

class tape_writer {
 public:
  explicit tape_writer(std::uint32_t value_words) : value_words_(value_words) {
    frame_.reserve(64);
    body_.reserve(16);
    prologue_.reserve(32);
  }

  tape head;
  std::vector<premise> premises;
  reuse region = reuse::none;  // how far the steps that are added now are reused
  bool is_routine = false;

  // A tape this long is not worth its memory: a shader with many of them may yet be refused.
  static constexpr std::uint32_t growth_limit = 1024;

  // The rest of the recording only looks for refusals.
  void discard() {
    head.is_kept = false;
    for (std::vector<step>* steps : {&numbers_, &prologue_, &body_}) steps->clear();
    is_discarded_ = true;
  }

  void begin(const tape& started, const std::uint64_t* operands) {
    head = started;
    frame_.clear();
    for (std::uint32_t i = 0; i < head.operand_words; ++i) frame_.push_back({operands[i], role::hole});
    for (std::vector<step>* steps : {&numbers_, &prologue_, &body_}) steps->clear();
    inputs_.clear();
    outputs_.clear();
    premises.clear();
    region = reuse::none;
    is_discarded_ = false;
  }

  // Slots.

  std::uint32_t new_number(std::uint64_t bits) {
    frame_.push_back({bits, role::plain});
    return static_cast<std::uint32_t>(frame_.size() - 1);
  }
  std::uint32_t new_value() {
    if (is_discarded_) return 0;
    for (std::uint32_t i = 0; i < value_words_; ++i)
      frame_.push_back({0, region == reuse::function ? role::hoisted : role::plain});
    return static_cast<std::uint32_t>(frame_.size()) - value_words_;
  }
  // For the instruction that is being recorded.
  std::uint64_t bits_in(std::uint32_t at) const { return frame_[at].bits; }

  // Steps. What one uses is also its key, should it be reused. Operands may add steps of their own meanwhile.

  std::size_t begin_step() const { return uses_.size(); }
  std::uint32_t use_number(std::uint32_t at) { return uses_.emplace_back(at); }
  std::uint32_t use_value(std::uint32_t at) {
    for (std::uint32_t i = 0; i < value_words_; ++i) uses_.push_back(at + i);
    return at;
  }
  void use_attribute(std::uint64_t bits) {
    if (region != reuse::none) use_number(new_number(bits));
  }

  // With a `reach`, replay first looks for an equal step whose result is visible.
  void add(std::size_t begun, const step& made, arena& memory, std::optional<visibility> reach = {}) {
    if (is_discarded_) return uses_.resize(begun);
    std::vector<step>& steps = region == reuse::function ? prologue_ : body_;
    note_uses(begun);
    if (reach) {
      use_number(new_number(std::uint64_t{type_word(made.to)} << 40 | std::uint64_t{type_word(made.from)} << 16 |
                            static_cast<unsigned>(made.op) << 8 | static_cast<unsigned>(made.kind) << 1 |
                            (region == reuse::function ? 1U : 0U)));
      const auto key = memory.copy(std::span<const std::uint32_t>(uses_).subspan(begun));
      steps.push_back(
          {step_kind::look_up, {}, {}, {}, made.result, static_cast<std::uint32_t>(key.size()), 0, 0, key.data()});
    }
    steps.push_back(made);
    if (reach) steps.push_back({step_kind::remember, {}, {}, {}, made.result, static_cast<std::uint32_t>(*reach)});
    uses_.resize(begun);
  }

  // A step on numbers, which gives `bits` this time. One that no operand leads to is the same throughout a run.
  std::uint32_t add_number(step made, std::uint64_t bits) {
    const auto varies = [&](std::uint32_t at) { return frame_[at].is != role::plain; };
    const bool is_hole = varies(made.a) || varies(made.b) || (made.op == alu_op::select && varies(made.c));
    frame_.push_back({bits, is_hole ? role::hole : role::plain});
    made.result = static_cast<std::uint32_t>(frame_.size() - 1);
    if (!is_discarded_) numbers_.push_back(made);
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
    if (!prologue_.empty()) {
      prologue_.emplace_back();
      const prologue hoisted{memory.copy(prologue_).data(), memory.copy(inputs_), memory.copy(outputs_), head.is_kept};
      numbers_.push_back({.kind = step_kind::hoist, .data = &memory.keep(hoisted)});
    }
    numbers_.insert(numbers_.end(), body_.begin(), body_.end());
    numbers_.emplace_back();
    head.steps = memory.copy(numbers_).data();
    head.premises = memory.copy(premises);
    head.frame = memory.words(frame_.size());
    for (std::size_t i = 0; i < frame_.size(); ++i) head.frame[i] = frame_[i].bits;
    return memory.keep(head);
  }

 private:
  enum class role : std::uint8_t { plain, hole, prologue_input, hoisted, prologue_output };

  struct word {
    std::uint64_t bits;
    role is;
  };

  void note_uses(std::size_t begun) {
    const bool is_hoisted = region == reuse::function;
    for (const std::uint32_t at : std::span(uses_).subspan(begun)) {
      if (frame_[at].is != (is_hoisted ? role::hole : role::hoisted)) continue;
      frame_[at].is = is_hoisted ? role::prologue_input : role::prologue_output;
      (is_hoisted ? inputs_ : outputs_).push_back(at);
    }
  }

  std::uint32_t value_words_;
  bool is_discarded_ = false;
  std::vector<word> frame_;
  std::vector<step> numbers_;
  std::vector<step> prologue_;
  std::vector<step> body_;
  std::vector<std::uint32_t> uses_;
  std::vector<std::uint32_t> inputs_;
  std::vector<std::uint32_t> outputs_;
};

}  // namespace shlower::detail
