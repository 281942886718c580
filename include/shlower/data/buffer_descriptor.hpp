// The entries of a descriptor table that `lower_ssbo`'s output reads.
#pragma once

#include <cstdint>

#include "shlower/data/descriptor.hpp"

namespace shlower {

// Accesses that are out of range go to one of two pages: loads to zeros, the rest to scratch.
enum class page : std::uint8_t { zeros, scratch };
inline constexpr std::uint32_t page_bytes = 4096;

inline constexpr std::uint32_t default_buffer_alignment = 16;

using pages_descriptor = descriptor<4>;
using buffer_descriptor = descriptor<4>;

inline constexpr std::uint32_t buffer_address_word = 0;
inline constexpr std::uint32_t buffer_size_word = 2;
constexpr std::uint32_t page_address_word(page which) { return which == page::zeros ? 0 : 2; }

// `alignment` is the one that the shader was lowered with.
constexpr buffer_descriptor make_buffer_descriptor(std::uint64_t address, std::uint64_t size,
                                                   std::uint32_t alignment = default_buffer_alignment) {
  if (size > UINT32_MAX) return {.error = "the buffer is 4 GiB or larger; bind a smaller range"};
  if (address == 0 && size != 0) return {.error = "the buffer has a size but no address"};
  if (alignment == 0 || address % alignment != 0) {
    return {.error = "the buffer's address is less aligned than the shader assumes"};
  }
  buffer_descriptor entry;
  entry.write_address(buffer_address_word, address);
  entry.words[buffer_size_word] = static_cast<std::uint32_t>(size);
  return entry;
}

constexpr pages_descriptor make_pages_descriptor(std::uint64_t zeros, std::uint64_t scratch,
                                                 std::uint32_t alignment = default_buffer_alignment) {
  if (zeros == 0 || scratch == 0) return {.error = "both pages need an address"};
  if ((zeros < scratch ? scratch - zeros : zeros - scratch) < page_bytes) {
    return {.error = "the zero page and the scratch page overlap"};
  }
  if (alignment == 0 || zeros % alignment != 0 || scratch % alignment != 0) {
    return {.error = "a page's address is less aligned than the shader assumes"};
  }
  pages_descriptor entry;
  entry.write_address(page_address_word(page::zeros), zeros);
  entry.write_address(page_address_word(page::scratch), scratch);
  return entry;
}

}  // namespace shlower
