// A stable sort that is quick on a few long runs, where a quicksort is at its worst. Clang 19 warns of the
// std::stable_sort in libstdc++ 12.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace shlower::detail {

template <class T, class Key = std::identity>
void merge_sort(std::vector<T>& items, Key key = {}) {
  const auto less = [&](const T& a, const T& b) { return std::invoke(key, a) < std::invoke(key, b); };
  std::vector<T> merged;
  while (!std::is_sorted(items.begin(), items.end(), less)) {
    merged.resize(items.size());
    auto out = merged.begin();
    for (auto first = items.begin(); first != items.end();) {
      const auto middle = std::is_sorted_until(first, items.end(), less);
      const auto last = std::is_sorted_until(middle, items.end(), less);
      out = std::merge(first, middle, middle, last, out, less);
      first = last;
    }
    items.swap(merged);
  }
}

}  // namespace shlower::detail
