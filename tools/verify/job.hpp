// One run of one shader: make and bind resources, run, read back. It owns every Vulkan object.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "device.hpp"
#include "resource.hpp"

namespace gpu {

struct buffer {
  VkBuffer handle = VK_NULL_HANDLE;
  std::span<std::uint8_t> memory;  // mapped
  VkDeviceAddress address = 0;
};

class job {
 public:
  // A job that is timed keeps its buffers in the device's own memory.
  explicit job(const device& on, bool is_timed = false) : device_(on), is_timed_(is_timed) {}
  job(const job&) = delete;
  job& operator=(const job&) = delete;
  ~job();

  // Margins around each buffer show a stray write: `run` throws if one has changed.
  buffer make_buffer(std::span<const std::uint8_t> content, VkBufferUsageFlags further_usage = 0);

  // Binds the resource as Vulkan would. Returns the memory that holds its content after the run.
  std::span<const std::uint8_t> bind(const resource& wanted);

  void run(const program& shader);

 private:
  static constexpr std::uint32_t margin = 256;
  static constexpr std::uint8_t margin_byte = 0xA5;

  struct descriptor {
    std::uint32_t element = 0;
    VkDescriptorBufferInfo buffer{};
    VkDescriptorImageInfo image{};
    VkBufferView texels = VK_NULL_HANDLE;
  };
  struct binding {
    VkDescriptorType type{};
    std::vector<descriptor> elements;
  };
  struct image {
    VkImage handle;
    VkImageView view;
    VkBuffer staging;
    std::vector<VkBufferImageCopy> regions;
    VkFormat format;
    VkDescriptorType type;
    std::uint32_t attachment;
  };

  template <class Handle, class Info>
  Handle create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info) {
    Handle made = VK_NULL_HANDLE;
    check(make(device_.handle(), &info, nullptr, &made), "creating a Vulkan object");
    return own(made, destroy);
  }
  template <class Handle>
  Handle own(Handle made, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) {
    cleanup_.emplace_back([=, on = device_.handle()] { destroy(on, made, nullptr); });
    return made;
  }

  // job_resources.cpp
  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags properties);
  VkImageView make_image(const resource& wanted, const buffer& staging);
  VkSampler make_sampler(const resource& wanted);
  VkBufferView make_texel_view(const resource& wanted, const buffer& texels);

  // job_run.cpp
  VkPipelineLayout bind_descriptors(VkCommandBuffer commands, const program& shader);
  VkPipelineShaderStageCreateInfo make_stage(std::span<const std::uint32_t> words, VkShaderStageFlagBits stage,
                                             const char* entry_point);
  void dispatch(VkCommandBuffer commands, const program& shader, VkPipelineLayout layout,
                const VkPipelineShaderStageCreateInfo& stage);
  VkQueryPool repeat_timed(VkCommandBuffer commands, const program& shader);
  void read_timings(VkQueryPool stamps, std::span<double> seconds) const;
  void upload_images(VkCommandBuffer commands) const;
  void submit(VkCommandBuffer commands) const;

  // job_draw.cpp
  VkRenderPass begin_render_pass(VkCommandBuffer commands, std::uint32_t& colors);
  void draw(VkCommandBuffer commands, const program& shader, VkPipelineLayout layout,
            const VkPipelineShaderStageCreateInfo& stage);

  const device& device_;
  bool is_timed_;
  std::vector<std::function<void()>> cleanup_;
  std::vector<buffer> buffers_;
  std::vector<image> images_;
  std::map<std::uint32_t, std::map<std::uint32_t, binding>> sets_;
};

}  // namespace gpu
