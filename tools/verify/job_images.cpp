// A job's images, samplers and texel buffers.
#include <algorithm>
#include <bit>
#include <utility>

#include "job.hpp"

namespace gpu {
namespace {

std::vector<VkBufferImageCopy> copy_regions(const shlower::image_layout& layout, VkImageAspectFlags aspect,
                                            VkDeviceSize start) {
  std::vector<VkBufferImageCopy> regions;
  for (std::uint32_t layer = 0; layer < layout.layers; ++layer) {
    for (std::uint32_t index = 0; index < layout.levels; ++index) {
      const shlower::level_layout level = layout.level(index);
      regions.push_back({start + layout.format->bytes_of(layer * layout.layer_pitch() + level.offset),
                         static_cast<std::uint32_t>(level.row_pitch >> layout.format->block_shift()),
                         0,
                         {aspect, index, layer, 1},
                         {},
                         {level.width, level.height, level.depth}});
    }
  }
  return regions;
}

VkBorderColor border_of(const resource& wanted) {
  const shlower::border_colour& colour = wanted.sampler.border;
  if (colour == shlower::transparent_black)
    return wanted.has_integer_border ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK;
  if (colour == shlower::opaque_black) return VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK;
  if (colour == shlower::opaque_white) return VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE;
  if (colour == shlower::integer_opaque_black) return VK_BORDER_COLOR_INT_OPAQUE_BLACK;
  if (colour == shlower::integer_opaque_white) return VK_BORDER_COLOR_INT_OPAQUE_WHITE;
  return wanted.has_integer_border ? VK_BORDER_COLOR_INT_CUSTOM_EXT : VK_BORDER_COLOR_FLOAT_CUSTOM_EXT;
}

}  // namespace

VkImageView job::make_image(const resource& wanted, const buffer& staging) {
  const image_info& shape = wanted.image;
  const shlower::image_layout layout = shape.layout();
  if (shape.samples != 1) throw unsupported("a multisampled image cannot be seeded");
  auto info = structure<VkImageCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO);
  if (shape.is_cube()) info.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
  if (shape.shape != VK_IMAGE_VIEW_TYPE_1D && shape.shape != VK_IMAGE_VIEW_TYPE_1D_ARRAY) {
    info.imageType = shape.is_3d() ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
  }
  info.format = static_cast<VkFormat>(shape.format->vulkan);
  info.extent = {layout.width, layout.height, layout.depth};
  info.mipLevels = layout.levels;
  info.arrayLayers = layout.layers;
  info.samples = VK_SAMPLE_COUNT_1_BIT;
  const std::map<VkDescriptorType, VkImageUsageFlags> usages{
      {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, VK_IMAGE_USAGE_STORAGE_BIT},
      {VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT, VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT},
      {color_output, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT}};
  info.usage = usages.contains(wanted.type) ? usages.at(wanted.type) : VkImageUsageFlags{VK_IMAGE_USAGE_SAMPLED_BIT};
  info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  VkImageFormatProperties limits{};
  if (vkGetPhysicalDeviceImageFormatProperties(device_.physical(), info.format, info.imageType, info.tiling, info.usage,
                                               info.flags, &limits) != VK_SUCCESS ||
      limits.maxMipLevels < info.mipLevels) {
    throw lacks_format("the device lacks such images of " + std::string(shape.format->name));
  }

  VkImage handle = create(vkCreateImage, vkDestroyImage, info);
  VkMemoryRequirements needs{};
  vkGetImageMemoryRequirements(device_.handle(), handle, &needs);
  check(vkBindImageMemory(device_.handle(), handle, allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0),
        "vkBindImageMemory");

