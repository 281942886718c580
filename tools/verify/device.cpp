#include "device.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <spirv/unified1/spirv.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace gpu {
namespace {

template <class T>
std::vector<T> enumerate(auto&& call) {
  std::uint32_t count = 0;
  call(&count, nullptr);
  std::vector<T> items(count);
  call(&count, items.data());
  return items;
}

}  // namespace

void check(VkResult result, const char* call) {
  if (result != VK_SUCCESS)
    throw std::runtime_error(std::string(call) + " failed with VkResult " + std::to_string(result));
}

device::device(const std::string& name, bool with_matrices) {
  // Else lavapipe filters 8-bit texels in 8 bits, and takes short cuts to a level of detail.
  setenv("GALLIVM_PERF", "no_aos_sampling,no_rho_approx,no_quad_lod", 0);  // NOLINT(concurrency-mt-unsafe)
  auto application = structure<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.apiVersion = VK_API_VERSION_1_3;
  auto info = structure<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;
  VkInstance instance = VK_NULL_HANDLE;
  if (vkCreateInstance(&info, nullptr, &instance) != VK_SUCCESS) {
    throw unsupported("no Vulkan driver could be loaded; lavapipe (Debian: mesa-vulkan-drivers) needs no GPU");
  }
  instance_.reset(instance, [](VkInstance made) { vkDestroyInstance(made, nullptr); });
  choose(name);
  create(with_matrices);
}

