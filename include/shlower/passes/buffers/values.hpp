// Loads and stores what lies at a location, vector by vector. Padding is never touched.
#pragma once

#include "shlower/passes/buffers/merge.hpp"

namespace shlower::detail {

// A row-major column is not contiguous, so its lanes are accessed one at a time.
inline bool is_scattered(const location& at) {
  return at.vector_type().lanes > 1 && at.node->stride != at.node->type.scalar_bytes();
}

inline extent extent_of_lane(const location& column, unsigned index) {
  const layout& node = *column.node;
  return {index * node.stride, (node.count - 1) * node.stride + node.type.scalar_bytes()};
}

inline value load_contiguous(builder& b, const location& at, type of, extent whole = {}) {
  if (at.kind != resource_kind::ubo)
    return b.emit(load_ssbo<value>{at.buffer, at.offset, of, at.align(), at.access, whole, at.kind});
  const immediate start = at.is_dynamic ? at.range_start : at.constant_offset();
  return b.emit(load_ubo<value>{at.buffer, at.offset, of, at.align(), at.access.with(qualifiers::reorderable), start,
                                at.is_dynamic ? at.range_size : of.bytes()});
}

inline value load_vector(builder& b, const location& at) {
  const type stored = at.vector_type().in_memory();
  const auto load_lane = [&](unsigned i) {
    return load_contiguous(b, at.part(i), stored.scalar(), extent_of_lane(at, i));
  };
  const value loaded = is_scattered(at) ? b.vector(stored.lanes, load_lane) : load_contiguous(b, at, stored);
  return at.vector_type().is_boolean() ? is_nonzero(loaded) : loaded;
}

// Reads rows and transposes them. Only for UBOs: in an SSBO each column is checked on its own.
inline value load_by_rows(builder& b, const location& at) {
  const layout& column = *at.node->element;
  std::array<value, max_lanes> rows{};
  for (unsigned i = 0; i < column.count; ++i)
    rows[i] = load_contiguous(b, at.part(0).part(i), column.type.with_lanes(at.node->count));
  return b.aggregate(*at.node,
                     [&](unsigned c) { return b.vector(column.count, [&](unsigned r) { return lane(rows[r], c); }); });
}

inline value load_value(builder& b, const location& at) {
  if (at.is_vector()) return load_vector(b, at);
  const layout& node = *at.node;
  if (node.kind == layout_kind::matrix && at.kind == resource_kind::ubo && node.count <= max_lanes &&
      !node.element->type.is_boolean() && node.stride == node.element->type.scalar_bytes()) {
    return load_by_rows(b, at);
  }
  value merged{};
  unsigned used = 0;
  std::uint32_t run_end = 0;
  return b.aggregate(node, [&](std::uint32_t i) {
    if (i >= run_end) {
      const merged_run run = mergeable(b, at, i);
      if (run.parts == 1) return load_value(b, at.part(i));
      merged = load_contiguous(b, at.part(i), run.of);
      used = 0;
      run_end = i + run.parts;
    }
    return b.vector(node.part(i).content->count, [&](unsigned /*lane*/) { return lane(merged, used++); });
  });
}

inline void store_vector(builder& b, const location& at, const value& data, std::uint16_t write_mask = all_lanes) {
  const type stored = at.vector_type().in_memory();
  const value words = at.vector_type().is_boolean() ? select(data, b.constant(u32, 1), 0) : data;
  if (!is_scattered(at)) {
    return b.emit(
        store_ssbo<value>{at.buffer, at.offset, words, stored, at.align(), at.access, write_mask, {}, at.kind});
  }
  for (unsigned i = 0; i < stored.lanes; ++i) {
    if ((write_mask >> i & 1) == 0) continue;
    const location cell = at.part(i);
    b.emit(store_ssbo<value>{at.buffer, cell.offset, lane(words, i), stored.scalar(), cell.align(), at.access,
                             all_lanes, extent_of_lane(at, i), at.kind});
  }
}

inline void store_value(builder& b, const location& at, const value& data) {
  if (at.is_vector()) return store_vector(b, at, data);
  for (std::uint32_t i = 0; i < at.node->count;) {
    const merged_run run = mergeable(b, at, i);
    const location first = at.part(i);
    value part = b.part(data, *at.node, i++);
    if (run.parts == 1) {
      store_value(b, first, part);
      continue;
    }
    unsigned used = 0;
    const value merged = b.vector(run.of.lanes, [&](unsigned /*lane*/) {
      if (used == part.type().lanes) {
        part = b.part(data, *at.node, i++);
        used = 0;
      }
      return lane(part, used++);
    });
    b.emit(store_ssbo<value>{first.buffer, first.offset, merged, run.of, first.align(), first.access});
  }
}

// Returns false, having refused, if the location is read-only by its nature.
inline bool is_writable(builder& b, const location& at) {
  if (at.kind == resource_kind::ssbo || at.kind == resource_kind::workgroup) return true;
  b.refuse(invalid_access("it cannot be written", at.name()));
  return false;
}

}  // namespace shlower::detail
