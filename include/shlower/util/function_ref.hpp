// A callable that is borrowed for the length of a call, as C++26's std::function_ref is.
#pragma once

#include <type_traits>

namespace shlower::detail {

template <class Signature>
class function_ref;

template <class Result, class... Arguments>
class function_ref<Result(Arguments...)> {
 public:
  template <class Callable>
  requires(!std::is_same_v<std::remove_cvref_t<Callable>, function_ref>)
      function_ref(Callable&& callable)  // NOLINT(bugprone-forwarding-reference-overload)
      : callable_(const_cast<std::remove_cvref_t<Callable>*>(&callable)), call_([](void* self, Arguments... given) {
          return static_cast<Result>((*static_cast<std::remove_reference_t<Callable>*>(self))(given...));
        }) {}

  Result operator()(Arguments... given) const { return call_(callable_, given...); }

 private:
  void* callable_;
  Result (*call_)(void*, Arguments...);
};

}  // namespace shlower::detail
