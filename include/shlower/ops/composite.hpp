// Building vectors and whole structs, arrays and matrices, and taking them apart.
#pragma once

#include "shlower/ops/operand.hpp"

namespace shlower {

template <class V>
struct compose_vector {
  static constexpr std::string_view name = "compose_vector";
  using result = V;

  std::span<const V> lanes;
  shlower::type type;
};

template <class V>
struct extract_lane {
  static constexpr std::string_view name = "extract_lane";
  using result = V;

  V vector;
  std::uint32_t lane;
  shlower::type type;
};

template <class V>
struct compose_aggregate {
  static constexpr std::string_view name = "compose_aggregate";
  using result = V;

  std::span<const V> parts;
  const layout* shape;
};

template <class V>
struct extract_part {
  static constexpr std::string_view name = "extract_part";
  using result = V;

  V aggregate;
  std::uint32_t index;
  const layout* shape;  // of the aggregate
};

}  // namespace shlower
