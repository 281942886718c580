// Remembers values that were emitted in the current function, and where each is visible.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "shlower/core/flat_map.hpp"
#include "shlower/core/traits.hpp"

namespace shlower::detail {

template <std::size_t KeyWords, class Value>
class value_cache {
  struct entry {
    Value value;
    std::uint32_t enter;
    std::uint32_t leave;
    std::uint32_t branch;
  };

 public:
  using key = typename flat_map<KeyWords, entry>::key;

  void move_to(scope where) {
    if (where.function != here_.function) entries_.clear();
    here_ = where;
  }

  // What is emitted inside a branch of our own is not visible after it.
  void enter_branch() { branches_.push_back(++branch_count_); }
  void leave_branch() { branches_.pop_back(); }
  std::uint32_t branch() const { return branches_.empty() ? 0 : branches_.back(); }

  const Value* find(const key& name) const {
    const entry* found = entries_.find(name);
    if (!found || found->enter > here_.enter || here_.leave > found->leave) return nullptr;
    return found->branch == 0 || std::ranges::find(branches_, found->branch) != branches_.end() ? &found->value
                                                                                                : nullptr;
  }

  void remember_here(const key& name, const Value& value) {
    // What belongs to one block that has been left is of no more use.
    if (entries_.is_full() && here_.enter == here_.leave)
      entries_.keep_only([&](const entry& each) { return each.enter != each.leave || each.enter == here_.enter; });
    entries_.assign(name, {value, here_.enter, here_.leave, branch()});
  }
  void remember_everywhere(const key& name, const Value& value) { entries_.assign(name, {value, 0, UINT32_MAX, 0}); }

 private:
  flat_map<KeyWords, entry> entries_;
  scope here_;
  std::vector<std::uint32_t> branches_;  // the open ones
  std::uint32_t branch_count_ = 0;
};

}  // namespace shlower::detail
