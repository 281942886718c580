// Records and submits a job.
#include <algorithm>
#include <cstring>
#include <shlower/adapters/spirv/binary/module_reader.hpp>

#include "job.hpp"

namespace gpu {
namespace {

namespace spirv = shlower::spirv::detail;

void full_barrier(VkCommandBuffer commands) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr, 0,
                       nullptr);
}

// A size that the device lacks is undefined, and may crash it.
void require_matrices(const device& on, const spirv::module_index& module, const program& shader) {
  const auto value_of = [&](shlower::spirv::id constant) -> std::optional<std::uint32_t> {
    const spirv::instruction defined = module.definition(constant);
    if (defined.opcode() != spv::OpConstant && defined.opcode() != spv::OpSpecConstant) return std::nullopt;
    std::uint32_t value = defined[3];
    const auto number = module.decoration(constant, spv::DecorationSpecId);
    if (number && shader.specialization.contains(*number) && shader.specialization.at(*number).size() == sizeof(value))
      std::memcpy(&value, shader.specialization.at(*number).data(), sizeof(value));
    return value;
  };
  module.for_each_in(module.layout().globals, module.layout().functions,
                     [&](spirv::instruction each, std::uint32_t /*position*/) {
                       if (each.opcode() != cooperative_matrix_features::type_opcode) return;
                       const auto rows = value_of(each.id_at(4));
                       const auto columns = value_of(each.id_at(5));
                       const auto use = value_of(each.id_at(6));
                       if (rows && columns && use && !on.has_matrices(*rows, *columns, *use))
                         throw unsupported("the device has no cooperative matrices of " + std::to_string(*rows) +
                                           " by " + std::to_string(*columns));
                     });
}

void require_capabilities(const device& on, const program& shader) {
  const spirv::module_index module = spirv::module_reader::read(shader.words);
  if (const auto& error = module.error()) throw std::runtime_error(error->reason);
  module.for_each_in(spirv::header_words, module.layout().capabilities_end,
                     [&](spirv::instruction each, std::uint32_t /*position*/) {
                       const std::optional<bool> is_offered = on.find_capability(each[1]);
                       const std::string need = "it needs SPIR-V capability " + std::to_string(each[1]);
                       if (!is_offered) throw unsupported(need + ", which shlower-verify cannot enable");
                       if (!*is_offered)
                         throw unsupported(need + ", which is not available on " + on.properties().deviceName);
                     });
  require_matrices(on, module, shader);
}

void require_limits(const VkPhysicalDeviceLimits& limits, std::span<const VkDescriptorPoolSize> bound) {
  const auto require = [&](const char* name, std::uint32_t limit, std::initializer_list<VkDescriptorType> types) {
    std::uint64_t count = 0;
    for (const VkDescriptorPoolSize& each : bound)
      count += std::ranges::count(types, each.type) != 0 ? each.descriptorCount : 0;
    if (count > limit) throw unsupported(std::string("it binds more ") + name + " than the device allows");
  };
  require("UBOs", limits.maxPerStageDescriptorUniformBuffers, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER});
  require("SSBOs", limits.maxPerStageDescriptorStorageBuffers, {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER});
  require("samplers", limits.maxPerStageDescriptorSamplers,
          {VK_DESCRIPTOR_TYPE_SAMPLER, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER});
  require("sampled images", limits.maxPerStageDescriptorSampledImages,
          {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
           VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER});
  require("storage images", limits.maxPerStageDescriptorStorageImages,
          {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER});
}

std::uint32_t count_of(const auto& items) { return static_cast<std::uint32_t>(items.size()); }

}  // namespace

