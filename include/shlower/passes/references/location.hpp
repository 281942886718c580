// Follows a path through a block's layout to a byte offset.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "shlower/core/diagnostic.hpp"
#include "shlower/core/math.hpp"
#include "shlower/ops/reference.hpp"

namespace shlower::detail {

// What is not a loop is unrolled, so it has to be bounded.
inline constexpr std::uint64_t whole_value_limit = 16384;

template <class V>
struct location {
  resource_kind kind;
  resource<V> buffer;
  resource_name name;  // as the source knows it
  memory_access access;
  offset_t<V> offset;
  const layout* node;
  alignment given{};     // by the host
  bool is_lane = false;  // one lane of `node`, which is a vector

  // What dynamic indices can reach, once there is one.
  bool is_dynamic = false;
  std::uint32_t range_start = 0;
  std::uint32_t range_size = UINT32_MAX;

  explicit location(const reference<V>& root)
      : kind(root.kind),
        buffer(root.buffer),
        name{root.kind, root.buffer.id},
        access(root.access),
        offset(),
        node(root.root) {}

  bool is_vector() const { return node->kind == layout_kind::vector; }
  type vector_type() const { return is_lane ? node->type.scalar() : node->type; }

  alignment align() const { return stronger(offset.align(), given); }

  SHLOWER_INLINE void enter(std::uint32_t index) {
    if (is_vector()) {
      is_lane = true;
      offset += std::uint64_t{index} * node->stride;
    } else if (node->kind == layout_kind::structure) {
      const member_layout& member = node->members[index];
      offset += member.offset;
      access.flags |= member.flags;
      node = member.content;
    } else {
      offset += std::uint64_t{index} * node->stride;
      node = node->element;
    }
  }

  location part(std::uint32_t index) const {
    location inner = *this;
    inner.given = given + node->part(index).offset;
    inner.enter(index);
    return inner;
  }

  location element(const V& index) const {
    location inner = *this;
    inner.add_index(index);
    if (node->stride != 0) inner.given = given.capped(node->stride & (0 - node->stride));
    inner.node = node->element;
    return inner;
  }

  // Returns false, having refused, if the path does not fit the layout.
  bool follow(auto& b, const reference<V>& place) {
    for (const path_step<V>& step : place.path) {
      if (step.cast) {
        node = step.cast;
        is_lane = false;
      }
      const bool is_member = node->kind == layout_kind::structure;
      if (is_lane || (is_member && (step.index || step.constant >= node->count))) {
        b.refuse({error_code::invalid_access, "the path does not fit the block's type", "validate the shader", name});
        return false;
      }
      if (!is_member) {
        const V index = step.index ? sresize(*step.index, step.index_bits > 32 ? u64 : u32) : b.constant(u32, 0);
        add_index(index + sign_extended(step.constant, 32), step.is_signed());
      }
      enter(is_member ? step.constant : 0);
    }
    given = place.align;
    return true;
  }

  // Returns false, having refused, if what is here cannot be read or written as one value.
  bool holds_whole_value(auto& b, bool by_loops) const {
    if (node->vectors == 0) {
      b.refuse({error_code::unsupported_input, "an array of unknown length is accessed as a whole",
                "access it element by element", name});
    } else if ((by_loops ? node->loop_vectors : node->vectors) > whole_value_limit ||
               node->depth > layout_depth_limit) {
      b.refuse({error_code::limit_exceeded,
                "a whole value would take more than 16384 accesses, or has more than 255 levels", "access it in parts",
                name});
    } else {
      return true;
    }
    return false;
  }

 private:
  void add_index(const V& index, bool is_signed = false) {
    if (!is_dynamic && !index.literal()) {
      is_dynamic = true;
      range_start = offset.as_constant().value_or(0);
      // A row-major column lies across its matrix, and its own size says nothing of that.
      const std::uint64_t reach =
          is_vector() ? std::uint64_t{node->count - 1} * node->stride + node->type.scalar_bytes() : node->size;
      if (node->has_fixed_size()) range_size = static_cast<std::uint32_t>(std::min<std::uint64_t>(reach, UINT32_MAX));
    }
    offset.add_index(index, node->stride, is_signed);
  }
};

}  // namespace shlower::detail
