// Memory qualifiers, as a set of flags.
#pragma once

#include <cstdint>

namespace shlower {

enum class qualifiers : std::uint16_t {
  none = 0,
  readonly = 1 << 0,
  writeonly = 1 << 1,
  coherent = 1 << 2,
  is_volatile = 1 << 3,
  restricted = 1 << 4,
  reorderable = 1 << 5,  // nothing writes this memory while the shader runs
  non_temporal = 1 << 6,
  non_private = 1 << 7,
};

constexpr qualifiers operator|(qualifiers a, qualifiers b) {
  return static_cast<qualifiers>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr qualifiers operator&(qualifiers a, qualifiers b) {
  return static_cast<qualifiers>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}
constexpr qualifiers& operator|=(qualifiers& a, qualifiers b) { return a = a | b; }
constexpr bool has(qualifiers set, qualifiers any_of) { return (set & any_of) != qualifiers::none; }

}  // namespace shlower
