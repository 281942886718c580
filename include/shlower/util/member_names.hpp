// Tells whether a class has any member of some name, whatever its signature.
#pragma once

#include <type_traits>

namespace shlower::detail {

template <class First, class Second>
struct both_bases : First, Second {};

}  // namespace shlower::detail

// Defines `names_NAME<Class>`. Beside a second base that has the name too, looking it up is ambiguous.
#define SHLOWER_MEMBER_NAME(NAME)                               \
  struct with_##NAME {                                          \
    int NAME;                                                   \
  };                                                            \
  template <class Class>                                        \
  concept names_##NAME = !std::is_final_v<Class> && !requires { \
    &both_bases<Class, with_##NAME>::NAME;                      \
  }
