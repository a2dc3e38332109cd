// Offers the array functions to the package, which passes every argument by position.
#pragma once

#include "adjoin/tree.h"
#include "api/interop.h"
#include "convert.h"
#include "remembered.h"

namespace adjoin::python {

/// An array, or else the list of those in a vector, a pair or a struct.
template <class Result>
auto independent_arrays(const Result& result) {
  if constexpr (std::same_as<Result, Array>) {
    return interop::independent(result);
  } else {
    std::vector<Array> arrays = tree::leaves(result);
    for (Array& array : arrays) array = interop::independent(array);
    return arrays;
  }
}

/// Picks one overload of a function by its signature.
template <class Signature>
Signature* overload(Signature* function) {
  return function;
}

class Functions {
 public:
  /// Calls of pure functions are remembered.
  explicit Functions(nb::module_ module, bool are_pure = true)
      : module_(std::move(module)), are_pure_(are_pure) {}

  template <class Result, class... Parameters>
  void add(const char* name, Result (*function)(Parameters...), DataNumbers numbers = {}) {
    const auto call = [function](const nb::args& arguments) {
      std::size_t next = 0;
      const std::tuple<std::decay_t<Parameters>...> values{
          take<std::decay_t<Parameters>>(arguments, next)...};
      return to_python(
          without_gil([&] { return independent_arrays(std::apply(function, values)); }));
    };
    const nb::object usual = nb::cpp_function(call, nb::name(name));
    module_.attr(name) = are_pure_ ? remembering(name, usual, numbers) : usual;
  }

 private:
  template <class T>
  static T take(const nb::args& arguments, std::size_t& next) {
    if constexpr (std::same_as<T, Location>) {
      return {};
    } else {
      if (next == arguments.size()) throw nb::type_error("too few arguments");
      return convert<T>(arguments[next++]);
    }
  }

  nb::module_ module_;
  bool are_pure_;
};

}  // namespace adjoin::python
