// Functions that the compiler keeps as units: named, recursive, checkpointed, or with a custom
// derivative. Their bodies are traced, so C++ `if` on an array is an error in them, as it is under
// `jit`.
#pragma once

#include "adjoin/detail/definition.h"

namespace adjoin {

struct FunctionOptions {
  /// Along these axes, one trace and one derivative serve every size.
  std::vector<DynamicAxis> dynamic_axes;
};

/// `f` as a named function. However often a program calls it, it is differentiated and compiled
/// once for each combination of types, shapes and captured constants. It may capture any array in
/// scope, and is traced at each call to see what it captures then.
template <class F>
auto function(std::string name, F f, FunctionOptions options = {},
              Location where = Location::current()) {
  return detail::Defined(detail::Definition(std::move(name), detail::Definition::Kind::named,
                                            std::move(options.dynamic_axes), where),
                         std::move(f), detail::NoRule());
}

/// A function that can call itself, as `f(self, arguments...)`. `result_like` declares what it
/// returns: a tree of that type and shape, or a function from the arguments to such a tree.
template <class F, class Like>
  requires(!std::same_as<Like, FunctionOptions>)
auto function(std::string name, F f, Like result_like, FunctionOptions options = {},
              Location where = Location::current()) {
  return detail::Recursive(detail::Definition(std::move(name), detail::Definition::Kind::named,
                                              std::move(options.dynamic_axes), where),
                           std::move(f), std::move(result_like));
}

/// `f` with its first arguments bound. Derivatives reach the bound arrays as they do captured ones.
template <class F, class... Bound>
auto partial(F f, const Bound&... bound) {
  return [f = std::move(f), bound...](const auto&... rest) { return f(bound..., rest...); };
}

/// `f`, except that reverse mode saves only its arguments and runs it again. Its effects still
/// happen once.
template <class F>
auto checkpoint(F f, Location where = Location::current()) {
  return detail::Defined(
      detail::Definition("checkpoint", detail::Definition::Kind::checkpoint, {}, where),
      std::move(f), detail::NoRule());
}

/// `f`, with the derivative that `rule(primals, tangents)` gives as the pair of the result and its
/// tangent. For several arguments each is a std::tuple. A rule that is linear in the
/// tangents serves reverse mode too.
template <class F, class Rule>
auto custom_jvp(F f, Rule rule, Location where = Location::current()) {
  return detail::Defined(
      detail::Definition("custom_jvp", detail::Definition::Kind::custom, {}, where), std::move(f),
      detail::JvpRule<Rule>{std::move(rule)});
}

/// `f`, with a derivative in two halves: `forward(arguments...)` gives the pair of the result and
/// a tree of residuals, and `backward(residuals, cotangent)` gives the argument's cotangent, or a
/// std::tuple of them. If that is linear in the cotangent, it serves forward mode too.
template <class F, class Forward, class Backward>
auto custom_vjp(F f, Forward forward, Backward backward, Location where = Location::current()) {
  return detail::Defined(
      detail::Definition("custom_vjp", detail::Definition::Kind::custom, {}, where), std::move(f),
      detail::VjpRule<Forward, Backward>{std::move(forward), std::move(backward)});
}

}  // namespace adjoin
