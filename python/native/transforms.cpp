// Transforms and control flow, on Python functions from lists of arrays to lists of arrays. The
// package flattens trees and compares their structures.
#include "adjoin/control.h"
#include "adjoin/derivatives.h"
#include "adjoin/function.h"
#include "adjoin/implicit.h"
#include "adjoin/krylov.h"
#include "adjoin/vmap.h"
#include "functions.h"
#include "jit.h"

namespace adjoin::python {
namespace {

using detail::ErasedTree;
using detail::FlatTree;
using detail::Leaves;
using nb::handle;

Leaves leaves(handle arrays) { return convert<Leaves>(arrays); }

/// Calls Python from C++ code that has released the GIL, and converts the result before releasing
/// it again.
template <class Read, class... Arguments>
auto call_back(Read read, handle function, const Arguments&... arguments) {
  const WithGil gil;
  return read(function(to_python(arguments)...));
}

FlatTree read_flat(handle arrays) { return {leaves(arrays)}; }

std::pair<FlatTree, FlatTree> read_pair(handle both) {
  return {read_flat(both[0]), read_flat(both[1])};
}

/// From (arrays, how many of them are differentiated, whether they are holomorphic).
detail::Outputs read_outputs(handle outputs) {
  return {leaves(outputs[0]), nb::cast<std::size_t>(outputs[1]), convert<bool>(outputs[2])};
}

/// From (arrays, structure).
ErasedTree read_erased(handle tree) { return {leaves(tree[0]), share(tree[1])}; }

/// Wraps a Python function as a C++ callable, which must not outlive the call that passed it.
template <auto read>
auto callable(handle function) {
  return [function](const auto&... arguments) { return call_back(read, function, arguments...); };
}

nb::tuple to_pair(const detail::Derived& derived) {
  return nb::make_tuple(to_python(derived.values), to_python(derived.derivatives));
}

/// A pullback, or its transpose.
struct LinearMap {
  std::function<Leaves(const Leaves&)> apply;
};

nb::tuple gradient(handle function, handle arguments) {
  const Leaves x = leaves(arguments);
  return to_pair(
      without_gil([&] { return detail::gradient(callable<read_outputs>(function), x, {}); }));
}

nb::tuple jacobian(bool reverse, handle function, handle arguments) {
  const Leaves x = leaves(arguments);
  const detail::Mode mode = reverse ? detail::Mode::reverse : detail::Mode::forward;
  return to_pair(
      without_gil([&] { return detail::jacobian(mode, callable<read_outputs>(function), x, {}); }));
}

nb::tuple forward(handle function, handle primals, handle tangents) {
  const FlatTree x = read_flat(primals);
  const FlatTree dx = read_flat(tangents);
  return to_pair(
      without_gil([&] { return detail::jvp(callable<read_flat>(function), x, dx, {}); }));
}

nb::tuple reverse(handle function, handle primals) {
  const Leaves x = leaves(primals);
  const detail::Linearised result = without_gil([&] {
    detail::require_a_float(x, "vjp", {});
    return detail::vjp_with_aux(callable<read_outputs>(function), x, {});
  });
  LinearMap pullback{[kept = result.pullback](const Leaves& cotangents) {
    return detail::pull_back(*kept, {cotangents}, {});
  }};
  return nb::make_tuple(to_python(result.values), std::move(pullback));
}

nb::tuple linearise(handle function, handle primals) {
  const Leaves x = leaves(primals);
  const auto result = without_gil([&] { return linearize(callable<leaves>(function), x); });
  return nb::make_tuple(to_python(result.first), LinearMap{result.second});
}

nb::object apply_map(const LinearMap& map, handle seeds) {
  const Leaves x = leaves(seeds);
  return to_python(without_gil([&] { return map.apply(x); }));
}

nb::object map_axes(handle function, handle arrays, handle axes) {
  std::vector<Leaves> arguments;
  for (const Array& array : leaves(arrays)) arguments.push_back({array});
  const VmapOptions options{convert<std::vector<std::optional<int>>>(axes)};
  return to_python(without_gil(
      [&] { return detail::vmap(callable<read_flat>(function), arguments, options, {}); }));
}

/// Copies results that are views, since under `disable_jit` control flow can return the very view
/// of a NumPy array that it was given.
template <class Action>
nb::object run_control(const Action& action) {
  return to_python(without_gil([&] { return independent_arrays(action()); }));
}

nb::object branch(handle selector, handle count, handle trace_branch) {
  const auto chosen = convert<Array>(selector);
  const auto branches = convert<std::optional<std::int64_t>>(count);
  const auto traced = [&](std::size_t which) {
    return call_back(read_flat, trace_branch, Size(which));
  };
  return run_control([&] {
    return branches ? detail::switch_(chosen, *branches, traced) : detail::cond(chosen, traced);
  });
}

nb::object tabulate_leaves(handle count, handle element) {
  const auto size = convert<Size>(count);
  return to_python(
      without_gil([&] { return detail::tabulate(size, callable<read_flat>(element), {}); }));
}

nb::object counted_loop(handle lower, handle upper, handle body, handle initial, bool checkpoint) {
  const auto first = convert<Size>(lower);
  const auto end = convert<Size>(upper);
  const FlatTree state = read_flat(initial);
  return run_control([&] {
    return detail::fori_loop(first, end, callable<read_flat>(body), state, {checkpoint}, {});
  });
}

nb::object open_loop(handle condition, handle body, handle initial, bool checkpoint) {
  const FlatTree state = read_flat(initial);
  return run_control([&] {
    return detail::while_loop(callable<convert<Array>>(condition), callable<read_flat>(body), state,
                              {checkpoint}, {});
  });
}

detail::Step read_step(handle both) { return {read_flat(both[0]), leaves(both[1])}; }

nb::object scan_leaves(handle step, handle initial, handle inputs, handle length, bool reversed) {
  const FlatTree state = read_flat(initial);
  const Leaves xs = leaves(inputs);
  const ScanOptions options{convert<std::optional<Size>>(length), reversed};
  return run_control(
      [&] { return detail::scan(callable<read_step>(step), state, xs, options, {}); });
}

nb::object associative_scan_leaves(handle combine, handle elements, bool reversed, int axis) {
  const FlatTree all = read_flat(elements);
  return run_control([&] {
    return detail::associative_scan(callable<read_flat>(combine), all, {reversed, axis}, {});
  });
}

nb::object host_callback(handle callback, handle result_like, handle arguments, bool is_pure) {
  const FlatTree like = read_flat(result_like);
  const Leaves x = leaves(arguments);
  const auto call = [kept = share(callback)](const Leaves& values) {
    return call_back(read_flat, shared_object(kept), values);
  };
  return to_python(without_gil([&] {
    return is_pure ? detail::pure_callback(call, like, x, {})
                   : detail::io_callback(call, like, x, {});
  }));
}

/// Empty for None.
detail::LinearSolver linear_solver(handle solve) {
  if (solve.is_none()) return {};
  return [solve](const detail::LinearMap& map, const Leaves& y) {
    const WithGil gil;
    return leaves(solve(LinearMap{map}, to_python(y)));
  };
}

nb::object at_root(handle function, handle solution, handle tangent_solve) {
  const FlatTree root = read_flat(solution);
  const detail::LinearSolver solver = linear_solver(tangent_solve);
  return to_python(without_gil(
      [&] { return detail::at_root(callable<read_flat>(function), root, root, solver, {}); }));
}

nb::object at_linear_solution(handle matvec, handle b, handle solution, handle solve,
                              handle transpose_solve, bool is_symmetric) {
  const Leaves rhs = leaves(b);
  const Leaves x = leaves(solution);
  const detail::LinearSolvers solvers{linear_solver(solve), linear_solver(transpose_solve),
                                      is_symmetric};
  return to_python(without_gil(
      [&] { return detail::at_linear_solution(callable<leaves>(matvec), rhs, x, solvers, {}); }));
}

/// Gives the leaves of x, and then info.
nb::object krylov(handle method, handle matvec, handle b, handle x0, handle preconditioner,
                  handle control) {
  const auto chosen = convert<detail::Krylov>(method);
  const Leaves rhs = leaves(b);
  linalg::KrylovOptions<Leaves> options{.x0 = convert<std::optional<Leaves>>(x0),
                                        .control = convert<linalg::KrylovControl>(control)};
  if (!preconditioner.is_none()) options.preconditioner = callable<leaves>(preconditioner);
  return run_control(
      [&] { return detail::krylov(chosen, callable<leaves>(matvec), rhs, options, {}); });
}

nb::object fixed_point_leaves(handle function, handle guess, handle tolerance, handle max_steps) {
  const FlatTree start = read_flat(guess);
  const FixedPointOptions options{convert<std::optional<double>>(tolerance),
                                  convert<std::optional<std::int64_t>>(max_steps)};
  return to_python(without_gil(
      [&] { return detail::fixed_point(callable<read_flat>(function), start, options, {}); }));
}

/// `rules` has the members of `detail::Bodies` that apply, by their names.
nb::tuple call_definition(const detail::Definition& definition, const nb::bytes& key, handle arrays,
                          handle leaf_counts, const nb::dict& rules) {
  const FlatTree arguments{leaves(arrays), {key.c_str(), key.size()}};
  const auto counts = convert<std::vector<std::uint64_t>>(leaf_counts);
  const auto fill = [&](auto& slot, const char* name, auto make) {
    if (rules.contains(name)) slot = make(rules[name]);
  };
  detail::Bodies bodies;
  fill(bodies.body, "body", callable<read_erased>);
  fill(bodies.result_like, "result_like", callable<read_erased>);
  fill(bodies.jvp, "jvp", callable<read_pair>);
  fill(bodies.forward, "forward", callable<read_pair>);
  fill(bodies.backward, "backward", callable<read_flat>);
  const ErasedTree result =
      without_gil([&] { return definition.call(nullptr, arguments, counts, bodies); });
  return nb::make_tuple(to_python(result.leaves), shared_object(result.pattern));
}

detail::Definition define(handle name, int kind, handle dynamic_axes) {
  note_user_line();
  return {std::string(convert<std::string_view>(name)),
          static_cast<detail::Definition::Kind>(kind),
          to_dynamic_axes(dynamic_axes),
          {}};
}

}  // namespace

void bind_transforms(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<LinearMap>(module, "LinearMap").def("__call__", apply_map);
  nb::class_<detail::Definition>(module, "Definition").def("call", call_definition);
  module.def("define", define)
      .def("gradient", gradient)
      .def("jacobian", jacobian)
      .def("jvp", forward)
      .def("vjp", reverse)
      .def("linearize", linearise)
      .def("vmap", map_axes)
      .def("branch", branch, any, any, any)
      .def("tabulate", tabulate_leaves, any, any)
      .def("fori_loop", counted_loop, any, any, any, any, any)
      .def("while_loop", open_loop)
      .def("scan", scan_leaves, any, any, any, any, any)
      .def("associative_scan", associative_scan_leaves, any, any, any, any)
      .def("at_root", at_root, any, any, any)
      .def("at_linear_solution", at_linear_solution, any, any, any, any, any, any)
      .def("krylov", krylov, any, any, any, any, any, any)
      .def("fixed_point", fixed_point_leaves, any, any, any, any)
      .def("callback", host_callback);
}

}  // namespace adjoin::python
