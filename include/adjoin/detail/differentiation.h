// Connects the typed transforms of derivatives.h to the compiled code in src/api, which sees only
// leaves.
#pragma once

#include <memory>
#include <string_view>

#include "adjoin/detail/parameters.h"
#include "adjoin/tree.h"

namespace adjoin::detail {

/// A function's results. The first `differentiated` are its value, and the rest are auxiliary.
struct Outputs {
  Leaves leaves;
  std::size_t differentiated = 0;
  bool is_holomorphic = false;
};

template <class F>
struct Holomorphic {
  using Wrapped = F;

  auto operator()(const auto&... arguments) const { return f(arguments...); }

  F f;
};

using Differentiable = FunctionRef<Outputs(const Leaves&)>;

struct Derived {
  Leaves values;
  Leaves derivatives;
};

enum class Mode : bool { forward, reverse };

struct Pullback;

struct Linearised {
  Leaves values;
  std::shared_ptr<const Pullback> pullback;
};

Derived gradient(Differentiable function, const Leaves& arguments, Location where);
/// Gives a block for each result and, within that, for each argument.
Derived jacobian(Mode mode, Differentiable function, const Leaves& arguments, Location where);
/// The slices of a block along its first axis.
Leaves rows_of(const Array& block);
Derived jvp(FlatFunction function, const FlatTree& primals, const FlatTree& tangents,
            Location where);
Linearised vjp(FlatFunction function, const Leaves& primals, Location where);
/// The values include the auxiliary results, for which the pullback takes no cotangents.
Linearised vjp_with_aux(Differentiable function, const Leaves& primals, Location where);
Leaves pull_back(const Pullback& pullback, const FlatTree& cotangents, Location where);
/// Throws TraceError if a custom_vjp rule visibly makes the pullback nonlinear.
void require_linear(const Pullback& pullback);

/// Throws TypeError if the argument has no leaves, since its "derivative" would be a copy of it.
void require_leaves(const Leaves& argument, Location where);
[[noreturn]] void reject_plain_float(Location where);
/// Throws TypeError if there are leaves and none is a float, since every derivative would be zero.
void require_a_float(const Leaves& primals, std::string_view transform, Location where);
/// Throws TypeError if an integer is given a tangent, which would be dropped.
void require_no_lost_tangent(const Leaves& primals, const Leaves& tangents);

/// Refuses a struct with a plain `double` or `float` field. That field is not a leaf, so the
/// gradient's copy of the struct would hold its value where the user expects its slope.
template <class T>
void require_no_plain_float(T tree, Location where) {
  const auto ignore = [](Array& /*leaf*/) {};
  TreeWalker walker(ignore, TreeWalker::Access::read, Vectors::whole);
  walker.walk(tree);
  if (walker.has_plain_float()) reject_plain_float(where);
}

template <class T>
bool is_absent(const T& tree) {
  if constexpr (is_instance<T, std::optional>) {
    return !tree;
  } else if constexpr (Container<T>) {
    return tree.begin() == tree.end();
  } else {
    return false;
  }
}

/// A call of `f` as a function of the leaves of the arguments at `Argnums`.
template <bool WithAux, class F, class Arguments, std::size_t... Argnums>
class BoundCall {
  static constexpr std::size_t argument_count = std::tuple_size_v<Arguments>;
  static constexpr std::array<std::size_t, sizeof...(Argnums)> argnums = {Argnums...};
  static_assert(((Argnums < argument_count) && ...), "the call has no argument at this position");

  template <std::size_t Position>
  static constexpr std::size_t times_chosen = ((Argnums == Position ? 1 : 0) + ...);
  static_assert(((times_chosen<Argnums> == 1) && ...), "an argument is chosen twice");

  using Chosen = std::tuple<Lifted<std::tuple_element_t<Argnums, Arguments>>...>;

  template <std::size_t Position, std::size_t Candidate = 0>
  static const auto& pick(const Arguments& arguments, const Chosen& chosen) {
    if constexpr (Candidate == argnums.size()) {
      return std::get<Position>(arguments);
    } else if constexpr (argnums[Candidate] == Position) {
      return std::get<Candidate>(chosen);
    } else {
      return pick<Position, Candidate + 1>(arguments, chosen);
    }
  }

