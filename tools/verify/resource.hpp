// A shader and its resources, as an application sees them before any lowering.
#pragma once

#include <vulkan/vulkan.h>

#include <array>
#include <cstdint>
#include <map>
#include <shlower/adapters/spirv/shader.hpp>
#include <shlower/data/image_descriptor.hpp>
#include <span>
#include <string>
#include <vector>

#include "formats.hpp"

namespace gpu {

using bytes = std::vector<std::uint8_t>;
using shlower::spirv::binding_point;

// A fragment shader's output; its location is the binding.
inline constexpr VkDescriptorType color_output = VK_DESCRIPTOR_TYPE_MAX_ENUM;
inline constexpr VkDescriptorType default_block = VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
inline constexpr std::uint32_t framebuffer_size = 32;

struct image_info {
  const shlower::texel_format* format = nullptr;
  VkImageViewType shape = VK_IMAGE_VIEW_TYPE_2D;
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;  // or the number of layers
  std::uint32_t levels = 1;
  std::uint32_t samples = 1;
  std::uint32_t row_alignment = 1;
  shlower::image_range range{};  // of the view
  shlower::swizzle swizzle{};
  std::uint32_t attachment = 0;  // an input attachment's index

  bool is_3d() const { return shape == VK_IMAGE_VIEW_TYPE_3D; }
  bool is_cube() const { return shape == VK_IMAGE_VIEW_TYPE_CUBE || shape == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY; }

  shlower::image_layout layout() const {
    return {format, width, height, is_3d() ? depth : 1, is_3d() ? 1 : depth, levels, samples, row_alignment};
  }
};

struct resource {
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  binding_point at{};
  bytes content{};  // texels are as `image.layout()` says
  std::uint32_t element = 0;
  image_info image{};
  shlower::sampler_state sampler{};
  bool compares = false;  // a sampler that is used with a reference
  bool has_integer_border = false;
};

// What a fragment shader reads at one location, at each corner of a triangle that covers the screen.
struct varying {
  std::uint32_t location = 0;
  shlower::scalar_kind kind = shlower::scalar_kind::floating;
  std::array<std::array<std::uint32_t, 4>, 3> corners{};
};

struct program {
  std::vector<std::uint32_t> words;
  std::string entry_point = "main";
  bool is_fragment = false;
  std::array<std::uint32_t, 3> groups{1, 1, 1};
  bytes push_constants{};
  std::map<std::uint32_t, bytes> specialization{};
  std::vector<varying> varyings{};
  std::span<double> timings{};  // a compute shader runs once more for each, which gets its seconds
};

}  // namespace gpu
