// Erases the C++ types of a user's function and its rules, for function.h.
#pragma once

#include <functional>

#include "adjoin/jit.h"

namespace adjoin::detail {

/// The user's code for one call, on leaves. All but `body` may be empty.
struct Bodies {
  std::function<ErasedTree(const Leaves&)> body;
  std::function<ErasedTree(const Leaves&)> result_like;
  /// (primals, tangents) -> (result, tangent)
  std::function<std::pair<FlatTree, FlatTree>(const Leaves&, const Leaves&)> jvp;
  /// (arguments) -> (result, residuals)
  std::function<std::pair<FlatTree, FlatTree>(const Leaves&)> forward;
  /// (residuals, cotangent) -> the arguments' cotangents
  std::function<FlatTree(const Leaves&, const Leaves&)> backward;
};

/// A function's identity, which its copies share.
class Definition {
 public:
  enum class Kind : std::uint8_t { named, checkpoint, custom };
  struct State;

  Definition(std::string name, Kind kind, std::vector<DynamicAxis> dynamic_axes, Location where);

  ErasedTree call(const void* signature, const FlatTree& arguments, const LeafCounts& counts,
                  const Bodies& bodies) const;

 private:
  std::shared_ptr<const State> state_;
};

template <class T>
ErasedTree erase(T tree) {
  auto pattern = std::make_shared<T>(std::move(tree));
  FlatTree flat = take_leaves(*pattern);
  return {std::move(flat.leaves), pattern, std::move(flat.structure)};
}

template <class Result, class Inputs>
Result call_definition(const Definition& definition, const Inputs& inputs, const Bodies& bodies) {
  const ErasedTree result =
      definition.call(&type_tag<Inputs>, flatten(inputs), leaf_counts(inputs), bodies);
  return with_leaves(*static_cast<const Result*>(result.pattern.get()), result.leaves);
}

/// Unwraps a tuple of one argument, and leaves a longer tuple as it is.
template <class... Ts>
auto unwrap_single(const std::tuple<Ts...>& arguments) {
  if constexpr (sizeof...(Ts) == 1) {
    return std::get<0>(arguments);
  } else {
    return arguments;
  }
}

struct NoRule {
  template <class Result, class Inputs>
  void add_to(Bodies& /*bodies*/, const Inputs& /*inputs*/, const Pattern<Result>& /*result*/) {}
};

template <class Rule>
struct JvpRule {
  template <class Result, class Inputs>
  void add_to(Bodies& bodies, const Inputs& inputs, const Pattern<Result>& /*result*/) {
    bodies.jvp = [this, &inputs](const Leaves& primals, const Leaves& tangents) {
      const auto [value, tangent] = call_lifted(rule, unwrap_single(with_leaves(inputs, primals)),
                                                unwrap_single(with_leaves(inputs, tangents)));
      return std::pair(flatten<Result>(value), flatten<Result>(tangent));
    };
  }

  Rule rule;
};

template <class Forward, class Backward>
struct VjpRule {
  template <class Result, class Inputs>
  void add_to(Bodies& bodies, const Inputs& inputs, const Pattern<Result>& result) {
    const auto saved =
        std::make_shared<Pattern<std::tuple_element_t<1, AppliedResult<Forward, Inputs>>>>();
    bodies.forward = [this, &inputs, saved](const Leaves& arguments) {
      const auto [value, residuals] = apply_lifted(forward, with_leaves(inputs, arguments));
      return std::pair(flatten<Result>(value), saved->record(residuals));
    };
    bodies.backward = [this, &result, saved](const Leaves& residuals, const Leaves& cotangent) {
      return flatten(call_lifted(backward, saved->fill(residuals), result.fill(cotangent)));
    };
  }

  Forward forward;
  Backward backward;
};

template <class F, class Rule>
class Defined {
 public:
  Defined(Definition definition, F f, Rule rule)
      : definition_(std::move(definition)), f_(std::move(f)), rule_(std::move(rule)) {}

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    const std::tuple<Lifted<Arguments>...> inputs(detail::lift(arguments)...);
    using Result = AppliedResult<F, std::tuple<Lifted<Arguments>...>>;
    Pattern<Result> result;
    Bodies bodies;
    bodies.body = [&](const Leaves& leaves) {
      const Result value = apply_lifted(f_, with_leaves(inputs, leaves));
      result.record(value);
      return detail::erase(value);
    };
    rule_.add_to(bodies, inputs, result);
    return call_definition<Result>(definition_, inputs, bodies);
  }

 private:
  Definition definition_;
  mutable F f_;
  mutable Rule rule_;
};

template <class Like, class Inputs>
auto declared_result(const Like& like, const Inputs& inputs) {
  // An Array is callable too, but calling it is indexing.
  if constexpr (
      std::is_aggregate_v<Like> || std::convertible_to<Like, Array> || TupleLike<Like> ||
      requires { like.begin(); } || requires(Like tree) { tree.tree_fields(); }) {
    return detail::lift(like);
  } else {
    return apply_lifted(like, inputs);
  }
}

template <class F, class Like>
class Recursive {
 public:
  Recursive(Definition definition, F f, Like like)
      : definition_(std::move(definition)), f_(std::move(f)), like_(std::move(like)) {}

  template <class... Arguments>
  using Result = decltype(declared_result(std::declval<const Like&>(),
                                          std::declval<const std::tuple<Lifted<Arguments>...>&>()));

  /// The result type is not deduced, so that a recursive body can call this before its own type is
  /// known.
  template <class... Arguments>
  Result<Arguments...> operator()(const Arguments&... arguments) const {
    const std::tuple<Lifted<Arguments>...> inputs(detail::lift(arguments)...);
    const auto with_self = [this](const auto&... each) { return f_(*this, each...); };
    Bodies bodies;
    bodies.body = [&](const Leaves& leaves) {
      return detail::erase<Result<Arguments...>>(
          apply_lifted(with_self, with_leaves(inputs, leaves)));
    };
    bodies.result_like = [&](const Leaves& leaves) {
      return detail::erase(declared_result(like_, with_leaves(inputs, leaves)));
    };
    return call_definition<Result<Arguments...>>(definition_, inputs, bodies);
  }

 private:
  Definition definition_;
  mutable F f_;
  Like like_;
};

}  // namespace adjoin::detail
