#pragma once

#include <concepts>
#include <utility>

namespace adjoin::detail {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed for the length of a call. Much cheaper to compile than
/// std::function.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class F>
    requires(!std::same_as<F, FunctionRef>)
  FunctionRef(const F& callable) : callable_(&callable), call_(&call<F>) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  template <class F>
  static Result call(const void* callable, Arguments... arguments) {
    return (*static_cast<const F*>(callable))(std::forward<Arguments>(arguments)...);
  }

  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace adjoin::detail
