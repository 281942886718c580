// A Vulkan 1.3 device with every shader feature that it offers switched on.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpu {

// The module, or the device, is not fit for what was asked. Any other exception is a failure.
struct unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct lacks_format : unsupported {
  using unsupported::unsupported;
};

void check(VkResult result, const char* call);

// A structure that is all zero but for its type.
template <class T>
T structure(VkStructureType type) {
  T made{};
  made.sType = type;
  return made;
}

// VK_KHR_cooperative_matrix is newer than the oldest headers that this builds with.
struct cooperative_matrix_features {
  static constexpr std::int32_t structure_type = 1000506000;
  static constexpr std::uint32_t capability = 6022;
  static constexpr std::uint32_t type_opcode = 4456;

  VkStructureType sType;
  void* pNext;
  VkBool32 supported;
  VkBool32 is_robust;
};

struct features {
  VkPhysicalDeviceFeatures2 all{};
  VkPhysicalDeviceVulkan11Features v11{};
  VkPhysicalDeviceVulkan12Features v12{};
  VkPhysicalDeviceVulkan13Features v13{};
  VkPhysicalDeviceRobustness2FeaturesEXT robustness{};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{};
  VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT float_atomics2{};
  VkPhysicalDeviceCustomBorderColorFeaturesEXT borders{};
  VkPhysicalDeviceNonSeamlessCubeMapFeaturesEXT separate_faces{};
  cooperative_matrix_features matrices{};
};

class device {
 public:
  // Takes the first device whose name contains `name`; with no name, a software one if there is one.
  // Older validation layers take cooperative matrices for an error, so they can be left off.
  explicit device(const std::string& name = "", bool with_matrices = true);

  VkDevice handle() const { return device_.get(); }
  VkPhysicalDevice physical() const { return physical_; }
  VkQueue queue() const;
  std::uint32_t queue_family() const { return queue_family_; }
  const VkPhysicalDeviceProperties& properties() const { return properties_; }
  const gpu::features& features() const { return features_; }

  std::uint32_t memory_type(std::uint32_t allowed, VkMemoryPropertyFlags wanted) const;

  VkFormatProperties format_properties(std::uint32_t format) const;

  // Compiling takes far longer than running, so a pipeline is kept for the next job with the same key.
  VkPipeline compute_pipeline(const std::vector<std::uint32_t>& key, const VkComputePipelineCreateInfo& info) const;

  // Whether a module may declare this SPIR-V capability.
  bool offers(std::uint32_t capability) const { return find_capability(capability).value_or(false); }

  // The same, or nothing if its feature is not one that this class asks the device for.
  std::optional<bool> find_capability(std::uint32_t capability) const;

  // Whether it has cooperative matrices of this size. `use` is 0 for A, 1 for B and 2 for an accumulator.
  bool has_matrices(std::uint32_t rows, std::uint32_t columns, std::uint32_t use) const;

 private:
  void choose(const std::string& name);
  void create(bool with_matrices);

  std::shared_ptr<VkInstance_T> instance_;
  std::shared_ptr<VkDevice_T> device_;
  mutable std::map<std::vector<std::uint32_t>, std::shared_ptr<VkPipeline_T>> pipelines_;
  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties_{};
  gpu::features features_;
  VkSubgroupFeatureFlags subgroup_operations_ = 0;
  VkPhysicalDeviceFloatControlsProperties float_controls_{};
  std::uint32_t queue_family_ = 0;
};

}  // namespace gpu
