// The room that each kind of resource takes in the descriptor table.
#pragma once

#include <cstddef>
#include <cstdint>

#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

constexpr std::uint32_t table_entry_bytes(resource_kind kind) {
  switch (kind) {
    case resource_kind::ssbo: return buffer_descriptor::bytes;
    case resource_kind::image: return image_descriptor::bytes;
    case resource_kind::sampler: return sampler_descriptor::bytes;
    default: return 0;
  }
}

// What an array takes up in the table. A count of 0 is a heap.
constexpr std::uint64_t table_bytes(resource_kind kind, std::uint32_t count) {
  return count == 0 ? heap_descriptor::bytes : std::uint64_t{count} * table_entry_bytes(kind);
}

// A slot is a row of the table. Beyond those, each heap has `heap_capacity` of its own.
constexpr std::uint32_t first_slot_of_heap(std::size_t number) {
  return static_cast<std::uint32_t>(number + 1) * heap_capacity;
}

}  // namespace shlower
