// Implicit differentiation. With f(p, x) = 0 and A the derivative of f in x, the root has the
// tangent -A^-1 (df/dp dp).
//
// The parameters p are what f captures, so f is traced once and outlined as a function of p and x.
// The solve with A has a custom rule, which is a solve with the transpose, so no solver is ever
// differentiated, at any order.
#include "adjoin/implicit.h"

#include <algorithm>

#include "adjoin/derivatives.h"
#include "adjoin/elementwise.h"
#include "adjoin/function.h"
#include "adjoin/indexing.h"
#include "adjoin/linalg.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "ir/cloner.h"
#include "library/primitives.h"
#include "library/solvers/iteration.h"
#include "library/solvers/roots.h"

namespace adjoin::detail {
namespace {

using trace::reject;
using trace::Trace;

/// Above this many unknowns, `fixed_point` finds its derivatives by iterating too.
constexpr std::int64_t most_dense_unknowns = 128;

Leaves constants(const Leaves& x) {
  return tree::map([](const Array& leaf) { return stop_gradient(leaf); }, x);
}

Leaves negated(const Leaves& x) {
  return tree::map([](const Array& leaf) { return -leaf; }, x);
}

Leaves difference(const Leaves& a, const Leaves& b) { return tree::map(std::minus(), a, b); }

/// `x` with the types and sizes of `like`.
Leaves conformed(const Leaves& x, const Leaves& like, std::string_view what) {
  if (x.size() != like.size()) {
    reject(ErrorKind::type, "{} has {} arrays, and the guess has {}; give both one structure", what,
           x.size(), like.size());
  }
  Leaves result;
  for (std::size_t k = 0; k < x.size(); ++k) {
    const ir::Type type = trace::type_of(like[k]);
    const bool has_shape = trace::may_be_equal(trace::type_of(x[k]).dims, type.dims);
    if (!has_shape || !trace::adapts_to(trace::element_type(x[k]), type.dtype)) {
      reject(has_shape ? ErrorKind::type : ErrorKind::shape,
             "{} has the type {}, where the unknown has {}; there must be one equation for each "
             "unknown, in its shape and type",
             what, trace::type_of(x[k]), type);
    }
    result.push_back(trace::apply(trace::is_weak(like[k]), [&](Trace& trace) {
      return trace::conform(trace.builder(), trace.value(x[k], type.dtype), type.dims, what);
    }));
  }
  return result;
}

void require_floats(const Leaves& x, std::string_view function) {
  for (const Array& leaf : x) {
    if (is_float(leaf.dtype())) continue;
    reject(ErrorKind::type,
           "the unknowns of {} must be floats, and one is {}; write 1.0 and not 1, or convert it "
           "with aj::astype",
           function, trace::type_of(leaf));
  }
}

void require_same_shapes(const Leaves& guess, const Leaves& next) {
  for (std::size_t k = 0; k < guess.size(); ++k) {
    if (trace::is_complex(next[k]))
      reject(ErrorKind::type,
             "fixed_point's function is complex, and the guess is not; convert the guess with "
             "aj::astype");
    if (trace::may_be_equal(trace::type_of(guess[k]).dims, trace::type_of(next[k]).dims)) continue;
    reject(ErrorKind::shape,
           "fixed_point's function gives {} where the guess has {}; give the guess that shape",
           trace::type_of(next[k]), trace::type_of(guess[k]));
  }
}

/// A closure-converted function: it maps the unknowns to a tree like them, and takes the floats
/// that it captured as explicit parameters.
class OpenFunction {
 public:
  OpenFunction(Trace& trace, FunctionRef<Leaves(const Leaves&)> f, const Leaves& at) {
    const ir::Block* block = trace.conditional_region(
        trace::types_of(at),
        [&](const ir::Values& x) { return trace.values(f(trace.wrap(x, at))); });
    ir::Extracted extracted = ir::extract_function(*block);
    function_ = std::make_shared<ir::Function>(std::move(extracted.function));
    for (ir::Value* capture : extracted.captures) {
      if (is_float(capture->dtype())) parameter_places_.push_back(operands_.size());
      operands_.push_back(trace.wrap(capture));
    }
    operands_.insert(operands_.end(), at.begin(), at.end());
  }