  template <std::size_t... Positions>
  static auto call(const F& f, const Arguments& arguments, const Chosen& chosen,
                   std::index_sequence<Positions...> /*unused*/) {
    return call_lifted(f, pick<Positions>(arguments, chosen)...);
  }

  using Positions = std::make_index_sequence<argument_count>;

 public:
  using Result = decltype(call(std::declval<const F&>(), std::declval<const Arguments&>(),
                               std::declval<const Chosen&>(), Positions()));

  BoundCall(const F& f, const Arguments& arguments)
      : f_(f), arguments_(arguments), chosen_(detail::lift(std::get<Argnums>(arguments))...) {}

  /// The chosen argument, or the tuple of them if there are several.
  const auto& input() const {
    if constexpr (argnums.size() == 1) {
      return std::get<0>(chosen_);
    } else {
      return chosen_;
    }
  }

  /// Must come before the leaves are taken.
  void keep_vectors_apart() {
    vectors_ = Vectors::apart;
    result_ = {};
  }

  Leaves input_leaves(Location where) const {
    const auto require_each = [&](const auto&... each) {
      ((is_absent(each) ? void() : require_leaves(detail::flatten(each, vectors_).leaves, where)),
       ...);
    };
    std::apply(require_each, chosen_);
    require_no_plain_float(chosen_, where);
    return detail::flatten(input(), vectors_).leaves;
  }

  Outputs trace(const Leaves& leaves) {
    const Result result = call(f_, arguments_, with_leaves(chosen_, leaves, vectors_), Positions());
    return {result_.record(result).leaves,
            detail::flatten(value_of(result), vectors_).leaves.size(), is_instance<F, Holomorphic>};
  }

  const Pattern<Result>& result() const { return result_; }

  static const auto& value_of(const Result& result) {
    if constexpr (WithAux) {
      static_assert(TupleLike<Result>, "with has_aux the function must return a pair");
      return std::get<0>(result);
    } else {
      return result;
    }
  }

