// Remembers values that were emitted in the current function, and where each is visible.
#pragma once

#include <cstddef>
#include <cstdint>

#include "shlower/core/flat_map.hpp"
#include "shlower/core/traits.hpp"

namespace shlower::detail {

template <std::size_t KeyWords, class Value>
class value_cache {
  struct entry {
    Value value;
    std::uint32_t enter;
    std::uint32_t leave;
  };

 public:
  using key = typename flat_map<KeyWords, entry>::key;

  void move_to(scope where) {
    if (where.function != here_.function) entries_.clear();
    here_ = where;
  }

  // What is emitted inside a branch of our own is not visible after it.
  void enter_branch() { ++branch_depth_; }
  void leave_branch() { --branch_depth_; }
  unsigned branch_depth() const { return branch_depth_; }

  const Value* find(const key& name) const {
    const entry* found = entries_.find(name);
    return found && found->enter <= here_.enter && here_.leave <= found->leave ? &found->value : nullptr;
  }

  void remember_here(const key& name, const Value& value) {
    if (branch_depth_ == 0) entries_.assign(name, {value, here_.enter, here_.leave});
  }
  void remember_everywhere(const key& name, const Value& value) { entries_.assign(name, {value, 0, UINT32_MAX}); }

 private:
  flat_map<KeyWords, entry> entries_;
  scope here_;
  unsigned branch_depth_ = 0;
};

}  // namespace shlower::detail
