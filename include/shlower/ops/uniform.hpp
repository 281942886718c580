// Loose uniforms, and the block that they move into.
#pragma once

#include "shlower/ops/resource.hpp"

namespace shlower {

// Loads from `base + offset`, in the units that `lower_uniforms` is given.
template <class V>
struct load_uniform {
  static constexpr std::string_view name = "load_uniform";
  using result = V;

  immediate_t<V> base;
  std::optional<V> offset;
  shlower::type type;
  std::uint32_t range = 0;  // how many units the load can reach from `base`; 0 if not known

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_uniform>(to, field::number(base), field::input(offset, u32), type, range);
  }
};

struct declared_block {
  std::uint32_t id = 0;  // as a UBO
  std::uint32_t size = 0;
};

struct uniform_placement {
  std::uint32_t id = 0;  // as a uniform
  std::uint32_t offset = 0;
};

// Asks the host to declare the default block, or to grow the one that it has.
struct default_block {
  std::optional<std::uint32_t> existing{};
  std::uint32_t size = 0;
  std::uint32_t unit_bytes = 0;
  std::span<const uniform_placement> members{};
  std::span<const std::uint32_t> initial{};  // the block's words, with zero where nothing says otherwise
};

}  // namespace shlower
