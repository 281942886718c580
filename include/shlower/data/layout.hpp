// Where each part of a block lies in memory.
//
// A matrix is an array of columns. A row-major one has columns one scalar apart, whose lanes are one
// row apart, so code that walks a layout needs no case for it.
#pragma once

#include <cstdint>
#include <span>

#include "shlower/data/qualifiers.hpp"
#include "shlower/data/type.hpp"

namespace shlower {

struct layout;

struct member_layout {
  const layout* content = nullptr;
  std::uint32_t offset = 0;
  qualifiers flags = qualifiers::none;
};

enum class layout_kind : std::uint8_t { vector, matrix, array, structure };

// Sizes and counts saturate here, far above what a 32-bit offset reaches, so they cannot overflow.
inline constexpr std::uint64_t layout_size_limit = std::uint64_t{1} << 40;
inline constexpr std::uint32_t layout_depth_limit = 255;

// An array of more vectors than this is accessed in a loop, on a host that has them.
inline constexpr std::uint64_t unroll_limit = 32;

struct layout {
  layout_kind kind = layout_kind::vector;
  shlower::type type = opaque;  // of a vector; a scalar is a vector of one lane
  std::uint32_t count = 0;      // lanes, columns, elements or members; 0 if not known yet
  std::uint32_t stride = 0;     // bytes between lanes, columns or elements
  const layout* element = nullptr;
  std::span<const member_layout> members{};

  std::uint32_t alignment = 1;
  std::uint32_t depth = 1;
  std::uint64_t size = 0;          // up to where a following member could start
  std::uint64_t vectors = 1;       // how many it holds in all; 0 if an array's length is not known yet
  std::uint64_t loop_vectors = 1;  // the same, if each long array counts as one element

  std::uintptr_t host_type = 0;  // the host's own handle, given back when a whole value is built
  bool host_length = false;      // an array whose length the host can emit, such as a specialization constant

  constexpr bool has_fixed_size() const { return vectors != 0 && vectors < layout_size_limit; }
  constexpr bool is_long_array() const {
    return kind == layout_kind::array && (count > 1 || host_length) && vectors > unroll_limit;
  }

  // The bytes that an index into it can reach, or all ones. A row-major column lies across its matrix, and its
  // own size says nothing of that.
  constexpr std::uint32_t reach() const {
    const std::uint64_t bytes =
        kind == layout_kind::vector ? std::uint64_t{count - 1} * stride + type.scalar_bytes() : size;
    return has_fixed_size() && bytes < UINT32_MAX ? static_cast<std::uint32_t>(bytes) : UINT32_MAX;
  }

  constexpr member_layout part(std::uint32_t index) const {
    return kind == layout_kind::structure ? members[index] : member_layout{element, index * stride};
  }
};

// Calls `visit(type, offset)` for each scalar, in declaration order and column by column.
constexpr void for_each_scalar(const layout& node, std::uint32_t offset, auto&& visit) {
  for (std::uint32_t index = 0; index < node.count; ++index) {
    if (node.kind == layout_kind::vector) {
      visit(node.type.scalar(), offset + index * node.stride);
    } else {
      const member_layout part = node.part(index);
      for_each_scalar(*part.content, offset + part.offset, visit);
    }
  }
}

}  // namespace shlower
