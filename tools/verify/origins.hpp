// Finds the variables that an image or a sampler may have come from.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <shlower/adapters/spirv/binary/module_index.hpp>

namespace verify {

class origins {
 public:
  explicit origins(const shlower::spirv::detail::module_index& module);

  // The handle itself, and all that flows into it.
  std::set<std::uint32_t> of(std::uint32_t handle) const;

 private:
  std::multimap<std::uint32_t, std::uint32_t> sources_;
};

}  // namespace verify
