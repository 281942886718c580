// A job's buffers and bindings.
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

buffer job::make_buffer(std::span<const std::uint8_t> content, VkBufferUsageFlags further_usage) {
  auto info = structure<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.size = content.size() + std::size_t{2} * margin;
  info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | further_usage |
               VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  VkBuffer handle = create(vkCreateBuffer, vkDestroyBuffer, info);
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device_.handle(), handle, &needs);
  VkDeviceMemory memory =
      allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                          (is_timed_ ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT : VkMemoryPropertyFlagBits{}));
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

std::span<const std::uint8_t> job::bind(const resource& wanted) {
  // A view's format must suit every usage that its buffer has.
  VkBufferUsageFlags texel_usage = 0;
  if (wanted.type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER) texel_usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
  if (wanted.type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER) texel_usage = VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
  const buffer memory = make_buffer(wanted.content, texel_usage);
  descriptor made{wanted.element,
                  {memory.handle, margin, memory.memory.size()},
                  {VK_NULL_HANDLE, VK_NULL_HANDLE, VK_IMAGE_LAYOUT_GENERAL}};
  if (texel_usage != 0) {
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
