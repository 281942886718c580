// Storage for layouts that are built at run time. What it returns lives as long as the pool.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <span>
#include <vector>

#include "shlower/data/packing.hpp"

namespace shlower {

namespace detail {

template <class T>
class arena {
 public:
  arena() = default;
  arena(const arena&) = delete;  // a copy would point into the original
  arena(arena&&) noexcept = default;
  arena& operator=(const arena&) = delete;
  arena& operator=(arena&&) noexcept = default;
  ~arena() = default;

  std::span<T> copy(std::span<const T> items) {
    if (chunks_.empty() || chunks_.front().capacity() - chunks_.front().size() < items.size()) {
      chunk_size_ *= 2;
      chunks_.emplace_front().reserve(std::max(chunk_size_, items.size()));
    }
    std::vector<T>& chunk = chunks_.front();
    for (const T& each : items) chunk.push_back(each);
    return std::span(chunk).last(items.size());
  }

 private:
  std::forward_list<std::vector<T>> chunks_;
  std::size_t chunk_size_ = 8;
};

}  // namespace detail

class layout_pool {
 public:
  layout& vector(type vector, packing rule) { return keep(vector_layout(vector, rule)); }

  layout& matrix(type column, std::uint32_t columns, matrix_order order, packing rule,
                 std::optional<std::uint32_t> stride = {}) {
    return keep(matrix_layout(keep(column_layout(column, columns, order, rule, stride)), columns, order, rule, stride));
  }

  layout& array(const layout& element, std::uint32_t count, packing rule, std::optional<std::uint32_t> stride = {}) {
    return keep(array_layout(element, count, rule, stride));
  }

  // An array whose length only the host knows. It counts as very long.
  layout& host_sized_array(const layout& element, packing rule, std::optional<std::uint32_t> stride = {}) {
    layout& made = array(element, 0, rule, stride);
    made.host_length = true;
    made.vectors = element.vectors != 0 ? layout_size_limit : 0;
    made.loop_vectors = element.loop_vectors;
    return made;
  }

  // The rule places the members.
  layout& structure(std::span<const member_layout> members, packing rule) {
    return keep(struct_layout(members_.copy(members), rule));
  }

  // The members keep the offsets that the host gave them.
  layout& placed_structure(std::span<const member_layout> members) {
    return keep(placed_struct_layout(members_.copy(members), packing::scalar));
  }

 private:
  layout& keep(const layout& node) { return nodes_.copy({&node, 1}).front(); }

  detail::arena<layout> nodes_;
  detail::arena<member_layout> members_;
};

}  // namespace shlower
