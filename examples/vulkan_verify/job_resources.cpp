// A job's buffers, images and samplers.
#include <algorithm>

#include "job.hpp"

namespace gpu {

job::~job() {
  std::for_each(cleanup_.rbegin(), cleanup_.rend(), [](const auto& destroy) { destroy(); });
}

VkDeviceMemory job::allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags properties) {
  auto flags = structure<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                  device_.memory_type(needs.memoryTypeBits, properties)};
  return create(vkAllocateMemory, vkFreeMemory, info);
}

buffer job::make_buffer(std::span<const std::uint8_t> content) {
  auto info = structure<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.size = content.size() + std::size_t{2} * margin;
  info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
               VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  VkBuffer handle = create(vkCreateBuffer, vkDestroyBuffer, info);
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device_.handle(), handle, &needs);
  VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  check(vkBindBufferMemory(device_.handle(), handle, memory, 0), "vkBindBufferMemory");

  void* mapped = nullptr;
  check(vkMapMemory(device_.handle(), memory, 0, VK_WHOLE_SIZE, 0, &mapped), "vkMapMemory");
  const std::span whole(static_cast<std::uint8_t*>(mapped), info.size);
  std::ranges::fill(whole, margin_byte);
  std::ranges::copy(content, whole.begin() + margin);

  const VkBufferDeviceAddressInfo address{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, handle};
  return buffers_.emplace_back(buffer{handle, whole.subspan(margin, content.size()),
                                      vkGetBufferDeviceAddress(device_.handle(), &address) + margin});
}

VkImageView job::make_image(const resource& wanted, const buffer& staging) {
  const image_info& shape = wanted.image;
  const bool is_3d = shape.shape == VK_IMAGE_VIEW_TYPE_3D;
  const bool is_1d = shape.shape == VK_IMAGE_VIEW_TYPE_1D || shape.shape == VK_IMAGE_VIEW_TYPE_1D_ARRAY;
  auto info = structure<VkImageCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO);
  if (shape.shape == VK_IMAGE_VIEW_TYPE_CUBE || shape.shape == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY)
    info.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
  if (!is_1d) info.imageType = is_3d ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
  info.format = shape.is_depth ? VK_FORMAT_D32_SFLOAT : shape.format->in_vulkan;
  info.extent = {shape.width, shape.height, is_3d ? shape.depth : 1};
  info.mipLevels = 1;
  info.arrayLayers = is_3d ? 1 : shape.depth;
  info.samples = VK_SAMPLE_COUNT_1_BIT;
  const std::map<VkDescriptorType, VkImageUsageFlags> usages{
      {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, VK_IMAGE_USAGE_STORAGE_BIT},
      {VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT, VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT},
      {color_output, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT}};
  info.usage = usages.contains(wanted.type) ? usages.at(wanted.type) : VkImageUsageFlags{VK_IMAGE_USAGE_SAMPLED_BIT};
  info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  VkImageFormatProperties limits{};
  if (vkGetPhysicalDeviceImageFormatProperties(device_.physical(), info.format, info.imageType, info.tiling, info.usage,
                                               info.flags, &limits) != VK_SUCCESS) {
    throw unsupported("the device lacks images of VkFormat " + std::to_string(info.format));
  }

  VkImage handle = create(vkCreateImage, vkDestroyImage, info);
  VkMemoryRequirements needs{};
  vkGetImageMemoryRequirements(device_.handle(), handle, &needs);
  check(vkBindImageMemory(device_.handle(), handle, allocate(needs, 0), 0), "vkBindImageMemory");

  const VkImageAspectFlags aspect = shape.is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
  VkImageView view = create(vkCreateImageView, vkDestroyImageView,
                            VkImageViewCreateInfo{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                                  nullptr,
                                                  0,
                                                  handle,
                                                  shape.shape,
                                                  info.format,
                                                  {},
                                                  {aspect, 0, 1, 0, info.arrayLayers}});
  const VkBufferImageCopy region{margin, 0, 0, {aspect, 0, 0, info.arrayLayers}, {}, info.extent};
  images_.push_back({handle, view, staging.handle, region, info.format, wanted.type,
                     wanted.type == color_output ? wanted.at.binding : shape.attachment});
  return view;
}

VkSampler job::make_sampler(const resource& wanted) {
  auto info = structure<VkSamplerCreateInfo>(VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO);
  info.magFilter = info.minFilter = wanted.filter == shlower::filter::linear ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
  info.addressModeU = info.addressModeV = info.addressModeW = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
  info.compareEnable = wanted.image.is_depth ? VK_TRUE : VK_FALSE;
  info.compareOp = VK_COMPARE_OP_LESS_OR_EQUAL;
  return create(vkCreateSampler, vkDestroySampler, info);
}

VkBufferView job::make_texel_view(const resource& wanted, const buffer& texels) {
  const VkFormat format = wanted.image.format->in_vulkan;
  VkFormatProperties offered{};
  vkGetPhysicalDeviceFormatProperties(device_.physical(), format, &offered);
  const bool is_storage = wanted.type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
  if ((offered.bufferFeatures &
       (is_storage ? VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT : VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT)) == 0) {
    throw unsupported("the device lacks texel buffers of VkFormat " + std::to_string(format));
  }
  return create(vkCreateBufferView, vkDestroyBufferView,
                VkBufferViewCreateInfo{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO, nullptr, 0, texels.handle, format,
                                       margin, texels.memory.size()});
}

std::span<const std::uint8_t> job::bind(const resource& wanted) {
  const buffer memory = make_buffer(wanted.content);
  descriptor made{wanted.element,
                  {memory.handle, margin, memory.memory.size()},
                  {VK_NULL_HANDLE, VK_NULL_HANDLE, VK_IMAGE_LAYOUT_GENERAL}};
  if (wanted.type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER ||
      wanted.type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER) {
    made.texels = make_texel_view(wanted, memory);
  } else if (wanted.image.format) {
    made.image.imageView = make_image(wanted, memory);
  }
  if (wanted.type == VK_DESCRIPTOR_TYPE_SAMPLER || wanted.type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER)
    made.image.sampler = make_sampler(wanted);
  if (wanted.type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER &&
      wanted.content.size() > device_.properties().limits.maxUniformBufferRange) {
    throw unsupported("a UBO is larger than the device allows");
  }

  if (wanted.type != color_output) {
    binding& slot = sets_[wanted.at.set][wanted.at.binding];
    if (!slot.elements.empty() && slot.type != wanted.type)
      throw unsupported("resources of different types share a binding, as only OpenGL allows");
    slot.type = wanted.type;
    slot.elements.push_back(made);
  }
  return memory.memory;
}

}  // namespace gpu
