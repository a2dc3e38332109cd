// Differentiation. Template arguments choose the function's arguments: `grad(f)` is the gradient in
// the first, and `grad<0, 2>(f)` gives a tuple of two. The others are passed on as they are.
#pragma once

#include "adjoin/creation.h"
#include "adjoin/detail/differentiation.h"
#include "adjoin/tree.h"

namespace adjoin {

/// Says that the function returns a pair, whose second part is handed back and not differentiated.
struct HasAux {};
inline constexpr HasAux has_aux;

/// `f`, with the promise that it is complex differentiable. `grad` and the Jacobians need that for
/// a complex result of a complex argument, as in `grad(holomorphic(f))`.
template <class F>
auto holomorphic(F f) {
  return detail::Holomorphic<F>{std::move(f)};
}

/// The function that gives the pair of `f`'s scalar result and its gradient.
template <std::size_t... Argnums, class F>
auto value_and_grad(F f, Location where = Location::current()) {
  return detail::with_parameters_of<F>([f = std::move(f), where](const auto&... arguments) {
    auto call = detail::bind_arguments<false, Argnums...>(f, arguments...);
    return detail::value_and_grad(call, where);
  });
}

/// Gives ((value, aux), gradient).
template <std::size_t... Argnums, class F>
auto value_and_grad(F f, HasAux /*unused*/, Location where = Location::current()) {
  return detail::with_parameters_of<F>([f = std::move(f), where](const auto&... arguments) {
    auto call = detail::bind_arguments<true, Argnums...>(f, arguments...);
    return detail::value_and_grad(call, where);
  });
}

/// The function that gives the gradient of `f`'s scalar result, in the form of the argument. In
/// z = x + iy it is df/dx - i df/dy, as in JAX, so its conjugate points uphill.
template <std::size_t... Argnums, class F>
auto grad(F f, Location where = Location::current()) {
  return detail::marked_like<F>(
      [both = value_and_grad<Argnums...>(std::move(f), where)](const auto&... arguments) {
        return both(arguments...).second;
      });
}

/// Gives (gradient, aux).
template <std::size_t... Argnums, class F>
auto grad(F f, HasAux tag, Location where = Location::current()) {
  return detail::with_parameters_of<F>(
      [both = value_and_grad<Argnums...>(std::move(f), tag, where)](const auto&... arguments) {
        const auto [result, gradient] = both(arguments...);
        return std::pair(gradient, std::get<1>(result));
      });
}

/// The pair of `f(primals)` and its derivative along `tangents`. A std::tuple is several arguments.
template <class F, class Primals, class Tangents>
auto jvp(F f, const Primals& primals, const Tangents& tangents,
         Location where = Location::current()) {
  constexpr auto whole = detail::Vectors::whole;
  const auto inputs = detail::as_arguments<F>(primals);
  using Inputs = std::remove_const_t<decltype(inputs)>;
  const detail::FlatTree flat = detail::flatten(inputs, whole);
  detail::require_leaves(flat.leaves, where);
  detail::require_no_plain_float(inputs, where);
  detail::Pattern<detail::AppliedResult<F, Inputs>> result(whole);
  const auto function = [&](const detail::Leaves& leaves) {
    return result.record(detail::apply_lifted(f, detail::with_leaves(inputs, leaves, whole)));
  };
  const detail::Derived derived = detail::jvp(
      function, flat, detail::flatten<Inputs>(detail::as_arguments<F>(tangents), whole), where);
  const auto value = result.fill(derived.values);
  detail::require_no_plain_float(value, where);
  return std::pair(value, result.fill(derived.derivatives));
}

/// The pair of `f(primals...)` and its pullback: a function from a cotangent of the result to the
/// tuple of the arguments' cotangents, which can be called any number of times.
template <class F, class Primal>
auto vjp(F f, const Primal& primal, Location where = Location::current()) {
  return detail::checked_vjp("vjp", f, where, primal);
}

/// No default argument can follow a parameter pack, so errors here report the line of the previous
/// op.
template <class F, class... Primals>
  requires(sizeof...(Primals) > 1)
auto vjp(F f, const Primals&... primals) {
  return detail::checked_vjp("vjp", f, Location{}, primals...);
}

/// The pair of `f(primals...)` and the linear map from the arguments' tangents to the result's.
/// The map can be called any number of times, and does not run `f` or its effects again.
template <class F, class... Primals>
auto linearize(F f, const Primals&... primals) {
  const auto [value, pullback] = detail::checked_vjp("linearize", f, Location{}, primals...);
  require_linear(pullback);
  detail::require_no_plain_float(value, {});
  // The pullback is linear, so its own pullback, at any point, is its transpose. The point is not
  // zero, because custom rules often treat zero as a special case.
  const auto point = tree::map([](const Array& leaf) { return ones_like(leaf); }, value);
  const auto transposed = detail::vjp(pullback, std::make_tuple(point), Location{}).second;
  using Inputs = decltype(detail::lift_arguments<F>(primals...));
  const auto inputs = tree::leaves(detail::lift_arguments<F>(primals...));
  return std::pair(value, [transposed, inputs](const auto&... tangents) {
    const Inputs lifted = detail::lift_arguments<F>(tangents...);
    detail::require_no_lost_tangent(inputs, tree::leaves(lifted));
    return std::get<0>(transposed(lifted));
  });
}

/// The function that gives the Jacobian, column by column. Each block has the axes of a result and
/// then those of an argument. With `has_aux` it gives (Jacobian, aux).
template <std::size_t... Argnums, class F>
auto jacfwd(F f, Location where = Location::current()) {
  return detail::jacobian_of<false, Argnums...>(std::move(f), detail::Mode::forward, where);
}

template <std::size_t... Argnums, class F>
auto jacfwd(F f, HasAux /*unused*/, Location where = Location::current()) {
  return detail::jacobian_of<true, Argnums...>(std::move(f), detail::Mode::forward, where);
}

/// The same as `jacfwd`, row by row.
template <std::size_t... Argnums, class F>
auto jacrev(F f, Location where = Location::current()) {
  return detail::jacobian_of<false, Argnums...>(std::move(f), detail::Mode::reverse, where);
}

template <std::size_t... Argnums, class F>
auto jacrev(F f, HasAux /*unused*/, Location where = Location::current()) {
  return detail::jacobian_of<true, Argnums...>(std::move(f), detail::Mode::reverse, where);
}

/// The function that gives the second derivatives: `jacfwd` of `jacrev`.
template <std::size_t... Argnums, class F>
auto hessian(F f, Location where = Location::current()) {
  return jacfwd<Argnums...>(jacrev<Argnums...>(std::move(f), where), where);
}

template <std::size_t... Argnums, class F>
auto hessian(F f, HasAux tag, Location where = Location::current()) {
  return jacfwd<Argnums...>(jacrev<Argnums...>(std::move(f), tag, where), tag, where);
}

}  // namespace adjoin
