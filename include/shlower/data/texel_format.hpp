// The table of texel formats, under Vulkan's names and numbers. A row says all that the shader needs
// to know of a format, so a descriptor can hold the row itself.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "shlower/data/bits.hpp"

namespace shlower {

// Floats of fewer than 16 bits have no sign. Alpha is never sRGB.
enum class texel_encoding : std::uint8_t { unorm, snorm, uint, sint, floating, srgb, shared_exponent };
enum class texel_compression : std::uint8_t { none, bc1, bc2, bc3, bc4, bc5 };

// A compressed block is 4 by 4 texels.
inline constexpr std::uint32_t block_side_shift = 2;

// A row, as three words.
namespace format_field {
inline constexpr bit_field encoding{0, 0, 4};
inline constexpr bit_field compression{0, 4, 4};
inline constexpr bit_field bytes{0, 8, 8};
constexpr bit_field width(unsigned channel) { return {1, static_cast<std::uint8_t>(8 * channel), 8}; }
constexpr bit_field offset(unsigned channel) { return {2, static_cast<std::uint8_t>(8 * channel), 8}; }
}  // namespace format_field

struct texel_format {
  using per_channel = std::array<std::uint8_t, 4>;

  std::string_view name;
  std::uint32_t vulkan;  // its VkFormat
  texel_encoding encoding;
  std::uint8_t bytes;   // of a texel, or of a block
  per_channel widths;   // in bits, of red, green, blue and alpha; 0 for one that it lacks
  per_channel offsets;  // in bits
  texel_compression compression = texel_compression::none;

  constexpr bool is_integer() const { return encoding == texel_encoding::uint || encoding == texel_encoding::sint; }
  constexpr bool is_compressed() const { return compression != texel_compression::none; }
  constexpr bool is_depth() const { return vulkan >= 124 && vulkan <= 126; }
  constexpr std::uint32_t block_shift() const { return is_compressed() ? block_side_shift : 0; }
  constexpr std::uint64_t bytes_of(std::uint64_t texels) const { return (texels >> 2 * block_shift()) * bytes; }

