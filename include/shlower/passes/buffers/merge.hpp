// Finds neighbouring parts of one value that a single access can serve.
#pragma once

#include "shlower/data/packing.hpp"
#include "shlower/passes/buffers/location.hpp"

namespace shlower::detail {

struct merged_run {
  std::uint32_t parts = 1;
  type of = opaque;  // if there are several parts
};

// The parts from `first` on that are scalars or vectors of one type and qualifiers, have no gap
// between them, and lie within one row.
inline merged_run run_from(const location& whole, std::uint32_t first) {
  const member_layout head = whole.node->part(first);
  const alignment start = whole.align() + head.offset;
  const type scalar = head.content->type.scalar();
  if (start.multiple < row_bytes || scalar.is_boolean() || scalar.kind >= scalar_kind::address) return {};

  std::uint32_t parts = 0;
  unsigned lanes = 0;
  for (; first + parts < whole.node->count; ++parts) {
    const member_layout next = whole.node->part(first + parts);
    const layout& content = *next.content;
    const unsigned total = lanes + content.count;
    if (content.type.scalar() != scalar || content.stride != scalar.scalar_bytes() || next.flags != head.flags ||
        next.offset != head.offset + lanes * scalar.scalar_bytes() || total > 4 ||
        start.offset % row_bytes + total * scalar.scalar_bytes() > row_bytes ||
        has(whole.access.flags | next.flags, qualifiers::is_volatile)) {
      break;
    }
    lanes = total;
  }
  return parts < 2 ? merged_run{} : merged_run{parts, scalar.with_lanes(lanes)};
}

// A checked SSBO takes each part as in or out of range on its own, which one access could not.
inline merged_run mergeable(builder& b, const location& whole, std::uint32_t first) {
  const bool may_merge =
      whole.kind == resource_kind::ubo || (whole.kind == resource_kind::ssbo && b.facts().ssbos_are_unchecked);
  return may_merge ? run_from(whole, first) : merged_run{};
}

}  // namespace shlower::detail
