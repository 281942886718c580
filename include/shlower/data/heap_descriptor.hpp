// The table's entry for an array of resources with no constant length. It leads to the array's own
// entries, which have the usual form and lie anywhere in device memory.
#pragma once

#include <cstdint>

#include "shlower/data/descriptor.hpp"

namespace shlower {

using heap_descriptor = descriptor<4>;

inline constexpr std::uint32_t heap_address_word = 0;
inline constexpr std::uint32_t heap_count_word = 2;
inline constexpr std::uint32_t heap_stride_word = 3;

inline constexpr std::uint32_t heap_alignment = 16;

// No heap has this many entries, since it is smaller than 4 GiB.
inline constexpr std::uint32_t heap_capacity = 1U << 28;

// `Entry` is `buffer_descriptor`, `image_descriptor` or `sampler_descriptor`.
template <class Entry>
constexpr heap_descriptor make_heap_descriptor(std::uint64_t address, std::uint64_t count,
                                               std::uint32_t stride = Entry::bytes) {
  if (stride < Entry::bytes) return {.error = "the heap's stride is smaller than an entry"};
  if (count > UINT32_MAX / stride) return {.error = "the heap is 4 GiB or larger"};
  if (address == 0 && count != 0) return {.error = "the heap has entries but no address"};
  if ((address | stride) % heap_alignment != 0)
    return {.error = "the heap's address or stride is not a multiple of 16"};
  heap_descriptor entry;
  entry.write_address(heap_address_word, address);
  entry.words[heap_count_word] = static_cast<std::uint32_t>(count);
  entry.words[heap_stride_word] = stride;
  return entry;
}

}  // namespace shlower
