// Texel formats by their SPIR-V names, and how their texels are seeded and compared.
#pragma once

#include <array>
#include <cstdint>
#include <shlower/data/texel_format.hpp>
#include <shlower/data/type.hpp>
#include <spirv/unified1/spirv.hpp>

namespace gpu {

// Null for an image whose format the shader leaves open.
constexpr const shlower::texel_format* find_format(std::uint32_t in_spirv) {
  constexpr std::array<std::uint32_t, spv::ImageFormatR64i + 1> in_vulkan{
      0,   109, 97, 100, 37,  38, 103, 83, 122, 76,  91, 64, 77, 16, 70,  9,  92, 78, 17, 71,  10,
      108, 96,  42, 99,  102, 82, 21,  75, 14,  107, 95, 41, 98, 68, 101, 81, 20, 74, 13, 110, 111};
  return in_spirv < in_vulkan.size() ? shlower::find_format(in_vulkan[in_spirv]) : nullptr;
}

constexpr const shlower::texel_format* widest_format(shlower::scalar_kind kind) {
  if (kind == shlower::scalar_kind::floating) return shlower::rgba32f;
  return find_format(kind == shlower::scalar_kind::sint ? spv::ImageFormatRgba32i : spv::ImageFormatRgba32ui);
}

// What a shader reads the format as.
constexpr shlower::scalar_kind kind_of(const shlower::texel_format& format) {
  if (!format.is_integer()) return shlower::scalar_kind::floating;
  return format.encoding == shlower::texel_encoding::sint ? shlower::scalar_kind::sint : shlower::scalar_kind::uint;
}

// The type of each channel in memory; or of the whole, if they are packed.
constexpr shlower::type channel_of(const shlower::texel_format& format) {
  if (format.is_compressed()) return shlower::u8;
  const unsigned bits = format.widths[0];
  if (!std::has_single_bit(bits) || bits < 8) return shlower::u32.with_bits(8U * format.bytes);
  return (format.encoding == shlower::texel_encoding::floating ? shlower::f32 : shlower::u32).with_bits(bits);
}

}  // namespace gpu
