// Turns a variable's initializer into one store for each vector in it; a matrix goes by columns.
#pragma once

#include <string_view>

#include "shlower/pass/pass.hpp"

namespace shlower {

struct lower_initializers {
  static constexpr std::string_view name = "lower_initializers";
  static constexpr bool is_pure = true;

  static void rewrite(builder& b, const initialize<value>& op);
};

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/control/initializer_rules.hpp"
#endif
