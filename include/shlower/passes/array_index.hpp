// An index past the end of an array of resources acts as an unbound resource.
#pragma once

#include "shlower/core/math.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower::detail {

template <class V>
constexpr bool needs_index_check(const resource<V>& element) {
  return element.index && element.count != 0 && !element.index_is_handle;
}

template <class V>
class checked_resource {
 public:
  checked_resource(auto& b, const resource<V>& element, bool check = true)
      : safe_(element), exists_(b.constant(boolean, 1)) {
    // Only the stage that reads a heap knows its count, and it gives zeros past the end.
    if (!check || !needs_index_check(element) || element.count == heap_capacity) return;
    const V index = b.frozen(b.share(*element.index));
    exists_ = index < element.count;
    safe_.index = select(exists_, index, 0);
    safe_.count = 0;
  }

  // The same element, or the first in place of one that does not exist.
  const resource<V>& safe() const { return safe_; }

  // A word of its descriptor, as an unbound resource would have it.
  V or_zero(const V& word) const { return select(exists_, word, 0); }

 private:
  resource<V> safe_;
  V exists_;
};

}  // namespace shlower::detail
