// The type of a scalar or vector value.
#pragma once

#include <cstdint>

namespace shlower {

// `sint` and `uint` only describe data in memory: arithmetic takes its signedness from the opcode,
// so a signless host treats them, and `address`, alike. `opaque` values are only passed along.
enum class scalar_kind : std::uint8_t { boolean, uint, sint, floating, address, opaque };

// Aligned so that it travels in one register.
struct alignas(4) type {
  scalar_kind kind = scalar_kind::opaque;
  std::uint8_t bits = 0;
  std::uint8_t lanes = 1;

  friend constexpr bool operator==(type, type) = default;

  constexpr bool is_boolean() const { return kind == scalar_kind::boolean; }
  constexpr bool is_float() const { return kind == scalar_kind::floating; }
  constexpr bool is_integer() const { return kind == scalar_kind::uint || kind == scalar_kind::sint; }

  constexpr type with_kind(scalar_kind other) const { return {other, bits, lanes}; }
  constexpr type with_bits(unsigned count) const { return {kind, static_cast<std::uint8_t>(count), lanes}; }
  constexpr type with_lanes(unsigned count) const { return {kind, bits, static_cast<std::uint8_t>(count)}; }
  constexpr type scalar() const { return with_lanes(1); }

  // A boolean occupies a 32-bit word in memory.
  constexpr type in_memory() const { return is_boolean() ? type{scalar_kind::uint, 32, lanes} : *this; }
  constexpr std::uint32_t scalar_bytes() const { return in_memory().bits / 8U; }
  constexpr std::uint32_t bytes() const { return scalar_bytes() * lanes; }
};

// A number that differs for each type, and has 24 bits.
constexpr std::uint32_t type_word(type of) {
  return static_cast<std::uint32_t>(of.kind) | std::uint32_t{of.bits} << 8 | std::uint32_t{of.lanes} << 16;
}
constexpr type type_in(std::uint32_t word) {
  return {static_cast<scalar_kind>(word & 0xFF), static_cast<std::uint8_t>(word >> 8),
          static_cast<std::uint8_t>(word >> 16)};
}

inline constexpr unsigned max_lanes = 16;

inline constexpr type boolean{scalar_kind::boolean, 1};
inline constexpr type u8{scalar_kind::uint, 8};
inline constexpr type u16{scalar_kind::uint, 16};
inline constexpr type u32{scalar_kind::uint, 32};
inline constexpr type u64{scalar_kind::uint, 64};
inline constexpr type i32{scalar_kind::sint, 32};
inline constexpr type f16{scalar_kind::floating, 16};
inline constexpr type f32{scalar_kind::floating, 32};
inline constexpr type f64{scalar_kind::floating, 64};
inline constexpr type address32{scalar_kind::address, 32};
inline constexpr type address64{scalar_kind::address, 64};
inline constexpr type opaque{};

}  // namespace shlower
