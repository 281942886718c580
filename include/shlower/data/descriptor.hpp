// What the functions that fill descriptors return.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace shlower {

// The words of a descriptor, or why there are none. A refused descriptor is all zero, which a
// shader takes as unbound.
template <std::size_t Words>
struct [[nodiscard]] descriptor {
  static constexpr std::uint32_t bytes = Words * 4;

  std::array<std::uint32_t, Words> words{};
  std::string_view error{};

  constexpr explicit operator bool() const { return error.empty(); }

  constexpr void write_address(std::size_t word, std::uint64_t address) {
    words[word] = static_cast<std::uint32_t>(address);
    words[word + 1] = static_cast<std::uint32_t>(address >> 32);
  }
};

}  // namespace shlower