  Leaves parameters() const {
    Leaves values;
    for (const std::size_t place : parameter_places_) values.push_back(operands_[place]);
    return values;
  }

  Leaves operator()(const Leaves& p, const Leaves& x) const {
    Leaves operands = operands_;
    for (std::size_t k = 0; k < p.size(); ++k) operands[parameter_places_[k]] = p[k];
    std::ranges::copy(x, operands.end() - std::ssize(x));
    // Inside a custom function, run-time sizes are new values, so match them to the original ones.
    operands = conformed(operands, operands_, "an operand");
    const Leaves results = Trace::apply([&](Trace& trace) {
      return trace.wrap(ir::inline_function(trace.builder(), *function_, trace.values(operands)),
                        x);
    });
    return conformed(results, x, "the function's result");
  }

  /// The derivative in x, or its transpose.
  LinearMap linearised(const Leaves& p, const Leaves& x, bool transposed) const {
    const auto in_x = [equation = *this, p](const Leaves& at) { return equation(p, at); };
    return [in_x, x, transposed](const Leaves& given) {
      const Leaves v = conformed(given, x, "the argument of the linear map");
      return transposed ? std::get<0>(adjoin::vjp(in_x, x).second(v))
                        : adjoin::jvp(in_x, x, v).second;
    };
  }

 private:
  std::shared_ptr<const ir::Function> function_;
  Leaves operands_;
  std::vector<std::size_t> parameter_places_;
};

Array as_vector(const Leaves& x) {
  const Leaves parts = tree::map([](const Array& leaf) { return ravel(leaf); }, x);
  return parts.size() == 1 ? parts[0] : concat(parts);
}

Leaves from_vector(const Array& all, const Leaves& like) {
  Leaves x;
  Size first = 0;
  for (const Array& leaf : like) {
    x.push_back(astype(reshape(all(window(first, leaf.size())), leaf.shape()), leaf.dtype()));
    first = first + leaf.size();
  }
  return x;
}

Leaves solve_densely(const LinearMap& g, const Leaves& y) {
  const Array rhs = as_vector(y);
  const auto on_vectors = [&](const Array& v) { return as_vector(g(from_vector(v, y))); };
  return from_vector(linalg::solve(jacfwd(on_vectors)(zeros_like(rhs)), rhs), y);
}

/// A solver that never calls `map` has the system built in, and would ignore a transposed map. In
/// that case the solver itself is transposed, with `vjp`.
Leaves run_solver(const LinearSolver& solver, const LinearMap& map, const Leaves& y,
                  bool transposed) {
  const auto has_called = std::make_shared<bool>(false);
  const LinearMap watched = [map, has_called](const Leaves& v) {
    *has_called = true;
    return map(v);
  };
  const auto solve = [&](const Leaves& rhs) {
    return conformed(solver(watched, rhs), rhs, "the result of tangent_solve");
  };
  const Leaves x = solve(y);
  return transposed && !*has_called ? std::get<0>(adjoin::vjp(solve, y).second(y)) : x;
}

/// A(p, x)^-1 y, or with the transpose of A.
class LinearSolve {
 public:
  using Arguments = std::tuple<Leaves, Leaves, Leaves>;

  /// The solver is traced separately, so that what it captures can be held constant.
  LinearSolve(Trace& trace, const OpenFunction& equation, const DirectedSolver& solver,
              const Leaves& root) {
    for (const bool transposed : {false, true}) {
      const LinearMap map = equation.linearised(equation.parameters(), root, transposed);
      const auto solve = [&](const Leaves& y) {
        return conformed(solver(map, y, transposed), y, "the linear solver's result");
      };
      solvers_.emplace_back(trace, solve, root);
      define(equation, transposed);
    }
  }
  LinearSolve(const LinearSolve&) = delete;
  LinearSolve& operator=(const LinearSolve&) = delete;
  LinearSolve(LinearSolve&&) = delete;
  LinearSolve& operator=(LinearSolve&&) = delete;
  ~LinearSolve() = default;

