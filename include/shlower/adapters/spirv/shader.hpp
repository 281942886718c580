// A SPIR-V module to lower, and the manifest that tells a driver what to bind afterwards.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/data/type.hpp"

namespace shlower::spirv {

struct options {
  // The descriptor set for the table and the default block. By default it is the one after the
  // last in use, or 0 in an OpenGL module.
  std::optional<std::uint32_t> set{};

  // The number of table entries for an array of resources whose length is not fixed.
  std::uint32_t runtime_array_capacity = 128;

  // Addresses are pairs of words unless the module has 64-bit integers already, or this allows them.
  bool allow_int64 = false;
};

struct binding_point {
  std::uint32_t set = 0;
  std::uint32_t binding = 0;

  friend constexpr bool operator==(binding_point, binding_point) = default;
};

struct manifest {
  struct table_block {
    binding_point at;
    std::uint32_t size = 0;
  };

  // `count` descriptors in a row, from `offset` in the table.
  struct entry {
    binding_point at;
    std::uint32_t count = 1;
    std::uint32_t offset = 0;
    bool is_storage = false;  // an image that becomes a storage, not a uniform, texel buffer
  };

  struct dimension {
    std::uint32_t count = 0;
    std::uint32_t stride = 0;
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
  };

  std::optional<table_block> table{};
  std::vector<entry> buffers{};
  std::uint32_t buffer_alignment = default_buffer_alignment;  // of the buffers and the pages
  std::vector<entry> images{};                                // each keeps its binding, as a texel buffer
  std::vector<entry> samplers{};
  std::optional<uniform_block> uniforms{};
  std::vector<std::string_view> required_features{};  // of Vulkan, beyond what the input needed
};

// `shlower::lower` replaces the words and adds to the manifest. A refusal changes neither.
struct shader {
  std::vector<std::uint32_t> words;  // in the machine's byte order
  spirv::options options{};
  spirv::manifest manifest{};
};

}  // namespace shlower::spirv
