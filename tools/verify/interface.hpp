// What a module needs in order to run: its resources, inputs, outputs and constants.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "compare.hpp"
#include "resource.hpp"

namespace verify {

struct scalar {
  std::uint32_t offset = 0;
  shlower::type type;
  bool is_normalized = false;
  const shlower::texel_format* packed = nullptr;  // if it is a whole texel of such a format
};

// A resource with content of the right size, and the scalars in it.
struct slot {
  gpu::resource resource;
  std::vector<scalar> scalars{};
  bool has_open_format = false;  // an image that the shader declares none for
  bool is_filtered = false;      // a sampler that is used without a reference

  void set_image(const gpu::image_info& image);
};

struct named_member {
  gpu::binding_point block;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct interface {
  gpu::program program;
  std::vector<slot> slots{};
  slot push_constants{};
  std::map<std::uint32_t, shlower::type> specialization{};
  std::map<std::string, named_member> default_uniforms{};  // of a module built with glslang's -R
  std::uint32_t shortest_array = UINT32_MAX;               // of resources
  bool writes_depth = false;
  bool samples = false;
  bool samples_integers = false;
  bool gathers = false;
  bool has_gradients = false;     // explicit or implicit
  bool needs_normalized = false;  // Vulkan forbids one of its samples with unnormalized coordinates
};

// Throws gpu::unsupported if the module cannot run on its own.
interface read_interface(std::span<const std::uint32_t> words, const run_options& options);

}  // namespace verify
