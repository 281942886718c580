// Integer helpers that layouts, descriptors and constant folding share.
#pragma once

#include <cstdint>
#include <span>

namespace shlower {

constexpr std::uint64_t low_bits(unsigned count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

constexpr std::uint64_t sign_extended(std::uint64_t value, unsigned bits) {
  const std::uint64_t sign = std::uint64_t{1} << (bits - 1);
  return ((value & low_bits(bits)) ^ sign) - sign;
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// A run of bits within one 32-bit word of a descriptor.
struct bit_field {
  std::uint8_t word = 0;
  std::uint8_t shift = 0;
  std::uint8_t bits = 0;  // with none, there is no such field

  friend constexpr bool operator==(bit_field, bit_field) = default;

  constexpr bool exists() const { return bits != 0; }
  constexpr std::uint32_t read(std::span<const std::uint32_t> words) const {
    return static_cast<std::uint32_t>(words[word] >> shift & low_bits(bits));
  }

  constexpr bool holds(std::uint64_t value) const { return value <= low_bits(bits); }
  constexpr void write(std::span<std::uint32_t> words, std::uint32_t value) const {
    const auto mask = static_cast<std::uint32_t>(low_bits(bits) << shift);
    words[word] = (words[word] & ~mask) | (value << shift & mask);
  }
};

}  // namespace shlower
