// Lets a `std::vector<double>` be given for a parameter that is a `std::vector<Scalar>`. Anywhere
// else its numbers become arrays, so the function's own signature has to say so.
#pragma once

#include <functional>

#include "adjoin/tree.h"

namespace adjoin::detail {

/// A tuple of the parameters' types, which is empty for a template or a generic lambda.
template <class F>
struct Parameters {
  using Types = std::tuple<>;
};

template <class Result, class... Ts>
std::tuple<std::remove_cvref_t<Ts>...> parameters_of(const std::function<Result(Ts...)>&);

template <class F>
  requires requires(F f) { std::function(f); }
struct Parameters<F> {
  using Types = decltype(parameters_of(std::function(std::declval<F>())));
};

template <class F>
  requires requires { typename F::Wrapped; }
struct Parameters<F> : Parameters<typename F::Wrapped> {};

template <class F, std::size_t Position>
using Parameter = std::tuple_element_t<Position, typename Parameters<F>::Types>;

template <class F, std::size_t Position, class Argument>
concept BecomesScalars = std::same_as<Argument, std::vector<double>> &&
                         (Position < std::tuple_size_v<typename Parameters<F>::Types>) &&
                         VectorOfScalars<Parameter<F, Position>>;

template <class F, std::size_t Position, class Argument>
decltype(auto) as_parameter(const Argument& argument) {
  if constexpr (BecomesScalars<F, Position, Argument>) {
    return Parameter<F, Position>(argument.begin(), argument.end());
  } else {
    return argument;
  }
}

/// `action(arguments...)`, with the arguments as `F` takes them.
template <class F, class Action, class... Arguments>
auto with_arguments_for(const Action& action, const Arguments&... arguments) {
  return [&]<std::size_t... Positions>(std::index_sequence<Positions...>) {
    return action(detail::as_parameter<F, Positions>(arguments)...);
  }(std::index_sequence_for<Arguments...>());
}

/// The lifted arguments of a call of `F`, as a tuple.
template <class F, class... Arguments>
auto lift_arguments(const Arguments&... arguments) {
  const auto lift_each = [](const auto&... each) {
    return std::tuple<Lifted<decltype(each)>...>(detail::lift(each)...);
  };
  return detail::with_arguments_for<F>(lift_each, arguments...);
}

/// The same from one argument, or from a std::tuple of them.
template <class F = void, class T>
auto as_arguments(const T& tree) {
  if constexpr (is_instance<T, std::tuple>) {
    return std::apply([](const auto&... each) { return detail::lift_arguments<F>(each...); }, tree);
  } else {
    return detail::lift_arguments<F>(tree);
  }
}

/// A transform of `F`, which takes what `F` takes.
template <class F, class Transformed>
struct WithParametersOf {
  using Wrapped = F;

  auto operator()(const auto&... arguments) const {
    return detail::with_arguments_for<F>(transformed, arguments...);
  }

  Transformed transformed;
};

template <class F, class Transformed>
WithParametersOf<F, Transformed> with_parameters_of(Transformed transformed) {
  return {std::move(transformed)};
}

}  // namespace adjoin::detail
