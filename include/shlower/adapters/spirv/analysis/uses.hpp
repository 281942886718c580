// What is recorded of each instruction that uses a resource, and of where it stands.
#pragma once

#include <optional>

#include "shlower/adapters/spirv/analysis/blocks.hpp"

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

class use_list {
 public:
  // The variable that stands for pointers that are values, if the module has any.
  std::optional<std::uint32_t> pointer_variable() const { return pointers_; }

  const std::vector<use>& uses() const { return uses_; }
  const std::vector<block>& blocks() const { return blocks_.all(); }
  const std::vector<dependent>& dependents() const { return dependents_; }
  const std::vector<std::uint32_t>& phis() const { return blocks_.phis(); }
  const path& path_at(std::uint32_t index) const { return paths_[index]; }
  SHLOWER_INLINE std::uint32_t path_of(id value) const { return module_.info(value).path; }

 private:
  friend class use_finder;

  explicit use_list(module_index& module) : module_(module), blocks_(module) {}

  module_index& module_;
  block_list blocks_;
  std::vector<path> paths_;
  std::vector<use> uses_;
  std::vector<dependent> dependents_;
  std::optional<std::uint32_t> pointers_;
};

}  // namespace shlower::spirv::detail