 private:
  const F& f_;
  Arguments arguments_;
  Chosen chosen_;
  Vectors vectors_ = Vectors::whole;
  Pattern<Result> result_{vectors_};
};

template <bool WithAux, std::size_t... Argnums, class F, class... Arguments>
auto bind_arguments(const F& f, const Arguments&... arguments) {
  using References = std::tuple<const Arguments&...>;
  if constexpr (sizeof...(Argnums) == 0) {
    return BoundCall<WithAux, F, References, 0>(f, References(arguments...));
  } else {
    return BoundCall<WithAux, F, References, Argnums...>(f, References(arguments...));
  }
}

template <class Call>
auto value_and_grad(Call& call, Location where) {
  const auto function = [&call](const Leaves& leaves) { return call.trace(leaves); };
  const Derived derived = gradient(function, call.input_leaves(where), where);
  return std::pair(call.result().fill(derived.values),
                   with_leaves(call.input(), derived.derivatives, Vectors::whole));
}

/// Arranges a Jacobian's blocks as the result's tree with the argument's tree at each leaf. A
/// struct cannot hold trees in place of its arrays, so for a struct it gives a vector with an entry
/// for each leaf.
template <class Result, class Input>
auto nest_blocks(const Result& result, const Input& input, const Leaves& blocks,
                 std::size_t& next) {
  if constexpr (Leaf<Result>) {
    return with_leaves(detail::retype<BlocksOf<Result>>(input), blocks, next);
  } else if constexpr (Leaf<Input>) {
    return with_leaves(detail::retype<BlocksIn<Input>>(result), blocks, next);
  } else if constexpr (TupleLike<Result>) {
    const auto nest_each = [&](const auto&... part) {
      using Nested = std::tuple<decltype(nest_blocks(part, input, blocks, next))...>;
      return Nested{nest_blocks(part, input, blocks, next)...};
    };
    return std::apply(nest_each, result);
  } else {
    std::vector<Input> rows(detail::flatten(result).leaves.size(), input);
    return with_leaves(std::move(rows), blocks, next);
  }
}

/// The results whose Jacobians have a block for each whole `std::vector<Scalar>`.
template <class T>
concept ScalarOrVector = PackedScalar<T> || VectorOfScalars<T>;

template <class Result, class Input>
auto nest_all_blocks(const Result& result, const Input& input, const Leaves& blocks) {
  if constexpr (!ScalarOrVector<Result>) {
    std::size_t next = 0;
    return nest_blocks(result, input, blocks, next);
  } else if constexpr (PackedScalar<Result>) {
    return with_leaves(input, blocks, Vectors::whole);
  } else {
    std::vector<Leaves> rows(result.size());
    for (const Array& block : blocks) {
      auto row = rows.begin();
      for (Array& part : rows_of(block)) (row++)->push_back(std::move(part));
    }
    std::vector<Input> nested;
    nested.reserve(rows.size());
    for (const Leaves& row : rows) nested.push_back(with_leaves(input, row, Vectors::whole));
    return nested;
  }
}

/// The derivative of a holomorphic function is holomorphic.
template <class F, class Derivative>
auto marked_like(Derivative derivative) {
  if constexpr (is_instance<F, Holomorphic>) {
    return Holomorphic<Derivative>{std::move(derivative)};
  } else {
    return detail::with_parameters_of<F>(std::move(derivative));
  }
}

template <bool WithAux, std::size_t... Argnums, class F>
auto jacobian_of(F f, Mode mode, Location where) {
  return marked_like<F>([f = std::move(f), mode, where](const auto&... arguments) {
    auto call = bind_arguments<WithAux, Argnums...>(f, arguments...);
    using Value = std::remove_cvref_t<decltype(call.value_of(call.result().tree()))>;
    if constexpr (!ScalarOrVector<Value>) call.keep_vectors_apart();
    const auto function = [&call](const Leaves& leaves) { return call.trace(leaves); };
    const Derived derived = jacobian(mode, function, call.input_leaves(where), where);
    const auto result = call.result().fill(derived.values);
    require_no_plain_float(call.value_of(result), where);
    auto blocks = nest_all_blocks(call.value_of(result), call.input(), derived.derivatives);
    if constexpr (WithAux) {
      return std::pair(std::move(blocks), std::get<1>(result));
    } else {
      return blocks;
    }
  });
}

template <class Inputs, class Result>
class TypedPullback {
 public:
  TypedPullback(Inputs pattern, std::shared_ptr<const Pullback> pullback)
      : pattern_(std::move(pattern)), pullback_(std::move(pullback)) {}

  Inputs operator()(const Result& cotangent, Location where = Location::current()) const {
    const FlatTree seeds = detail::flatten(cotangent, Vectors::whole);
    return with_leaves(pattern_, pull_back(*pullback_, seeds, where), Vectors::whole);
  }

  friend void require_linear(const TypedPullback& typed) {
    detail::require_linear(*typed.pullback_);
  }

 private:
  Inputs pattern_;
  std::shared_ptr<const Pullback> pullback_;
};

template <class F, class... Primals>
auto vjp(F& f, std::tuple<Primals...> inputs, Location where) {
  using Inputs = std::tuple<Primals...>;
  using Result = AppliedResult<F, Inputs>;
  Pattern<Result> result(Vectors::whole);
  const auto function = [&](const Leaves& leaves) {
    return result.record(apply_lifted(f, with_leaves(inputs, leaves, Vectors::whole)));
  };
  const Linearised linearised =
      detail::vjp(FlatFunction(function), take_leaves(inputs, Vectors::whole).leaves, where);
  return std::pair(result.fill(linearised.values),
                   TypedPullback<Inputs, Result>(inputs, linearised.pullback));
}

/// `vjp` for a user's call of `transform`.
template <class F, class... Primals>
auto checked_vjp(std::string_view transform, F& f, Location where, const Primals&... primals) {
  auto inputs = detail::lift_arguments<F>(primals...);
  const Leaves leaves = detail::flatten(inputs, Vectors::whole).leaves;
  require_leaves(leaves, where);
  require_no_plain_float(inputs, where);
  require_a_float(leaves, transform, where);
  return detail::vjp(f, std::move(inputs), where);
}

}  // namespace adjoin::detail
