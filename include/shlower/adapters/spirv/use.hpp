// What is recorded of each instruction that uses a resource, and of where it stands.
#pragma once

#include <cstdint>

#include "shlower/adapters/spirv/instruction.hpp"

namespace shlower::spirv::detail {

// How an id derives from a variable.
struct path {
  std::uint32_t variable = 0;
  std::uint32_t parent = 0;   // the path that `chain` extends
  std::uint32_t chain = 0;    // the position of the last access chain; 0 if there is none
  std::uint32_t depth = 0;    // the number of indices so far
  std::uint32_t sampler = 0;  // the path of the sampler that an image is paired with
  std::uint32_t texel = 0;    // the position of the OpImageTexelPointer that it is
  bool non_uniform = false;
  id base = id::none;           // the pointer that it starts from, if that is a value
  std::uint32_t dependent = 0;  // one more than the index of its definition among those
};

struct block {
  std::uint32_t label = 0;  // positions
  std::uint32_t loop_merge = 0;
  std::uint32_t end = 0;
  std::uint32_t prologue = 0;  // where its function's variables end
  std::uint32_t function = 0;
  bool is_entry = false;
};

// The positions of the instructions that set the debug location; it ends with its block.
struct debug_location {
  std::uint32_t line = 0;
  std::uint32_t debug_scope = 0;
  std::uint32_t debug_line = 0;
};

enum class use_kind : std::uint8_t {
  access,
  escape,
  pointer_value,  // an access chain whose result is selected, stored or passed on
  member_handle,  // one that reaches an image or a sampler in a loose uniform
  residency,      // an OpImageSparseTexelsResident
  semantic,       // arithmetic, or what matters to a demote; it has no path
};

struct use {
  std::uint32_t position = 0;
  std::uint32_t block = 0;
  debug_location location{};
  std::uint32_t path = 0;
  use_kind kind = use_kind::access;
  std::uint32_t extract = 0;  // the position of the OpCompositeExtract that this load is for
};

// An instruction that goes when its resource is lowered.
struct dependent {
  use where;
  std::uint32_t variable;
  bool is_value = false;  // it is replaced instead
};

}  // namespace shlower::spirv::detail