  constexpr std::array<std::uint32_t, 3> words() const {
    std::array<std::uint32_t, 3> made{};
    format_field::encoding.write(made, static_cast<std::uint32_t>(encoding));
    format_field::compression.write(made, static_cast<std::uint32_t>(compression));
    format_field::bytes.write(made, bytes);
    for (unsigned channel = 0; channel < 4; ++channel) {
      format_field::width(channel).write(made, widths[channel]);
      format_field::offset(channel).write(made, offsets[channel]);
    }
    return made;
  }
};

// Whether it is not null. With -fsanitize=null, GCC cannot tell that of an inline variable at compile time.
constexpr bool is_given(const texel_format* format) {
#if defined(__GNUC__) && !defined(__clang__)
  if (std::is_constant_evaluated() && !__builtin_constant_p(format != nullptr)) return true;
#endif
  return format != nullptr;
}

namespace detail::format_table {

using enum texel_encoding;

constexpr texel_format in_lanes(std::string_view name, std::uint32_t vulkan, texel_encoding encoding, unsigned channels,
                                std::uint8_t bits) {
  texel_format made{name, vulkan, encoding, static_cast<std::uint8_t>(channels * bits / 8), {}, {}};
  for (unsigned channel = 0; channel < channels; ++channel) {
    made.widths[channel] = bits;
    made.offsets[channel] = static_cast<std::uint8_t>(channel * bits);
  }
  return made;
}

constexpr texel_format packed(std::string_view name, std::uint32_t vulkan, texel_encoding encoding,
                              texel_format::per_channel widths, texel_format::per_channel offsets) {
  const bool fits_16_bits = widths[0] + widths[1] + widths[2] + widths[3] <= 16;
  return {name, vulkan, encoding, static_cast<std::uint8_t>(fits_16_bits ? 2 : 4), widths, offsets};
}

constexpr texel_format in_blocks(std::string_view name, std::uint32_t vulkan, texel_encoding encoding,
                                 unsigned channels, texel_compression compression) {
  texel_format made = in_lanes(name, vulkan, encoding, channels, 8);
  made.bytes = compression == texel_compression::bc1 || compression == texel_compression::bc4 ? 8 : 16;
  made.compression = compression;
  return made;
}

// clang-format off
inline constexpr std::array<texel_format, 101> rows{
    packed("r4g4b4a4_unorm_pack16", 2, unorm, {4, 4, 4, 4}, {12, 8, 4, 0}),
    packed("b4g4r4a4_unorm_pack16", 3, unorm, {4, 4, 4, 4}, {4, 8, 12, 0}),
    packed("r5g6b5_unorm_pack16", 4, unorm, {5, 6, 5}, {11, 5, 0}),
    packed("b5g6r5_unorm_pack16", 5, unorm, {5, 6, 5}, {0, 5, 11}),
    packed("r5g5b5a1_unorm_pack16", 6, unorm, {5, 5, 5, 1}, {11, 6, 1, 0}),
    packed("b5g5r5a1_unorm_pack16", 7, unorm, {5, 5, 5, 1}, {1, 6, 11, 0}),
    packed("a1r5g5b5_unorm_pack16", 8, unorm, {5, 5, 5, 1}, {10, 5, 0, 15}), in_lanes("r8_unorm", 9, unorm, 1, 8),
    in_lanes("r8_snorm", 10, snorm, 1, 8), in_lanes("r8_uint", 13, uint, 1, 8),
    in_lanes("r8_sint", 14, sint, 1, 8), in_lanes("r8_srgb", 15, srgb, 1, 8),
    in_lanes("r8g8_unorm", 16, unorm, 2, 8), in_lanes("r8g8_snorm", 17, snorm, 2, 8),
    in_lanes("r8g8_uint", 20, uint, 2, 8), in_lanes("r8g8_sint", 21, sint, 2, 8),
    in_lanes("r8g8_srgb", 22, srgb, 2, 8), in_lanes("r8g8b8_unorm", 23, unorm, 3, 8),
    in_lanes("r8g8b8_snorm", 24, snorm, 3, 8), in_lanes("r8g8b8_uint", 27, uint, 3, 8),
    in_lanes("r8g8b8_sint", 28, sint, 3, 8), in_lanes("r8g8b8_srgb", 29, srgb, 3, 8),
    in_lanes("r8g8b8a8_unorm", 37, unorm, 4, 8), in_lanes("r8g8b8a8_snorm", 38, snorm, 4, 8),
    in_lanes("r8g8b8a8_uint", 41, uint, 4, 8), in_lanes("r8g8b8a8_sint", 42, sint, 4, 8),
    in_lanes("r8g8b8a8_srgb", 43, srgb, 4, 8), packed("b8g8r8a8_unorm", 44, unorm, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("b8g8r8a8_snorm", 45, snorm, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("b8g8r8a8_uint", 48, uint, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("b8g8r8a8_sint", 49, sint, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("b8g8r8a8_srgb", 50, srgb, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("a2r10g10b10_unorm_pack32", 58, unorm, {10, 10, 10, 2}, {20, 10, 0, 30}),
    packed("a2r10g10b10_snorm_pack32", 59, snorm, {10, 10, 10, 2}, {20, 10, 0, 30}),
    packed("a2r10g10b10_uint_pack32", 62, uint, {10, 10, 10, 2}, {20, 10, 0, 30}),
    packed("a2r10g10b10_sint_pack32", 63, sint, {10, 10, 10, 2}, {20, 10, 0, 30}),
    packed("a2b10g10r10_unorm_pack32", 64, unorm, {10, 10, 10, 2}, {0, 10, 20, 30}),
    packed("a2b10g10r10_snorm_pack32", 65, snorm, {10, 10, 10, 2}, {0, 10, 20, 30}),
    packed("a2b10g10r10_uint_pack32", 68, uint, {10, 10, 10, 2}, {0, 10, 20, 30}),
    packed("a2b10g10r10_sint_pack32", 69, sint, {10, 10, 10, 2}, {0, 10, 20, 30}),
    in_lanes("r16_unorm", 70, unorm, 1, 16), in_lanes("r16_snorm", 71, snorm, 1, 16),
    in_lanes("r16_uint", 74, uint, 1, 16), in_lanes("r16_sint", 75, sint, 1, 16),
    in_lanes("r16_sfloat", 76, floating, 1, 16), in_lanes("r16g16_unorm", 77, unorm, 2, 16),
    in_lanes("r16g16_snorm", 78, snorm, 2, 16), in_lanes("r16g16_uint", 81, uint, 2, 16),
    in_lanes("r16g16_sint", 82, sint, 2, 16), in_lanes("r16g16_sfloat", 83, floating, 2, 16),
    in_lanes("r16g16b16_unorm", 84, unorm, 3, 16), in_lanes("r16g16b16_snorm", 85, snorm, 3, 16),
    in_lanes("r16g16b16_uint", 88, uint, 3, 16), in_lanes("r16g16b16_sint", 89, sint, 3, 16),
    in_lanes("r16g16b16_sfloat", 90, floating, 3, 16), in_lanes("r16g16b16a16_unorm", 91, unorm, 4, 16),
    in_lanes("r16g16b16a16_snorm", 92, snorm, 4, 16), in_lanes("r16g16b16a16_uint", 95, uint, 4, 16),
    in_lanes("r16g16b16a16_sint", 96, sint, 4, 16), in_lanes("r16g16b16a16_sfloat", 97, floating, 4, 16),
    in_lanes("r32_uint", 98, uint, 1, 32), in_lanes("r32_sint", 99, sint, 1, 32),
    in_lanes("r32_sfloat", 100, floating, 1, 32), in_lanes("r32g32_uint", 101, uint, 2, 32),
    in_lanes("r32g32_sint", 102, sint, 2, 32), in_lanes("r32g32_sfloat", 103, floating, 2, 32),
    in_lanes("r32g32b32_uint", 104, uint, 3, 32), in_lanes("r32g32b32_sint", 105, sint, 3, 32),
    in_lanes("r32g32b32_sfloat", 106, floating, 3, 32), in_lanes("r32g32b32a32_uint", 107, uint, 4, 32),
    in_lanes("r32g32b32a32_sint", 108, sint, 4, 32), in_lanes("r32g32b32a32_sfloat", 109, floating, 4, 32),
    in_lanes("r64_uint", 110, uint, 1, 64), in_lanes("r64_sint", 111, sint, 1, 64),
    in_lanes("r64_sfloat", 112, floating, 1, 64), in_lanes("r64g64_uint", 113, uint, 2, 64),
    in_lanes("r64g64_sint", 114, sint, 2, 64), in_lanes("r64g64_sfloat", 115, floating, 2, 64),
    in_lanes("r64g64b64_uint", 116, uint, 3, 64), in_lanes("r64g64b64_sint", 117, sint, 3, 64),
    in_lanes("r64g64b64_sfloat", 118, floating, 3, 64), in_lanes("r64g64b64a64_uint", 119, uint, 4, 64),
    in_lanes("r64g64b64a64_sint", 120, sint, 4, 64), in_lanes("r64g64b64a64_sfloat", 121, floating, 4, 64),
    packed("b10g11r11_ufloat_pack32", 122, floating, {11, 11, 10}, {0, 11, 22}),
    packed("e5b9g9r9_ufloat_pack32", 123, shared_exponent, {9, 9, 9}, {0, 9, 18}),
    in_lanes("d16_unorm", 124, unorm, 1, 16), packed("x8_d24_unorm_pack32", 125, unorm, {24}, {0}),
    in_lanes("d32_sfloat", 126, floating, 1, 32),
    in_blocks("bc1_rgb_unorm_block", 131, unorm, 3, texel_compression::bc1),
    in_blocks("bc1_rgb_srgb_block", 132, srgb, 3, texel_compression::bc1),
    in_blocks("bc1_rgba_unorm_block", 133, unorm, 4, texel_compression::bc1),
    in_blocks("bc1_rgba_srgb_block", 134, srgb, 4, texel_compression::bc1),
    in_blocks("bc2_unorm_block", 135, unorm, 4, texel_compression::bc2),
    in_blocks("bc2_srgb_block", 136, srgb, 4, texel_compression::bc2),
    in_blocks("bc3_unorm_block", 137, unorm, 4, texel_compression::bc3),
    in_blocks("bc3_srgb_block", 138, srgb, 4, texel_compression::bc3),
    in_blocks("bc4_unorm_block", 139, unorm, 1, texel_compression::bc4),
    in_blocks("bc4_snorm_block", 140, snorm, 1, texel_compression::bc4),
    in_blocks("bc5_unorm_block", 141, unorm, 2, texel_compression::bc5),
    in_blocks("bc5_snorm_block", 142, snorm, 2, texel_compression::bc5),
};
// clang-format on

}  // namespace detail::format_table

inline constexpr const auto& texel_formats = detail::format_table::rows;

// Null if the table has no such format. A name is Vulkan's in lower case: "r8g8b8a8_unorm".
constexpr const texel_format* find_format(std::string_view name) {
  for (const texel_format& each : texel_formats) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

constexpr const texel_format* find_format(std::uint32_t vulkan) {
  for (const texel_format& each : texel_formats) {
    if (each.vulkan == vulkan) return &each;
  }
  return nullptr;
}

inline constexpr const texel_format* rgba32f = find_format("r32g32b32a32_sfloat");

}  // namespace shlower
