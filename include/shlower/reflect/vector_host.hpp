// The bookkeeping half of an adapter, for a host whose code is a vector of variants of plain structs
// and whose values are positions in that vector.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "shlower/ops/composite.hpp"
#include "shlower/reflect/fields.hpp"

namespace shlower::reflect {

// `Id` is an enum. `Pure` names the instructions to erase when lowering leaves them unused.
template <class Instruction, class Id, class... Pure>
class vector_host {
 public:
  using instruction = Id;
  using value = Id;

  explicit vector_host(std::vector<Instruction>& code) : code_(code), changes_(code.size()) {}

  void for_each_instruction(auto&& visit) const {
    for (std::size_t position = 0; position < code_.size(); ++position) visit(static_cast<Id>(position));
  }

  std::string describe(Id at) const {
    std::ostringstream text;
    print(text, (*this)[at]);
    return text.str();
  }

  void insert_before(Id at) {
    cursor_ = index(at);
    changes_[cursor_].first_added = added_.size();
  }
  void replace(Id at, Id with) { changes_[index(at)].replacement = with; }
  void remove(Id at) { replace(at, at); }

  // Puts the new instructions in place, and numbers everything afresh.
  void finish() {
    std::vector<Id> numbers(code_.size() + added_.size());
    std::vector<Instruction> merged;
    const auto append = [&](std::size_t old, Instruction& each) {
      numbers[old] = static_cast<Id>(merged.size());
      merged.push_back(std::move(each));
    };
    for (std::size_t position = 0; position < code_.size(); ++position) {
      const change& here = changes_[position];
      for (std::size_t i = here.first_added; i < here.first_added + here.added; ++i)
        append(code_.size() + i, added_[i]);
      if (!here.replacement) append(position, code_[position]);
    }
    for (std::size_t position = 0; position < code_.size(); ++position) {
      if (const auto& with = changes_[position].replacement) numbers[position] = numbers[index(*with)];
    }
    renumber(merged, numbers);
    code_ = without_dead(std::move(merged));
  }

 protected:
  const Instruction& operator[](Id at) const {
    return index(at) < code_.size() ? code_[index(at)] : added_[index(at) - code_.size()];
  }

  // Null if it is another kind of instruction.
  template <class T>
  const T* get(Id at) const {
    return std::get_if<T>(&(*this)[at]);
  }

  Id add(Instruction made) {
    added_.push_back(std::move(made));
    ++changes_[cursor_].added;
    return static_cast<Id>(code_.size() + added_.size() - 1);
  }

 private:
  struct change {
    std::size_t first_added = 0;
    std::size_t added = 0;
    std::optional<Id> replacement{};
  };

  static std::size_t index(Id at) { return static_cast<std::size_t>(at); }

  static void renumber(std::vector<Instruction>& code, const std::vector<Id>& numbers) {
    for_each_operand<Id>(code, [&](Id& operand) { operand = numbers[index(operand)]; });
  }

  // Only a phi uses a later instruction, and a phi is not pure, so one walk backwards finds all.
  static std::vector<Instruction> without_dead(std::vector<Instruction> code) {
    std::vector<std::size_t> uses(code.size());
    for_each_operand<Id>(code, [&](Id operand) { ++uses[index(operand)]; });
    const auto is_dead = [&](std::size_t at) {
      return uses[at] == 0 && (std::holds_alternative<Pure>(code[at]) || ...);
    };
    for (std::size_t position = code.size(); position-- > 0;) {
      if (is_dead(position)) for_each_operand<Id>(code[position], [&](Id operand) { --uses[index(operand)]; });
    }

    std::vector<Id> numbers(code.size());
    std::vector<Instruction> kept;
    for (std::size_t position = 0; position < code.size(); ++position) {
      numbers[position] = static_cast<Id>(kept.size());
      if (!is_dead(position)) kept.push_back(std::move(code[position]));
    }
    renumber(kept, numbers);
    return kept;
  }

  std::vector<Instruction>& code_;
  std::vector<Instruction> added_;
  std::vector<change> changes_;
  std::size_t cursor_ = 0;
};

// A value for a host that has no vectors at all: up to four scalars, side by side.
template <class Id>
struct scalars {
  std::array<Id, 4> lanes;

  scalars(Id first = {}, Id second = {}, Id third = {}, Id fourth = {}) : lanes{first, second, third, fourth} {}
  explicit scalars(const compose_vector<scalars>& op) : lanes{} {
    for (std::size_t i = 0; i < op.lanes.size() && i < lanes.size(); ++i) lanes[i] = op.lanes[i];
  }
  operator Id() const { return lanes[0]; }
};

}  // namespace shlower::reflect
