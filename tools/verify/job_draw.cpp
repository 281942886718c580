// Runs a fragment shader over one triangle that covers the framebuffer.
#include <algorithm>
#include <bit>
#include <cstring>

#include "job.hpp"
#include "vertex_shader.hpp"

namespace gpu {
namespace {

bytes vertices(const std::vector<varying>& varyings) {
  constexpr std::array<std::array<float, 4>, 3> positions{{{-1, -1, 0.5F, 1}, {3, -1, 0.5F, 1}, {-1, 3, 0.5F, 1}}};
  bytes all;
  const auto add = [&](const auto& attribute) {
    const auto raw = std::bit_cast<std::array<std::uint8_t, 16>>(attribute);
    all.insert(all.end(), raw.begin(), raw.end());
  };
  for (std::size_t corner = 0; corner < positions.size(); ++corner) {
    add(positions[corner]);
    for (const varying& each : varyings) add(each.corners[corner]);
  }
  return all;
}

}  // namespace

VkRenderPass job::begin_render_pass(VkCommandBuffer commands, std::uint32_t& colors) {
  std::vector<VkAttachmentDescription> attachments;
  std::vector<VkImageView> views;
  std::vector<VkAttachmentReference> inputs;
  std::vector<VkAttachmentReference> outputs;
  for (const image& each : images_) {
    if (each.type != color_output && each.type != VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT) continue;
    auto& references = each.type == color_output ? outputs : inputs;
    references.resize(std::max<std::size_t>(references.size(), each.attachment + 1),
                      {VK_ATTACHMENT_UNUSED, VK_IMAGE_LAYOUT_GENERAL});
    references[each.attachment].attachment = static_cast<std::uint32_t>(views.size());
    views.push_back(each.view);
    attachments.push_back({0, each.format, VK_SAMPLE_COUNT_1_BIT, VK_ATTACHMENT_LOAD_OP_LOAD,
                           VK_ATTACHMENT_STORE_OP_STORE, VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                           VK_ATTACHMENT_STORE_OP_DONT_CARE, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL});
  }
  colors = static_cast<std::uint32_t>(outputs.size());
  if (colors > device_.properties().limits.maxColorAttachments)
    throw unsupported("it has more outputs than the device allows");

  const auto count = static_cast<std::uint32_t>(views.size());
  const VkSubpassDescription subpass{0,
                                     VK_PIPELINE_BIND_POINT_GRAPHICS,
                                     static_cast<std::uint32_t>(inputs.size()),
                                     inputs.data(),
                                     colors,
                                     outputs.data(),
                                     nullptr,
                                     nullptr,
                                     0,
                                     nullptr};
  VkRenderPass pass = create(vkCreateRenderPass, vkDestroyRenderPass,
                             VkRenderPassCreateInfo{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, count,
                                                    attachments.data(), 1, &subpass, 0, nullptr});
  VkFramebuffer framebuffer =
      create(vkCreateFramebuffer, vkDestroyFramebuffer,
             VkFramebufferCreateInfo{VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass, count, views.data(),
                                     framebuffer_size, framebuffer_size, 1});
  const VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,   nullptr, pass,   framebuffer,
                                    {{}, {framebuffer_size, framebuffer_size}}, 0,       nullptr};
  vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
  return pass;
}

void job::draw(VkCommandBuffer commands, const program& shader, VkPipelineLayout layout,
               const VkPipelineShaderStageCreateInfo& stage) {
  if (shader.varyings.size() >= device_.properties().limits.maxVertexInputAttributes)
    throw unsupported("it has more inputs than the device has vertex attributes");
  std::vector<VkVertexInputAttributeDescription> attributes{{0, 0, VK_FORMAT_R32G32B32A32_SFLOAT, 0}};
  for (const varying& each : shader.varyings) {
    const auto index = static_cast<std::uint32_t>(attributes.size());
    attributes.push_back({index, 0, static_cast<VkFormat>(widest_format(each.kind)->vulkan), 16 * index});
  }
  const auto attribute_count = static_cast<std::uint32_t>(attributes.size());
  const VkVertexInputBindingDescription stream{0, 16 * attribute_count, VK_VERTEX_INPUT_RATE_VERTEX};
  const VkPipelineVertexInputStateCreateInfo input{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
                                                   nullptr,
                                                   0,
                                                   1,
                                                   &stream,
                                                   attribute_count,
                                                   attributes.data()};
  const VkPipelineInputAssemblyStateCreateInfo assembly{VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                                                        nullptr, 0, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST, VK_FALSE};
  const VkViewport viewport{0, 0, framebuffer_size, framebuffer_size, 0, 1};
  const VkRect2D scissor{{}, {framebuffer_size, framebuffer_size}};
  const VkPipelineViewportStateCreateInfo viewports{
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
  auto raster =
      structure<VkPipelineRasterizationStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO);
  raster.lineWidth = 1;
  auto samples =
      structure<VkPipelineMultisampleStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO);
  samples.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT;

  auto blend = structure<VkPipelineColorBlendStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO);
  auto info = structure<VkGraphicsPipelineCreateInfo>(VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO);
  info.renderPass = begin_render_pass(commands, blend.attachmentCount);
  VkPipelineColorBlendAttachmentState overwrite{};
  overwrite.colorWriteMask = 0xF;
  const std::vector overwrites(blend.attachmentCount, overwrite);
  blend.pAttachments = overwrites.data();

  const std::array stages{make_stage(vertex_shader(shader), VK_SHADER_STAGE_VERTEX_BIT, "main"), stage};
  info.stageCount = stages.size();
  info.pStages = stages.data();
  info.pVertexInputState = &input;
  info.pInputAssemblyState = &assembly;
  info.pViewportState = &viewports;
  info.pRasterizationState = &raster;
  info.pMultisampleState = &samples;
  info.pColorBlendState = &blend;
  info.layout = layout;
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateGraphicsPipelines(device_.handle(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "vkCreateGraphicsPipelines");
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, own(pipeline, vkDestroyPipeline));

  const buffer corners = make_buffer(vertices(shader.varyings));
  const VkDeviceSize start = margin;
  vkCmdBindVertexBuffers(commands, 0, 1, &corners.handle, &start);
  vkCmdDraw(commands, 3, 1, 0, 0);
  vkCmdEndRenderPass(commands);
}

}  // namespace gpu