VkPipelineLayout job::bind_descriptors(VkCommandBuffer commands, const program& shader) {
  const VkShaderStageFlags stage = shader.is_fragment ? VK_SHADER_STAGE_FRAGMENT_BIT : VK_SHADER_STAGE_COMPUTE_BIT;
  const std::uint32_t set_count = sets_.empty() ? 1 : sets_.rbegin()->first + 1;
  if (set_count > device_.properties().limits.maxBoundDescriptorSets)
    throw unsupported("it uses more descriptor sets than the device has");
  if (shader.push_constants.size() > device_.properties().limits.maxPushConstantsSize)
    throw unsupported("it has more push constants than the device allows");

  std::vector<VkDescriptorSetLayout> layouts;
  std::vector<VkDescriptorPoolSize> pool_sizes{{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1}};
  for (std::uint32_t set = 0; set < set_count; ++set) {
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (const auto& [number, slot] : sets_[set]) {
      const std::uint32_t count = std::ranges::max(slot.elements, {}, &descriptor::element).element + 1;
      bindings.push_back({number, slot.type, count, stage, nullptr});
      pool_sizes.push_back({slot.type, count});
    }
    layouts.push_back(create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                             VkDescriptorSetLayoutCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                             nullptr, 0, count_of(bindings), bindings.data()}));
  }
  require_limits(device_.properties().limits, std::span(pool_sizes).subspan(1));
  VkDescriptorPool pool = create(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                                 VkDescriptorPoolCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0,
                                                            set_count, count_of(pool_sizes), pool_sizes.data()});
  const VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, set_count,
                                               layouts.data()};
  std::vector<VkDescriptorSet> sets(set_count);
  check(vkAllocateDescriptorSets(device_.handle(), &allocation, sets.data()), "vkAllocateDescriptorSets");

  for (const auto& [set, bindings] : sets_) {
    for (const auto& [number, slot] : bindings) {
      for (const descriptor& each : slot.elements) {
        const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                         nullptr,
                                         sets[set],
                                         number,
                                         each.element,
                                         1,
                                         slot.type,
                                         &each.image,
                                         &each.buffer,
                                         &each.texels};
        vkUpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
      }
    }
  }

  const VkPushConstantRange range{stage, 0, count_of(shader.push_constants)};
  VkPipelineLayout layout =
      create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
             VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, set_count,
                                        layouts.data(), range.size != 0 ? 1U : 0U, &range});
  vkCmdBindDescriptorSets(commands,
                          shader.is_fragment ? VK_PIPELINE_BIND_POINT_GRAPHICS : VK_PIPELINE_BIND_POINT_COMPUTE, layout,
                          0, set_count, sets.data(), 0, nullptr);
  if (range.size != 0) vkCmdPushConstants(commands, layout, stage, 0, range.size, shader.push_constants.data());
  return layout;
}

VkPipelineShaderStageCreateInfo job::make_stage(std::span<const std::uint32_t> words, VkShaderStageFlagBits stage,
                                                const char* entry_point) {
  VkShaderModule module = create(vkCreateShaderModule, vkDestroyShaderModule,
                                 VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                                          words.size_bytes(), words.data()});
  return {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, stage, module, entry_point, nullptr};
}

void job::dispatch(VkCommandBuffer commands, const program& shader, VkPipelineLayout layout,
                   const VkPipelineShaderStageCreateInfo& stage) {
  const VkComputePipelineCreateInfo info{
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, 0, stage, layout, VK_NULL_HANDLE, 0};
  std::vector<std::uint32_t> key = shader.words;
  key.insert(key.end(), shader.entry_point.begin(), shader.entry_point.end());
  key.push_back(count_of(shader.push_constants));
  for (const auto& [number, value] : shader.specialization) {
    key.push_back(number);
    key.insert(key.end(), value.begin(), value.end());
  }
  for (const auto& [set, bindings] : sets_) {
    for (const auto& [number, slot] : bindings)
      key.insert(key.end(), {set, number, static_cast<std::uint32_t>(slot.type), count_of(slot.elements)});
  }
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, device_.compute_pipeline(key, info));
  vkCmdDispatch(commands, shader.groups[0], shader.groups[1], shader.groups[2]);
}

VkQueryPool job::repeat_timed(VkCommandBuffer commands, const program& shader) {
  const std::uint32_t count = count_of(shader.timings) + 1;
  VkQueryPool stamps = create(
      vkCreateQueryPool, vkDestroyQueryPool,
      VkQueryPoolCreateInfo{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, count, 0});
  vkCmdResetQueryPool(commands, stamps, 0, count);
  for (std::uint32_t run = 0; run < count; ++run) {
    if (run != 0) vkCmdDispatch(commands, shader.groups[0], shader.groups[1], shader.groups[2]);
    full_barrier(commands);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps, run);
  }
  return stamps;
}

