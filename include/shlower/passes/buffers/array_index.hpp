// An index past the end of an array of resources acts as an unbound resource.
#pragma once

#include "shlower/pass/math.hpp"

namespace shlower::detail {

constexpr bool needs_index_check(const resource<value>& element) {
  return element.index && element.count != 0 && !element.index_is_handle;
}

class checked_resource {
 public:
  checked_resource(builder& b, const resource<value>& element, bool check = true)
      : safe_(element), exists_(b.constant(boolean, 1)) {
    // Only the stage that reads a heap knows its count, and it gives zeros past the end.
    if (!check || !needs_index_check(element) || element.count == heap_capacity) return;
    const value index = b.frozen(b.share(*element.index));
    exists_ = index < element.count;
    safe_.index = select(exists_, index, 0);
    safe_.count = 0;
  }

  // The same element, or the first in place of one that does not exist.
  const resource<value>& safe() const { return safe_; }

  // A word of its descriptor, as an unbound resource would have it.
  value or_zero(const value& word) const { return select(exists_, word, 0); }

 private:
  resource<value> safe_;
  value exists_;
};

}  // namespace shlower::detail