  Leaves operator()(const Leaves& p, const Leaves& x, const Leaves& y) const {
    return solves_[0](p, x, y);
  }

 private:
  void define(const OpenFunction& equation, bool transposed) {
    const auto value = [this, transposed, held = constants(solvers_[transposed].parameters())](
                           const Leaves& /*p*/, const Leaves& /*x*/, const Leaves& y) {
      return solvers_[transposed](held, y);
    };
    const auto forward = [this, transposed](const Leaves& p, const Leaves& x, const Leaves& y) {
      const Leaves u = solves_[transposed](p, x, y);
      return std::pair(u, Arguments(p, x, u));
    };
    const auto backward = [this, &equation, transposed](const Arguments& saved,
                                                        const Leaves& cotangent) {
      const auto& [p, x, u] = saved;
      const Leaves w = solves_[!transposed](p, x, cotangent);
      const auto product = [&, solution = u](const Leaves& at_p, const Leaves& at_x) {
        return equation.linearised(at_p, at_x, transposed)(solution);
      };
      const auto [of_p, of_x] = adjoin::vjp(product, p, x).second(negated(w));
      return Arguments(of_p, of_x, w);
    };
    solves_[transposed] = custom_vjp(value, forward, backward);
  }

  std::vector<OpenFunction> solvers_;
  std::array<std::function<Leaves(const Leaves&, const Leaves&, const Leaves&)>, 2> solves_;
};

/// A 1 that depends on a check of `holds`. The "{}" in `text` is replaced by the number of steps.
Array checked_steps(const Array& one, const Array& holds, const library::IterationEnd& end,
                    std::string_view text) {
  return trace::apply(true, [&](Trace& trace) {
    return trace::require(trace.builder(), trace.value(one), trace.value(holds),
                          {ErrorKind::value, text, {trace.value(end.steps)}});
  });
}

/// Multiplies by `one`, the result of a check, so that any use of `x` or its derivative keeps the
/// check.
Leaves after_check(const Leaves& x, const Array& one) {
  return tree::map([&](const Array& leaf) { return leaf * one; }, x);
}

/// Solves x - J x = y, for which x = y + J x converges as the fixed point itself does.
Leaves solve_by_iterating(const LinearMap& g, const Leaves& y, const FixedPointOptions& options) {
  const auto step = [&](const Leaves& x) { return difference(x, difference(g(x), y)); };
  const library::IterationEnd end = library::iterate_to_convergence(step, y, options);
  Array is_done = end.has_converged;
  for (const Array& leaf : y) is_done = is_done | ~all(isfinite(leaf));
  return after_check(end.x, checked_steps(1.0, is_done, end,
                                          "the derivative of fixed_point did not converge in {} "
                                          "steps; give a larger max_steps, or use custom_root"));
}

bool is_small(const Leaves& x) {
  std::int64_t count = 0;
  for (const Array& leaf : x) {
    count += trace::type_of(leaf).constant_size().value_or(most_dense_unknowns + 1);
  }
  return count <= most_dense_unknowns;
}

/// `f` as a function of the parts of complex unknowns.
auto on_real_parts(FlatFunction f, const trace::Forms& forms) {
  return [f, &forms](const Leaves& parts) {
    const FlatTree value = f(trace::join(parts, forms));
    return FlatTree{trace::split_as(value.leaves, forms), value.structure};
  };
}

Leaves at_complex_root(FlatFunction f, const FlatTree& guess, const FlatTree& solution,
                       const LinearSolver& tangent_solve, Location where) {
  const trace::Forms forms = trace::forms_of(solution.leaves);
  const auto in_parts = [&](const LinearMap& map, const Leaves& y) {
    const auto whole = [&](const Leaves& x) {
      return trace::join(map(trace::split_as(x, forms)), forms);
    };
    return trace::split_as(tangent_solve(whole, trace::join(y, forms)), forms);
  };
  return Trace::apply([&](Trace& /*trace*/) {
    const FlatTree root{trace::split(solution.leaves), guess.structure};
    return trace::join(at_root(on_real_parts(f, forms), root, root,
                               tangent_solve ? in_parts : LinearSolver(), where),
                       forms);
  });
}

}  // namespace

Leaves at_root(FlatFunction f, const FlatTree& guess, const FlatTree& solution,
               const LinearSolver& tangent_solve, Location where) {
  require_same_structure(guess, solution, "the guess and the result of solve", where);
  if (trace::any_complex(solution.leaves))
    return at_complex_root(f, guess, solution, tangent_solve, where);
  require_floats(guess.leaves, "custom_root");
  require_floats(solution.leaves, "custom_root");
  const auto solver = [&](const LinearMap& map, const Leaves& y, bool transposed) {
    return run_solver(tangent_solve ? tangent_solve : solve_densely, map, y, transposed);
  };
  return at_real_root(f, solution, solver, where);
}

Leaves at_real_root(FlatFunction f, const FlatTree& solution, const DirectedSolver& solver,
                    Location where) {
  return Trace::apply([&](Trace& trace) {
    Leaves root = constants(solution.leaves);
    const auto residual = [&](const Leaves& x) {
      const FlatTree value = f(x);
      require_same_structure(solution, value, "the guess and the function's result", where);
      return conformed(value.leaves, x, "the function's result");
    };
    const OpenFunction equation(trace, residual, root);
    note(where);
    if (equation.parameters().empty() || root.empty()) return root;
    const LinearSolve solve(trace, equation, solver, root);
    const auto rule = [&](const Leaves& p, const Leaves& x, const Leaves& dp) {
      const auto in_p = [&](const Leaves& at) { return equation(at, x); };
      return negated(solve(p, x, adjoin::jvp(in_p, p, dp).second));
    };
    return library::with_derivative(
        equation.parameters(), [&](const Leaves& /*p*/) { return root; }, rule);
  });
}

Leaves fixed_point(FlatFunction f, const FlatTree& guess, const FixedPointOptions& options,
                   Location where) {
  note(where);
  if (trace::any_complex(guess.leaves)) {
    const trace::Forms forms = trace::forms_of(guess.leaves);
    return Trace::apply([&](Trace& /*trace*/) {
      const FlatTree start{trace::split(guess.leaves), guess.structure};
      return trace::join(
          detail::fixed_point(FlatFunction(on_real_parts(f, forms)), start, options, where), forms);
    });
  }
  require_floats(guess.leaves, "fixed_point");
  if (options.max_steps.value_or(1) < 1 || !(options.tolerance.value_or(0) >= 0)) {
    reject(ErrorKind::value,
           "fixed_point needs a tolerance of at least 0 and at least one step; change its options");
  }
  const auto step = [&](const Leaves& x) {
    const FlatTree next = f(x);
    require_same_structure(guess, next, "the guess and the result of fixed_point's function",
                           where);
    require_same_shapes(x, next.leaves);
    return next.leaves;
  };
  const library::IterationEnd end =
      library::iterate_to_convergence(step, constants(guess.leaves), options);
  note(where);
  const Array if_finite = library::checked(
      1.0, end.is_finite,
      "fixed_point reached an infinity or a NaN; start closer, damp the step, or use custom_root");
  const Array if_converged =
      checked_steps(if_finite, end.has_converged | ~end.is_finite, end,
                    "fixed_point did not converge in {} steps; give a larger max_steps or "
                    "tolerance, damp the step, or use custom_root");
  const auto residual = [&](const Leaves& x) {
    return FlatTree{difference(x, step(x)), guess.structure};
  };
  LinearSolver solver;
  if (!is_small(end.x)) {
    solver = [&](const LinearMap& g, const Leaves& y) { return solve_by_iterating(g, y, options); };
  }
  return after_check(at_root(residual, guess, {end.x, guess.structure}, solver, where),
                     if_converged);
}

}  // namespace adjoin::detail
