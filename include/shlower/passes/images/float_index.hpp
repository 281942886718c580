// The one way from a float to an index. The result is in range whatever the target makes of NaN,
// infinity or a conversion that overflows.
#pragma once

#include "shlower/pass/math.hpp"

namespace shlower::detail {

// For a float that is from 0 to `last` unless the target is lax. Rounds down.
inline value index_up_to(const value& number, const value_or_number& last) {
  return umin(number.builder().frozen(f2u(number)), last);
}

// For any float. NaN acts as zero.
inline value clamped_index(const value& number, const value& size) {
  const value last = usub_sat(size, 1);
  return index_up_to(fclamp(number, 0, u2f(last)), last);
}

}  // namespace shlower::detail