  const VkImageAspectFlags aspect = shape.format->is_depth() ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
  const shlower::image_view viewed = layout.view(shape.range);
  const auto source = [&](std::size_t i) { return static_cast<VkComponentSwizzle>(shape.swizzle.sources[i]); };
  VkImageView view = create(vkCreateImageView, vkDestroyImageView,
                            VkImageViewCreateInfo{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                                  nullptr,
                                                  0,
                                                  handle,
                                                  shape.shape,
                                                  info.format,
                                                  {source(0), source(1), source(2), source(3)},
                                                  {aspect, shape.range.first_level, viewed.levels, viewed.first_layer,
                                                   shape.is_3d() ? 1 : viewed.depth}});
  images_.push_back({handle, view, staging.handle, copy_regions(layout, aspect, margin), info.format, wanted.type,
                     wanted.type == color_output ? wanted.at.binding : shape.attachment});
  return view;
}

VkSampler job::make_sampler(const resource& wanted) {
  const shlower::sampler_state& state = wanted.sampler;
  auto info = structure<VkSamplerCreateInfo>(VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO);
  if (state.separate_faces) info.flags = VK_SAMPLER_CREATE_NON_SEAMLESS_CUBE_MAP_BIT_EXT;
  info.magFilter = static_cast<VkFilter>(state.magnify);
  info.minFilter = static_cast<VkFilter>(state.minify);
  info.mipmapMode = static_cast<VkSamplerMipmapMode>(state.mip_filter);
  info.addressModeU = static_cast<VkSamplerAddressMode>(state.wraps[0]);
  info.addressModeV = static_cast<VkSamplerAddressMode>(state.wraps[1]);
  info.addressModeW = static_cast<VkSamplerAddressMode>(state.wraps[2]);
  info.mipLodBias = state.lod_bias;
  info.anisotropyEnable = state.max_anisotropy > 1 ? VK_TRUE : VK_FALSE;
  info.maxAnisotropy = state.max_anisotropy;
  info.compareEnable = wanted.compares ? VK_TRUE : VK_FALSE;
  info.compareOp = static_cast<VkCompareOp>(state.compare);
  info.minLod = state.min_lod;
  info.maxLod = state.max_lod;
  info.borderColor = border_of(wanted);
  info.unnormalizedCoordinates = state.unnormalized ? VK_TRUE : VK_FALSE;

  auto reduction = structure<VkSamplerReductionModeCreateInfo>(VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO);
  reduction.reductionMode = static_cast<VkSamplerReductionMode>(state.reduce);
  if (state.reduce != shlower::reduction::weighted_average) reduction.pNext = std::exchange(info.pNext, &reduction);
  auto border =
      structure<VkSamplerCustomBorderColorCreateInfoEXT>(VK_STRUCTURE_TYPE_SAMPLER_CUSTOM_BORDER_COLOR_CREATE_INFO_EXT);
  border.customBorderColor = std::bit_cast<VkClearColorValue>(state.border);
  if (wanted.image.format) border.format = static_cast<VkFormat>(wanted.image.format->vulkan);
  if (info.borderColor >= VK_BORDER_COLOR_FLOAT_CUSTOM_EXT) border.pNext = std::exchange(info.pNext, &border);
  return create(vkCreateSampler, vkDestroySampler, info);
}

VkBufferView job::make_texel_view(const resource& wanted, const buffer& texels) {
  // No device has depth texel buffers, but two of the formats have a twin.
  const shlower::texel_format* format = wanted.image.format;
  if (format->is_depth() && format->widths[0] != 24)
    format = shlower::find_format(format->bytes == 2 ? "r16_unorm" : "r32_sfloat");
  const bool is_storage = wanted.type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
  if ((device_.format_properties(format->vulkan).bufferFeatures &
       (is_storage ? VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT : VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT)) == 0) {
    throw lacks_format("the device lacks texel buffers of " + std::string(format->name));
  }
  return create(vkCreateBufferView, vkDestroyBufferView,
                VkBufferViewCreateInfo{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO, nullptr, 0, texels.handle,
                                       static_cast<VkFormat>(format->vulkan), margin,
                                       texels.memory.size() / format->bytes * format->bytes});
}

}  // namespace gpu
