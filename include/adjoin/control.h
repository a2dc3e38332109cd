// Control flow and effects that can be compiled and differentiated. The functions passed in are
// traced, not run once for each iteration, and may capture any array in scope.
#pragma once

#include <functional>

#include "adjoin/tree.h"

namespace adjoin {

struct LoopOptions {
  /// If set, reverse mode keeps O(log n) states of n steps, not all of them, and takes O(n log n)
  /// time.
  bool checkpoint = false;
};

struct ScanOptions {
  /// The number of steps. Needed only if there are no arrays to scan over.
  std::optional<Size> length;
  bool reverse = false;
};

struct AssociativeScanOptions {
  bool reverse = false;
  int axis = 0;
};

namespace detail {

using FlatBranches = FunctionRef<FlatTree(std::size_t)>;
Leaves cond(const Array& condition, FlatBranches branches);
Leaves switch_(const Array& index, std::size_t count, FlatBranches branches);

Leaves tabulate(const Size& count, FunctionRef<FlatTree(const Array&)> element, Location where);
Leaves fori_loop(const Size& lower, const Size& upper,
                 FunctionRef<FlatTree(const Array&, const Leaves&)> body, const FlatTree& initial,
                 LoopOptions options, Location where);
Leaves while_loop(FunctionRef<Array(const Leaves&)> condition, FlatFunction body,
                  const FlatTree& initial, LoopOptions options, Location where);

struct Step {
  FlatTree state;
  Leaves outputs;
};
/// Gives the final state and then the stacked outputs.
Leaves scan(FunctionRef<Step(const Leaves&, const Leaves&)> step, const FlatTree& initial,
            const Leaves& inputs, const ScanOptions& options, Location where);

Leaves associative_scan(FunctionRef<FlatTree(const Leaves&, const Leaves&)> combine,
                        const FlatTree& elements, AssociativeScanOptions options, Location where);

/// Callbacks with the same name, line and `identity` are taken to be the same function.
Leaves io_callback(std::function<FlatTree(const Leaves&)> callback, const FlatTree& result_like,
                   const Leaves& arguments, Location where, const char* name = "io_callback",
                   std::optional<std::string> identity = {});
Leaves pure_callback(std::function<FlatTree(const Leaves&)> callback, const FlatTree& result_like,
                     const Leaves& arguments, Location where);

template <bool IsPure = false, class F, class Like, class Arguments>
Like emit_callback(F callback, const Like& like, Arguments arguments, Location where) {
  const Leaves leaves = take_leaves(arguments).leaves;
  auto flat_callback = [callback = std::move(callback), arguments](const Leaves& values) mutable {
    return detail::flatten<Like>(apply_lifted(callback, with_leaves(arguments, values)));
  };
  const FlatTree flat = detail::flatten(like);
  return with_leaves(like, IsPure ? detail::pure_callback(flat_callback, flat, leaves, where)
                                  : detail::io_callback(flat_callback, flat, leaves, where));
}

}  // namespace detail

/// `if_true(operands...)` or `if_false(operands...)`. Only the branch taken runs.
template <class IfTrue, class IfFalse, class... Operands>
auto cond(const Operand& condition, IfTrue if_true, IfFalse if_false, const Operands&... operands) {
  detail::Pattern<detail::LiftedResult<IfTrue, Operands...>> result;
  const auto branches = [&](std::size_t which) {
    if (which == 0) return result.record(detail::call_lifted(if_true, operands...));
    return result.record(detail::call_lifted(if_false, operands...));
  };
  return result.fill(detail::cond(condition, branches));
}

/// `branches[index](operands...)`, for a tuple of functions. The index is clamped into range.
template <class First, class... Rest, class... Operands>
auto switch_(const Operand& index, std::tuple<First, Rest...> branches,
             const Operands&... operands) {
  detail::Pattern<detail::LiftedResult<First, Operands...>> result;
  const auto trace_branch = [&](std::size_t which) {
    detail::FlatTree traced;
    std::size_t position = 0;
    const auto consider = [&](auto& branch) {
      if (position++ == which) traced = result.record(detail::call_lifted(branch, operands...));
    };
    std::apply([&](auto&... each) { (consider(each), ...); }, branches);
    return traced;
  };
  return result.fill(detail::switch_(index, 1 + sizeof...(Rest), trace_branch));
}

template <class F, class... Operands>
auto switch_(const Operand& index, const std::vector<F>& branches, const Operands&... operands) {
  detail::Pattern<detail::LiftedResult<const F, Operands...>> result;
  const auto trace_branch = [&](std::size_t which) {
    return result.record(detail::call_lifted(branches[which], operands...));
  };
  return result.fill(detail::switch_(index, branches.size(), trace_branch));
}

/// The array of `f(i)` for i from 0 to `count` - 1; if `f` gives a tree, a tree of such arrays.
template <class F>
auto tabulate(const Size& count, F f, Location where = Location::current()) {
  detail::Pattern<detail::LiftedResult<F, Array>> result;
  const auto element = [&](const Array& i) { return result.record(detail::call_lifted(f, i)); };
  return result.fill_stacked(detail::tabulate(count, element, where));
}

/// The matrix of `f(i, j)`.
template <class F>
auto tabulate(const Size& rows, const Size& columns, F f, Location where = Location::current()) {
  const auto row = [&](const Array& i) {
    return adjoin::tabulate(columns, [&](const Array& j) { return f(i, j); }, where);
  };
  return adjoin::tabulate(rows, row, where);
}

/// `state = body(i, state)` for i from `lower` to `upper` - 1. The C++ of `body` runs once, to be
/// traced, so a number that it draws from a `std::mt19937` would be the same in every iteration.
template <class Body, class Initial>
auto fori_loop(const Size& lower, const Size& upper, Body body, const Initial& initial,
               LoopOptions options = {}, Location where = Location::current()) {
  using State = detail::Lifted<Initial>;
  detail::Pattern<State> state;
  const detail::FlatTree first = state.record(detail::lift(initial));
  const auto step = [&](const Array& i, const detail::Leaves& leaves) {
    return detail::flatten<State>(detail::call_lifted(body, i, state.fill(leaves)));
  };
  return state.fill(detail::fori_loop(lower, upper, step, first, options, where));
}

/// `state = body(state)` for as long as `condition(state)` holds.
template <class Condition, class Body, class Initial>
auto while_loop(Condition condition, Body body, const Initial& initial, LoopOptions options = {},
                Location where = Location::current()) {
  using State = detail::Lifted<Initial>;
  detail::Pattern<State> state;
  const detail::FlatTree first = state.record(detail::lift(initial));
  const auto holds = [&](const detail::Leaves& leaves) -> Array {
    return detail::call_lifted(condition, state.fill(leaves));
  };
  const auto step = [&](const detail::Leaves& leaves) {
    return detail::flatten<State>(detail::call_lifted(body, state.fill(leaves)));
  };
  return state.fill(detail::while_loop(holds, step, first, options, where));
}

/// `[state, y] = f(state, x)` for each x along the first axis of the tree `xs`. Gives the pair of
/// the final state and the stacked ys.
template <class F, class Initial, class Inputs>
auto scan(F f, const Initial& initial, const Inputs& xs, const ScanOptions& options = {},
          Location where = Location::current()) {
  using State = detail::Lifted<Initial>;
  using Input = detail::Retyped<detail::TakingRows, detail::Lifted<Inputs>>;
  detail::Pattern<State> state;

  detail::Pattern<std::tuple_element_t<1, detail::LiftedResult<F, State, Input>>> output;
  const detail::FlatTree first = state.record(detail::lift(initial));
  auto all = detail::lift(xs);
  const Input row = detail::retype<detail::TakingRows>(all);
  const detail::FlatTree inputs = detail::take_leaves(all);
  const auto step = [&](const detail::Leaves& carried, const detail::Leaves& x) {
    const auto [next, y] = detail::call_lifted(f, state.fill(carried), detail::with_leaves(row, x));
    return detail::Step{detail::flatten<State>(next), output.record(y).leaves};
  };
  const detail::Leaves results = detail::scan(step, first, inputs.leaves, options, where);
  return detail::with_leaves(
      std::pair(state.tree(), detail::retype<detail::Stacking>(output.tree())), results);
}

/// The running totals of the tree `elements` along an axis: x0, f(x0, x1), f(f(x0, x1), x2), and so
/// on. `f` must be associative, since stretches of a long axis run side by side. Its arguments keep
/// that axis, and it must treat each position along it by itself.
template <class F, class Elements>
auto associative_scan(F f, const Elements& elements, AssociativeScanOptions options = {},
                      Location where = Location::current()) {
  using Tree = detail::Lifted<Elements>;
  detail::Pattern<Tree> pattern;
  const detail::FlatTree all = pattern.record(detail::lift(elements));
  const auto combine = [&](const detail::Leaves& a, const detail::Leaves& b) {
    return detail::flatten<Tree>(detail::call_lifted(f, pattern.fill(a), pattern.fill(b)));
  };
  return pattern.fill(detail::associative_scan(combine, all, options, where));
}

/// The `result_like` of a callback that returns nothing.
inline constexpr std::tuple<> no_result;

/// Calls `callback(arguments...)`, with concrete arrays, each time the program gets here. It must
/// return a tree with the types and shapes of `result_like`. It cannot be differentiated.
template <class F, class Like>
auto io_callback(F callback, const Like& result_like, Location where = Location::current()) {
  return detail::emit_callback(std::move(callback), detail::lift(result_like), std::tuple(), where);
}

template <class F, class Like, class Argument>
auto io_callback(F callback, const Like& result_like, const Argument& argument,
                 Location where = Location::current()) {
  return detail::emit_callback(std::move(callback), detail::lift(result_like),
                               std::make_tuple(detail::lift(argument)), where);
}

/// No default argument can follow a parameter pack, so errors here report the line of the previous
/// op.
template <class F, class Like, class... Arguments>
  requires(sizeof...(Arguments) > 1)
auto io_callback(F callback, const Like& result_like, const Arguments&... arguments) {
  return detail::emit_callback(std::move(callback), detail::lift(result_like),
                               std::make_tuple(detail::lift(arguments)...), {});
}

/// `io_callback` for a function whose result depends on its arguments alone, and that changes
/// nothing. Calls may be moved, dropped or repeated, so it can stand in a custom rule, which is how
/// to give it a derivative. Under `vmap` it is called for each instance.
template <class F, class Like, class Argument>
auto pure_callback(F callback, const Like& result_like, const Argument& argument,
                   Location where = Location::current()) {
  return detail::emit_callback<true>(std::move(callback), detail::lift(result_like),
                                     std::make_tuple(detail::lift(argument)), where);
}

template <class F, class Like, class... Arguments>
  requires(sizeof...(Arguments) > 1)
auto pure_callback(F callback, const Like& result_like, const Arguments&... arguments) {
  return detail::emit_callback<true>(std::move(callback), detail::lift(result_like),
                                     std::make_tuple(detail::lift(arguments)...), {});
}

}  // namespace adjoin
