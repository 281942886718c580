// The one way from a float to an index. The result is in range whatever the target makes of NaN,
// infinity or a conversion that overflows.
#pragma once

#include "shlower/core/math.hpp"

namespace shlower::detail {

// For a float that is from 0 to `last` unless the target is lax. Rounds down.
template <class V>
V index_up_to(const V& number, const operand_for<V> auto& last) {
  return umin(number.builder().frozen(f2u(number)), last);
}

// For any float. NaN acts as zero.
template <class V>
V clamped_index(const V& number, const V& size) {
  const V last = usub_sat(size, 1);
  return index_up_to(fclamp(number, 0, u2f(last)), last);
}

}  // namespace shlower::detail
