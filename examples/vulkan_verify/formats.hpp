// The texel formats that can be seeded and compared.
#pragma once

#include <vulkan/vulkan.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <shlower/data/type.hpp>
#include <spirv/unified1/spirv.hpp>

namespace gpu {

struct format {
  spv::ImageFormat in_spirv;
  VkFormat in_vulkan;
  shlower::type texel;  // as it lies in memory
  bool is_normalized = false;
};

namespace detail {

using shlower::f16, shlower::f32, shlower::i32, shlower::u16, shlower::u32, shlower::u8;

inline constexpr auto formats = std::to_array<format>({
    {spv::ImageFormatRgba32f, VK_FORMAT_R32G32B32A32_SFLOAT, f32.with_lanes(4)},
    {spv::ImageFormatRg32f, VK_FORMAT_R32G32_SFLOAT, f32.with_lanes(2)},
    {spv::ImageFormatR32f, VK_FORMAT_R32_SFLOAT, f32},
    {spv::ImageFormatRgba16f, VK_FORMAT_R16G16B16A16_SFLOAT, f16.with_lanes(4)},
    {spv::ImageFormatRg16f, VK_FORMAT_R16G16_SFLOAT, f16.with_lanes(2)},
    {spv::ImageFormatR16f, VK_FORMAT_R16_SFLOAT, f16},
    {spv::ImageFormatRgba16, VK_FORMAT_R16G16B16A16_UNORM, u16.with_lanes(4), true},
    {spv::ImageFormatRg16, VK_FORMAT_R16G16_UNORM, u16.with_lanes(2), true},
    {spv::ImageFormatR16, VK_FORMAT_R16_UNORM, u16, true},
    {spv::ImageFormatRgba8, VK_FORMAT_R8G8B8A8_UNORM, u8.with_lanes(4), true},
    {spv::ImageFormatRg8, VK_FORMAT_R8G8_UNORM, u8.with_lanes(2), true},
    {spv::ImageFormatR8, VK_FORMAT_R8_UNORM, u8, true},
    {spv::ImageFormatRgba8Snorm, VK_FORMAT_R8G8B8A8_SNORM, u8.with_lanes(4), true},
    {spv::ImageFormatRgba32ui, VK_FORMAT_R32G32B32A32_UINT, u32.with_lanes(4)},
    {spv::ImageFormatRg32ui, VK_FORMAT_R32G32_UINT, u32.with_lanes(2)},
    {spv::ImageFormatR32ui, VK_FORMAT_R32_UINT, u32},
    {spv::ImageFormatRgba16ui, VK_FORMAT_R16G16B16A16_UINT, u16.with_lanes(4)},
    {spv::ImageFormatR16ui, VK_FORMAT_R16_UINT, u16},
    {spv::ImageFormatRgba8ui, VK_FORMAT_R8G8B8A8_UINT, u8.with_lanes(4)},
    {spv::ImageFormatR8ui, VK_FORMAT_R8_UINT, u8},
    {spv::ImageFormatRgba32i, VK_FORMAT_R32G32B32A32_SINT, i32.with_lanes(4)},
    {spv::ImageFormatRg32i, VK_FORMAT_R32G32_SINT, i32.with_lanes(2)},
    {spv::ImageFormatR32i, VK_FORMAT_R32_SINT, i32},
    {spv::ImageFormatRgba16i, VK_FORMAT_R16G16B16A16_SINT, u16.with_lanes(4)},
    {spv::ImageFormatRgba8i, VK_FORMAT_R8G8B8A8_SINT, u8.with_lanes(4)},
});

}  // namespace detail

// Null for a format that is not in the table.
constexpr const format* find_format(std::uint32_t in_spirv) {
  const auto* found = std::ranges::find(detail::formats, in_spirv, &format::in_spirv);
  return found == detail::formats.end() ? nullptr : found;
}

// For an image whose format the shader leaves open.
constexpr const format& widest_format(shlower::scalar_kind kind) {
  if (kind == shlower::scalar_kind::floating) return *find_format(spv::ImageFormatRgba32f);
  return *find_format(kind == shlower::scalar_kind::sint ? spv::ImageFormatRgba32i : spv::ImageFormatRgba32ui);
}

}  // namespace gpu