void job::read_timings(VkQueryPool stamps, std::span<double> seconds) const {
  std::vector<std::uint64_t> ticks(seconds.size() + 1);
  check(vkGetQueryPoolResults(device_.handle(), stamps, 0, count_of(ticks), 8 * ticks.size(), ticks.data(), 8,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "vkGetQueryPoolResults");
  for (std::size_t i = 0; i < seconds.size(); ++i)
    seconds[i] = 1e-9 * device_.properties().limits.timestampPeriod * static_cast<double>(ticks[i + 1] - ticks[i]);
}

void job::upload_images(VkCommandBuffer commands) const {
  for (const image& each : images_) {
    auto barrier = structure<VkImageMemoryBarrier>(VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER);
    barrier.dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT;
    barrier.newLayout = VK_IMAGE_LAYOUT_GENERAL;
    barrier.image = each.handle;
    barrier.subresourceRange = {each.regions[0].imageSubresource.aspectMask, 0, VK_REMAINING_MIP_LEVELS, 0,
                                VK_REMAINING_ARRAY_LAYERS};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0,
                         nullptr, 1, &barrier);
    vkCmdCopyBufferToImage(commands, each.staging, each.handle, VK_IMAGE_LAYOUT_GENERAL, count_of(each.regions),
                           each.regions.data());
  }
}

void job::submit(VkCommandBuffer commands) const {
  check(vkEndCommandBuffer(commands), "vkEndCommandBuffer");
  auto info = structure<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.commandBufferCount = 1;
  info.pCommandBuffers = &commands;
  check(vkQueueSubmit(device_.queue(), 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
  check(vkQueueWaitIdle(device_.queue()), "vkQueueWaitIdle");
}

void job::run(const program& shader) {
  require_capabilities(device_, shader);
  VkCommandPool pool =
      create(vkCreateCommandPool, vkDestroyCommandPool,
             VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, device_.queue_family()});
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                               VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  check(vkAllocateCommandBuffers(device_.handle(), &allocation, &commands), "vkAllocateCommandBuffers");
  const auto begin = structure<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  check(vkBeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");

  std::vector<VkSpecializationMapEntry> entries;
  bytes values;
  for (const auto& [number, value] : shader.specialization) {
    entries.push_back({number, count_of(values), value.size()});
    values.insert(values.end(), value.begin(), value.end());
  }
  const VkSpecializationInfo specialization{count_of(entries), entries.data(), values.size(), values.data()};
  VkPipelineShaderStageCreateInfo stage =
      make_stage(shader.words, shader.is_fragment ? VK_SHADER_STAGE_FRAGMENT_BIT : VK_SHADER_STAGE_COMPUTE_BIT,
                 shader.entry_point.c_str());
  stage.pSpecializationInfo = &specialization;

  upload_images(commands);
  full_barrier(commands);
  VkPipelineLayout layout = bind_descriptors(commands, shader);
  if (shader.is_fragment) {
    draw(commands, shader, layout, stage);
  } else {
    dispatch(commands, shader, layout, stage);
  }
  VkQueryPool stamps = shader.timings.empty() ? VK_NULL_HANDLE : repeat_timed(commands, shader);
  full_barrier(commands);
  for (const image& each : images_) {
    if (each.type != color_output && each.type != VK_DESCRIPTOR_TYPE_STORAGE_IMAGE) continue;
    vkCmdCopyImageToBuffer(commands, each.handle, VK_IMAGE_LAYOUT_GENERAL, each.staging, count_of(each.regions),
                           each.regions.data());
  }
  full_barrier(commands);
  submit(commands);
  if (!shader.timings.empty()) read_timings(stamps, shader.timings);

  const auto is_intact = [](const std::uint8_t* start) {
    return std::count(start, start + margin, margin_byte) == margin;
  };
  for (const buffer& each : buffers_) {
    if (!is_intact(each.memory.data() - margin) || !is_intact(each.memory.data() + each.memory.size()))
      throw std::runtime_error("it wrote outside a buffer");
  }
}

}  // namespace gpu
