// The rules that turn a type into a layout.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "shlower/data/bits.hpp"
#include "shlower/data/layout.hpp"

namespace shlower {

enum class packing : std::uint8_t { std140, std430, scalar, cbuffer };
enum class matrix_order : std::uint8_t { column_major, row_major };

inline constexpr std::uint32_t row_bytes = 16;

namespace detail {

constexpr bool pads_tail(packing rule) { return rule == packing::std140 || rule == packing::std430; }

constexpr std::uint32_t aggregate_alignment(std::uint32_t of_parts, packing rule) {
  return rule == packing::std140 || rule == packing::cbuffer ? std::max(of_parts, row_bytes) : of_parts;
}

constexpr std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b) {
  return b != 0 && a > layout_size_limit / b ? layout_size_limit : a * b;
}

}  // namespace detail

constexpr layout vector_layout(type vector, packing rule) {
  const std::uint32_t aligned_lanes = detail::pads_tail(rule) ? std::bit_ceil(unsigned{vector.lanes}) : 1;
  return {.type = vector,
          .count = vector.lanes,
          .stride = vector.scalar_bytes(),
          .alignment = vector.scalar_bytes() * aligned_lanes,
          .size = vector.bytes()};
}

// A `count` of 0 makes a runtime array. A `stride` overrides the rule's.
constexpr layout array_layout(const layout& element, std::uint32_t count, packing rule,
                              std::optional<std::uint32_t> stride = {}) {
  const std::uint32_t alignment = detail::aggregate_alignment(element.alignment, rule);
  const std::uint64_t step = stride ? *stride : round_up(element.size, alignment);
  const std::uint64_t last = detail::pads_tail(rule) ? step : element.size;
  layout array{.kind = layout_kind::array,
               .count = count,
               .stride = static_cast<std::uint32_t>(step),
               .element = &element,
               .alignment = alignment,
               .depth = element.depth + 1,
               .size = count == 0 ? 0 : std::min(detail::saturating_product(step, count - 1) + last, layout_size_limit),
               .vectors = detail::saturating_product(element.vectors, count)};
  array.loop_vectors =
      array.is_long_array() ? element.loop_vectors : detail::saturating_product(element.loop_vectors, count);
  return array;
}

namespace detail {

// A matrix is stored as an array of its columns, or of its rows.
constexpr layout stored_matrix(type column, std::uint32_t columns, matrix_order order, packing rule,
                               std::optional<std::uint32_t> stride) {
  const bool by_rows = order == matrix_order::row_major;
  const layout line = vector_layout(by_rows ? column.with_lanes(columns) : column, rule);
  layout stored = array_layout(line, by_rows ? column.lanes : columns, rule, stride);
  stored.element = nullptr;
  return stored;
}

}  // namespace detail

// The column that `matrix_layout` needs. A `stride` overrides the rule's.
constexpr layout column_layout(type column, std::uint32_t columns, matrix_order order, packing rule,
                               std::optional<std::uint32_t> stride = {}) {
  layout made = vector_layout(column, rule);
  if (order == matrix_order::row_major)
    made.stride = detail::stored_matrix(column, columns, order, rule, stride).stride;
  return made;
}

constexpr layout matrix_layout(const layout& column, std::uint32_t columns, matrix_order order, packing rule,
                               std::optional<std::uint32_t> stride = {}) {
  const layout stored = detail::stored_matrix(column.type, columns, order, rule, stride);
  return {.kind = layout_kind::matrix,
          .count = columns,
          .stride = order == matrix_order::row_major ? column.type.scalar_bytes() : stored.stride,
          .element = &column,
          .alignment = stored.alignment,
          .depth = stored.depth,
          .size = stored.size,
          .vectors = columns,
          .loop_vectors = columns};
}

// The offset of a member that follows others which end at `end`.
constexpr std::uint64_t place_member(std::uint64_t end, const layout& member, packing rule) {
  const std::uint64_t offset = round_up(end, member.alignment);
  const bool straddles_rows = offset % row_bytes + member.size > row_bytes;
  return rule == packing::cbuffer && straddles_rows ? round_up(offset, row_bytes) : offset;
}

// For members whose offsets are already known, in any order.
constexpr layout placed_struct_layout(std::span<const member_layout> members, packing rule) {
  layout block{.kind = layout_kind::structure,
               .count = static_cast<std::uint32_t>(members.size()),
               .members = members,
               .vectors = 0,
               .loop_vectors = 0};
  bool sized = true;
  for (const member_layout& member : members) {
    const layout& content = *member.content;
    block.alignment = std::max(block.alignment, content.alignment);
    block.depth = std::max(block.depth, content.depth + 1);
    block.size = std::max(block.size, member.offset + content.size);
    block.vectors += content.vectors;
    block.loop_vectors = std::min(block.loop_vectors + content.loop_vectors, layout_size_limit);
    sized = sized && content.vectors != 0;
  }
  block.alignment = detail::aggregate_alignment(block.alignment, rule);
  if (detail::pads_tail(rule)) block.size = round_up(block.size, block.alignment);
  // An empty struct counts as one, since building it is work too.
  block.vectors = sized ? std::clamp<std::uint64_t>(block.vectors, 1, layout_size_limit) : 0;
  return block;
}

// Assigns each member's offset.
constexpr layout struct_layout(std::span<member_layout> members, packing rule) {
  std::uint64_t end = 0;
  for (member_layout& member : members) {
    const std::uint64_t offset = place_member(end, *member.content, rule);
    member.offset = static_cast<std::uint32_t>(offset);
    end = std::min(offset + member.content->size, layout_size_limit);
  }
  layout block = placed_struct_layout(members, rule);
  block.size = std::max(block.size, end);
  return block;
}

}  // namespace shlower
