// Storage for layouts that are built at run time. What it returns lives as long as the pool.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "shlower/data/packing.hpp"
#include "shlower/util/arena.hpp"
#include "shlower/util/flat_map.hpp"

namespace shlower {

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

  // What a pointer's step casts to. The same arguments give the same layout, so each access may ask.
  const layout& strided(const layout& element, std::uint32_t stride, std::uint32_t count = 0) {
    const std::array<std::uint64_t, 2> key{reinterpret_cast<std::uintptr_t>(&element),
                                           std::uint64_t{count} << 32 | stride};
    if (const auto* known = strided_.find(key)) return **known;
    strided_.assign(key, &array(element, count, packing::scalar, stride));
    return **strided_.find(key);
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
    return keep(struct_layout(memory_.copy(members), rule));
  }

  // The members keep the offsets that the host gave them.
  layout& placed_structure(std::span<const member_layout> members) {
    return keep(placed_struct_layout(memory_.copy(members), packing::scalar));
  }

 private:
  layout& keep(const layout& node) { return memory_.keep(node); }

  detail::arena memory_;
  detail::flat_map<2, const layout*> strided_;
};

}  // namespace shlower
