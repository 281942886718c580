// Follows a path through a block's layout to a byte offset.
#pragma once

#include "shlower/pass/offset.hpp"

namespace shlower::detail {

// What is not a loop is unrolled, so it has to be bounded.
inline constexpr std::uint64_t whole_value_limit = 16384;

struct location {
  resource_kind kind;
  resource<value> buffer;
  resource_kind source_kind;  // as the source knows it
  immediate source_id;
  memory_access access;
  byte_offset offset;
  const layout* node;
  alignment given{};     // by the host
  bool is_lane = false;  // one lane of `node`, which is a vector

  // What dynamic indices can reach, once there is one.
  bool is_dynamic = false;
  immediate range_start = 0;
  std::uint32_t range_size = UINT32_MAX;

  explicit location(const reference<value>& root)
      : kind(root.kind),
        buffer(root.buffer),
        source_kind(root.kind),
        source_id(root.buffer.id),
        access(root.access),
        node(root.root) {}

  resource_name name() const { return {source_kind, source_id}; }
  bool is_vector() const { return node->kind == layout_kind::vector; }
  type vector_type() const { return is_lane ? node->type.scalar() : node->type; }

  immediate constant_offset() const { return offset.is_constant() ? offset.constant_part() : immediate(); }
  alignment align() const { return stronger(offset.align(), given); }

  void enter(std::uint32_t index) {
    if (node->kind == layout_kind::structure) {
      const member_layout& member = node->members[index];
      offset += member.offset;
      access.flags |= member.flags;
      node = member.content;
      return;
    }
    offset += std::uint64_t{index} * node->stride;
    is_lane = is_vector();
    if (!is_lane) node = node->element;
  }

  location part(std::uint32_t index) const {
    location inner = *this;
    inner.given = given + node->part(index).offset;
    inner.enter(index);
    return inner;
  }

  location element(const value& index) const {
    location inner = *this;
    inner.add_index(index);
    if (node->stride != 0) inner.given = given.capped(node->stride & (0 - node->stride));
    inner.node = node->element;
    return inner;
  }

  // Returns false, having refused, if the path does not fit the layout.
  bool follow(builder& b, const reference<value>& place) {
    for (const path_step<value>& step : place.path) {
      if (step.cast) {
        node = step.cast;
        is_lane = false;
      }
      const bool is_member = node->kind == layout_kind::structure;
      if (is_lane || (is_member && (step.index || step.constant >= node->count))) {
        b.refuse(invalid_access("the path does not fit the block's type", name()));
        return false;
      }
      if (!is_member) {
        const value index = step.index ? sresize(*step.index, step.index_bits > 32 ? u64 : u32) : b.constant(u32, 0);
        add_index(index + sign_extended(step.constant, 32), step.is_signed());
      }
      enter(is_member ? step.constant : 0);
    }
    given = place.align;
    return true;
  }

  // Returns false, having refused, if what is here cannot be read or written as one value.
  bool holds_whole_value(builder& b, bool by_loops) const {
    if (node->vectors == 0) {
      b.refuse({error_code::unsupported_input, "an array of unknown length is accessed as a whole",
                "access it element by element", name()});
    } else if ((by_loops ? node->loop_vectors : node->vectors) > whole_value_limit ||
               node->depth > layout_depth_limit) {
      b.refuse({error_code::limit_exceeded,
                "a whole value would take more than 16384 accesses, or has more than 255 levels", "access it in parts",
                name()});
    } else {
      return true;
    }
    return false;
  }

 private:
  void add_index(const value& index, bool is_signed = false) {
    if (!is_dynamic && !index.is_constant()) {
      is_dynamic = true;
      range_start = constant_offset();
      range_size = node->reach();
    }
    offset.add_index(index, node->stride, is_signed);
  }
};

}  // namespace shlower::detail
