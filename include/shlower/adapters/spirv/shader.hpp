// A SPIR-V module to lower, and the manifest that tells a driver what to bind afterwards.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/data/image_layout.hpp"
#include "shlower/data/sampler_state.hpp"
#include "shlower/data/type.hpp"

namespace shlower::spirv {

struct binding_point {
  std::uint32_t set = 0;
  std::uint32_t binding = 0;

  friend constexpr bool operator==(binding_point, binding_point) = default;
};

// OpenGL gives each element of an array a binding.
struct binding_range {
  binding_point first;
  std::uint32_t count = 1;
};

enum class block_placement : std::uint8_t {
  free_binding,
  first_binding,  // binding 0 of set 0, with each UBO there moved up by one
  push_constants,
};

struct manifest {
  struct table_block {
    binding_point at;
    std::uint32_t size = 0;
    std::optional<std::uint32_t> push_constant_offset{};  // of its address, if it is not bound
  };

  // `count` descriptors in a row, from `offset` in the table. With a count of 0, a `heap_descriptor` is there instead.
  struct entry {
    binding_point at;
    std::uint32_t count = 1;
    std::uint32_t offset = 0;
    bool is_storage = false;  // an image that becomes a storage, not a uniform, texel buffer
    bool is_plain = false;    // one that lies in plain memory, and is no longer bound

    // What the shader takes for granted, for the functions that fill descriptors to check.
    known_image image{};
    known_sampler sampler{};

    constexpr bool is_heap() const { return count == 0; }
  };

  struct dimension {
    std::uint32_t count = 0;
    std::uint32_t stride = 0;

    friend constexpr bool operator==(dimension, dimension) = default;
  };

  struct uniform {
    std::string name{};
    std::optional<std::uint32_t> location{};
    std::uint32_t offset = 0;         // from the start of what holds it
    std::vector<dimension> arrays{};  // outermost first
    std::optional<dimension> columns{};
    shlower::type type = opaque;     // of the vector or column; opaque for a struct
    std::vector<uniform> members{};  // of a struct
  };

  struct uniform_block {
    binding_point at;
    std::uint32_t size = 0;
    std::vector<std::uint32_t> initial{};
    std::vector<uniform> members{};
    block_placement placement = block_placement::free_binding;
  };

  // An image or a sampler that was a member of a loose uniform, with all arrays on its way as one.
  struct split_member {
    std::string name{};
    std::optional<std::uint32_t> location{};  // of the uniform
    std::uint32_t index = 0;                  // among that uniform's
    std::uint32_t count = 1;
    binding_point at{};
  };

  // The SSBO that the atomic counters of one binding have moved to, at the offsets that they had.
  struct counter_buffer {
    std::uint32_t old_binding = 0;
    binding_point at{};
  };

  std::optional<table_block> table{};
  std::vector<entry> buffers{};
  std::uint32_t buffer_alignment = default_buffer_alignment;  // of the buffers and the pages
  std::vector<entry> images{};                                // a texel buffer keeps the image's binding
  std::vector<entry> samplers{};
  std::optional<uniform_block> uniforms{};
  std::vector<split_member> split_members{};
  std::vector<counter_buffer> counters{};

  // The Vulkan features that the output needs and the input did not, and the limits whose guaranteed minimum it
  // exceeds.
  std::vector<std::string_view> required_features{};
};

// For the resource on one binding; with none, for all that have no entry of their own.
template <class State>
struct bound_state {
  std::optional<binding_point> at{};
  State state{};
};

struct options {
  // The descriptor set for what lowering adds. By default it is the one after the last in use but at
  // most 3, or 0 in an OpenGL module.
  std::optional<std::uint32_t> set{};

  // Bindings are taken from the first free one that is at least this. By default each stage of a
  // pipeline has bindings of its own, so that stages can be lowered apart.
  std::optional<std::uint32_t> first_binding{};

  block_placement default_block = block_placement::free_binding;

  // The resources on these bindings stay as they are.
  std::vector<binding_point> keep{};

  // Where everything goes. A resource that it lacks is refused, unless the layout may be extended.
  std::optional<manifest> layout{};
  bool may_extend_layout = false;

  // An array of resources with no constant length gets a heap, or else this many entries in the table.
  std::uint32_t runtime_array_capacity = 0;

  // Addresses are pairs of words unless the module has 64-bit integers already, or this allows them.
  bool allow_int64 = false;

  // Access SSBOs in 32-bit words only.
  bool words_only = false;

  // Take halves out of words with UnpackHalf2x16, and so spare shaderFloat16. Turn it off if `lower_alu`
  // expands that instruction, or PackHalf2x16.
  bool has_half_packing = true;

  std::vector<bound_state<known_image>> known_images{};
  std::vector<bound_state<known_sampler>> known_samplers{};

  // Take buffer images for images too, as a pipeline with `lower_texels` wants.
  bool buffer_images = false;

  // Copy a function for each image, sampler, uniform or counter that it is called with. This comes
  // before any pass is asked, so turn it off if none lowers those.
  bool specializes_calls = true;

  // Other modules use these, so nothing is added there. `used_bindings` lists a module's.
  std::vector<binding_range> reserved{};
};

// `shlower::lower` replaces the words and adds to the manifest. A refusal changes neither.
struct shader {
  std::vector<std::uint32_t> words;  // in the machine's byte order
  spirv::options options{};
  spirv::manifest manifest{};
};

}  // namespace shlower::spirv