void device::choose(const std::string& name) {
  for (VkPhysicalDevice candidate :
       enumerate<VkPhysicalDevice>([&](auto... to) { vkEnumeratePhysicalDevices(instance_.get(), to...); })) {
    VkPhysicalDeviceProperties found{};
    vkGetPhysicalDeviceProperties(candidate, &found);
    const bool fits = found.apiVersion >= VK_API_VERSION_1_3 &&
                      std::string_view(found.deviceName).find(name) != std::string_view::npos;
    if (fits && (physical_ == VK_NULL_HANDLE || (name.empty() && found.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU))) {
      physical_ = candidate;
      properties_ = found;
    }
  }
  if (physical_ == VK_NULL_HANDLE)
    throw unsupported("there is no Vulkan 1.3 device" + (name.empty() ? "" : " named " + name));

  auto subgroups = structure<VkPhysicalDeviceSubgroupProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  auto all = structure<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  all.pNext = &subgroups;
  float_controls_.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES;
  subgroups.pNext = &float_controls_;
  vkGetPhysicalDeviceProperties2(physical_, &all);
  subgroup_operations_ = subgroups.supportedOperations;

  const auto families = enumerate<VkQueueFamilyProperties>(
      [&](auto... to) { vkGetPhysicalDeviceQueueFamilyProperties(physical_, to...); });
  const auto draws =
      std::ranges::find_if(families, [](const auto& each) { return (each.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0; });
  queue_family_ = draws == families.end() ? 0 : static_cast<std::uint32_t>(draws - families.begin());
}

void device::create(bool with_matrices) {
  const auto available = enumerate<VkExtensionProperties>(
      [&](auto... to) { vkEnumerateDeviceExtensionProperties(physical_, nullptr, to...); });
  std::vector<const char*> extensions;
  features_.all.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
  const auto chain = [&](auto& next, VkStructureType type, const char* extension = nullptr) {
    if (extension) {
      if (std::ranges::none_of(available,
                               [&](const auto& each) { return std::string_view(each.extensionName) == extension; }))
        return;
      extensions.push_back(extension);
    }
    next.sType = type;
    next.pNext = std::exchange(features_.all.pNext, &next);
  };
  chain(features_.v11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  chain(features_.v12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  chain(features_.v13, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  chain(features_.robustness, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT,
        VK_EXT_ROBUSTNESS_2_EXTENSION_NAME);
  chain(features_.float_atomics, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
        VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
  chain(features_.float_atomics2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT,
        VK_EXT_SHADER_ATOMIC_FLOAT_2_EXTENSION_NAME);
  chain(features_.borders, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_CUSTOM_BORDER_COLOR_FEATURES_EXT,
        VK_EXT_CUSTOM_BORDER_COLOR_EXTENSION_NAME);
  chain(features_.separate_faces, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_NON_SEAMLESS_CUBE_MAP_FEATURES_EXT,
        VK_EXT_NON_SEAMLESS_CUBE_MAP_EXTENSION_NAME);
  if (with_matrices)
    chain(features_.matrices, static_cast<VkStructureType>(cooperative_matrix_features::structure_type),
          "VK_KHR_cooperative_matrix");
  vkGetPhysicalDeviceFeatures2(physical_, &features_.all);

  const float priority = 1;
  auto queue_info = structure<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue_info.queueFamilyIndex = queue_family_;
  queue_info.queueCount = 1;
  queue_info.pQueuePriorities = &priority;
  auto info = structure<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  info.pNext = &features_.all;
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue_info;
  info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  VkDevice made = VK_NULL_HANDLE;
  check(vkCreateDevice(physical_, &info, nullptr, &made), "vkCreateDevice");
  device_.reset(made, [](VkDevice old) { vkDestroyDevice(old, nullptr); });
}

VkQueue device::queue() const {
  VkQueue found = VK_NULL_HANDLE;
  vkGetDeviceQueue(handle(), queue_family_, 0, &found);
  return found;
}

std::uint32_t device::memory_type(std::uint32_t allowed, VkMemoryPropertyFlags wanted) const {
  VkPhysicalDeviceMemoryProperties memory{};
  vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
  for (std::uint32_t index = 0; index < memory.memoryTypeCount; ++index) {
    if ((allowed >> index & 1) != 0 && (memory.memoryTypes[index].propertyFlags & wanted) == wanted) return index;
  }
  throw unsupported("the device has no memory that the host can map");
}

VkFormatProperties device::format_properties(std::uint32_t format) const {
  VkFormatProperties offered{};
  vkGetPhysicalDeviceFormatProperties(physical_, static_cast<VkFormat>(format), &offered);
  return offered;
}

VkPipeline device::compute_pipeline(const std::vector<std::uint32_t>& key,
                                    const VkComputePipelineCreateInfo& info) const {
  constexpr std::size_t kept = 8;
  if (pipelines_.contains(key)) return pipelines_[key].get();
  if (pipelines_.size() >= kept) pipelines_.clear();
  VkPipeline made = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(handle(), VK_NULL_HANDLE, 1, &info, nullptr, &made), "vkCreateComputePipelines");
  pipelines_[key].reset(made, [on = handle()](VkPipeline old) { vkDestroyPipeline(on, old, nullptr); });
  return made;
}

bool device::has_matrices(std::uint32_t rows, std::uint32_t columns, std::uint32_t use) const {
  struct product {  // VkCooperativeMatrixPropertiesKHR
    std::int32_t structure_type = cooperative_matrix_features::structure_type + 1;
    void* next = nullptr;
    std::uint32_t m = 0, n = 0, k = 0;
    std::array<std::uint32_t, 6> types_and_scope{};
  };
  const auto list = reinterpret_cast<VkResult (*)(VkPhysicalDevice, std::uint32_t*, product*)>(
      vkGetInstanceProcAddr(instance_.get(), "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  return std::ranges::any_of(enumerate<product>([&](auto... to) {
                               if (list) list(physical_, to...);
                             }),
                             [&](const product& each) {
                               return rows == (use == 1 ? each.k : each.m) && columns == (use == 0 ? each.k : each.n);
                             });
}

std::optional<bool> device::find_capability(std::uint32_t capability) const {
  using namespace spv;
  const VkPhysicalDeviceFeatures& core = features_.all.features;
  const VkPhysicalDeviceVulkan11Features& v11 = features_.v11;
  const VkPhysicalDeviceVulkan12Features& v12 = features_.v12;
  if (capability == cooperative_matrix_features::capability) return features_.matrices.supported != VK_FALSE;
  // The capabilities and the feature bits of subgroup operations are in the same order.
  if (capability >= CapabilityGroupNonUniform && capability <= CapabilityGroupNonUniformQuad) {
    return (subgroup_operations_ >> (capability - CapabilityGroupNonUniform) & 1) != 0;
  }
  const std::initializer_list<std::pair<Capability, VkBool32>> known{
      {CapabilityMatrix, VK_TRUE},
      {CapabilityShader, VK_TRUE},
      {CapabilityInputAttachment, VK_TRUE},
      {CapabilitySampled1D, VK_TRUE},
      {CapabilityImage1D, VK_TRUE},
      {CapabilitySampledBuffer, VK_TRUE},
      {CapabilityImageBuffer, VK_TRUE},
      {CapabilityImageQuery, VK_TRUE},
      {CapabilityDerivativeControl, VK_TRUE},
      {CapabilityStorageImageExtendedFormats, VK_TRUE},
      {CapabilityDeviceGroup, VK_TRUE},
      {CapabilityGeometry, core.geometryShader},
      {CapabilityTessellation, core.tessellationShader},
      {CapabilityClipDistance, core.shaderClipDistance},
      {CapabilityCullDistance, core.shaderCullDistance},
      {CapabilityMultiViewport, core.multiViewport},
      {CapabilityFloat64, core.shaderFloat64},
      {CapabilityInt64, core.shaderInt64},
      {CapabilityInt16, core.shaderInt16},
      {CapabilityImageGatherExtended, core.shaderImageGatherExtended},
      {CapabilityUniformBufferArrayDynamicIndexing, core.shaderUniformBufferArrayDynamicIndexing},
      {CapabilitySampledImageArrayDynamicIndexing, core.shaderSampledImageArrayDynamicIndexing},
      {CapabilityStorageBufferArrayDynamicIndexing, core.shaderStorageBufferArrayDynamicIndexing},
      {CapabilityStorageImageArrayDynamicIndexing, core.shaderStorageImageArrayDynamicIndexing},
      {CapabilityImageCubeArray, core.imageCubeArray},
      {CapabilitySampledCubeArray, core.imageCubeArray},
      {CapabilitySampleRateShading, core.sampleRateShading},
      {CapabilityInterpolationFunction, core.sampleRateShading},
      {CapabilitySparseResidency, core.shaderResourceResidency},
      {CapabilityStorageImageMultisample, core.shaderStorageImageMultisample},
      {CapabilityImageMSArray, core.shaderStorageImageMultisample},
      {CapabilityMinLod, core.shaderResourceMinLod},
      {CapabilityStorageImageReadWithoutFormat, core.shaderStorageImageReadWithoutFormat},
      {CapabilityStorageImageWriteWithoutFormat, core.shaderStorageImageWriteWithoutFormat},
      {CapabilityMultiView, v11.multiview},
      {CapabilityStorageBuffer16BitAccess, v11.storageBuffer16BitAccess},
      {CapabilityUniformAndStorageBuffer16BitAccess, v11.uniformAndStorageBuffer16BitAccess},
      {CapabilityStoragePushConstant16, v11.storagePushConstant16},
      {CapabilityStorageInputOutput16, v11.storageInputOutput16},
      {CapabilityDrawParameters, v11.shaderDrawParameters},
      {CapabilityVariablePointersStorageBuffer, v11.variablePointersStorageBuffer},
      {CapabilityVariablePointers, v11.variablePointers},
      {CapabilityFloat16, v12.shaderFloat16},
      {CapabilityInt8, v12.shaderInt8},
      {CapabilityInt64Atomics, v12.shaderBufferInt64Atomics},
      {CapabilityStorageBuffer8BitAccess, v12.storageBuffer8BitAccess},
      {CapabilityUniformAndStorageBuffer8BitAccess, v12.uniformAndStorageBuffer8BitAccess},
      {CapabilityStoragePushConstant8, v12.storagePushConstant8},
      {CapabilityDenormPreserve, VK_TRUE},
      {CapabilityRoundingModeRTE, VK_TRUE},
      {CapabilitySignedZeroInfNanPreserve, VK_TRUE},
      {CapabilityDenormFlushToZero, float_controls_.shaderDenormFlushToZeroFloat32},
      {CapabilityRoundingModeRTZ, float_controls_.shaderRoundingModeRTZFloat32},
      {CapabilityShaderLayer, v12.shaderOutputLayer},
      {CapabilityShaderViewportIndex, v12.shaderOutputViewportIndex},
      {CapabilityInputAttachmentArrayDynamicIndexing, v12.shaderInputAttachmentArrayDynamicIndexing},
      {CapabilityInputAttachmentArrayNonUniformIndexing, v12.shaderInputAttachmentArrayNonUniformIndexing},
      {CapabilityShaderNonUniform, v12.shaderStorageBufferArrayNonUniformIndexing},
      {CapabilityRuntimeDescriptorArray, v12.runtimeDescriptorArray},
      {CapabilityUniformTexelBufferArrayDynamicIndexing, v12.shaderUniformTexelBufferArrayDynamicIndexing},
      {CapabilityStorageTexelBufferArrayDynamicIndexing, v12.shaderStorageTexelBufferArrayDynamicIndexing},
      {CapabilityUniformBufferArrayNonUniformIndexing, v12.shaderUniformBufferArrayNonUniformIndexing},
      {CapabilitySampledImageArrayNonUniformIndexing, v12.shaderSampledImageArrayNonUniformIndexing},
      {CapabilityStorageBufferArrayNonUniformIndexing, v12.shaderStorageBufferArrayNonUniformIndexing},
      {CapabilityStorageImageArrayNonUniformIndexing, v12.shaderStorageImageArrayNonUniformIndexing},
      {CapabilityUniformTexelBufferArrayNonUniformIndexing, v12.shaderUniformTexelBufferArrayNonUniformIndexing},
      {CapabilityStorageTexelBufferArrayNonUniformIndexing, v12.shaderStorageTexelBufferArrayNonUniformIndexing},
      {CapabilityVulkanMemoryModel, v12.vulkanMemoryModel},
      {CapabilityVulkanMemoryModelDeviceScope, v12.vulkanMemoryModelDeviceScope},
      {CapabilityPhysicalStorageBufferAddresses, v12.bufferDeviceAddress},
      {CapabilityDemoteToHelperInvocation, features_.v13.shaderDemoteToHelperInvocation},
      {CapabilityDotProduct, features_.v13.shaderIntegerDotProduct},
      {CapabilityDotProductInputAll, features_.v13.shaderIntegerDotProduct},
      {CapabilityDotProductInput4x8Bit, features_.v13.shaderIntegerDotProduct},
      {CapabilityDotProductInput4x8BitPacked, features_.v13.shaderIntegerDotProduct},
      {CapabilityAtomicFloat32AddEXT, features_.float_atomics.shaderBufferFloat32AtomicAdd},
      {CapabilityAtomicFloat64AddEXT, features_.float_atomics.shaderBufferFloat64AtomicAdd},
      {CapabilityAtomicFloat16AddEXT, features_.float_atomics2.shaderBufferFloat16AtomicAdd},
      {CapabilityAtomicFloat16MinMaxEXT, features_.float_atomics2.shaderBufferFloat16AtomicMinMax},
      {CapabilityAtomicFloat64MinMaxEXT, features_.float_atomics2.shaderBufferFloat64AtomicMinMax},
      {CapabilityAtomicFloat32MinMaxEXT, features_.float_atomics2.shaderBufferFloat32AtomicMinMax}};
  const auto* found = std::ranges::find_if(known, [&](const auto& each) { return each.first == capability; });
  return found == known.end() ? std::nullopt : std::optional(found->second != VK_FALSE);
}

}  // namespace gpu
