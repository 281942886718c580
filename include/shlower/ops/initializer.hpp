// A variable's initializer.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "shlower/data/layout.hpp"
#include "shlower/ops/operand.hpp"

namespace shlower {

// A host reports it at the top of the variable's function; for a global, at that of the entry point.
template <class V>
struct initialize {
  static constexpr std::string_view name = "initialize";
  using result = void;

  V pointer;
  const layout* shape;                       // only its types and counts matter
  std::span<const std::uint64_t> scalars{};  // their bits, in `for_each_scalar` order; with none, all are zero

  template <class To>
  initialize<target_t<To>> convert(To& to) const {
    return {to(pointer, opaque), shape, scalars};
  }
};

}  // namespace shlower
