// A variable's initializer.
#pragma once

#include "shlower/ops/operand.hpp"

namespace shlower {

// A host reports it at the top of the variable's function; for a global, at that of the entry point.
template <class V>
struct initialize {
  static constexpr std::string_view name = "initialize";
  using result = void;

  V pointer;
  layout_t<V> shape;                         // only its types and counts matter
  std::span<const std::uint64_t> scalars{};  // their bits, in `for_each_scalar` order; with none, all are zero

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<initialize>(to, field::data(pointer, opaque), field::node(shape), scalars);
  }
};

}  // namespace shlower
