#include "library/norms.h"

#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "ir/norms.h"
#include "passes/lower/moments.h"

namespace adjoin {
namespace {

using ir::Expr;
using ir::OpCode;
using library::Trace;
using passes::Centred;

std::vector<std::int64_t> listed_axes(const Array& x, const Axes& axes) {
  const std::vector<bool> is_reduced = library::axis_mask(axes, x.ndim());
  std::vector<std::int64_t> list;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (is_reduced[axis]) list.push_back(axis);
  }
  return list;
}

/// The squares of an array's elements along some axes, or those of their distances from the mean.
struct Squares {
  Squares(Trace& trace, const Array& array, const Axes& along, Centred centred)
      : terms(trace.builder(), trace.value(array)),
        axes(trace.builder(), terms.value()->type.dims, listed_axes(array, along)),
        moments(passes::measure_moments(axes, terms, centred)),
        sum(moments.squares) {
    if (centred == Centred::no) return;
    const Expr count = axes.count().cast(terms.dtype());
    const Expr error = moments.sum / count;
    sum = (sum - moments.sum * error).apply(OpCode::max, 0.0);
    const Expr mean = (moments.guess + error) * moments.unit;
    terms = terms - axes.spread(axes.sum(terms * (1.0 / count)).apply(OpCode::with_value, mean));
  }

  Expr terms;
  passes::ReducedAxes axes;
  passes::Moments moments;
  /// The sum of the squares, scaled by the moments' unit so that it stays in range. It has no
  /// derivative.
  Expr sum;
};

/// The square root of `sum`, scaled back, with the derivatives of the root of `squares(scale)`.
Expr root_in_units(Expr sum, const passes::Moments& moments,
                   library::FunctionRef<Expr(Expr scale)> squares) {
  const Expr root = sum.apply(OpCode::sqrt);
  if (library::is_running_at_once()) return root * moments.unit;
  return ir::root_of_squares(squares(moments.scale), moments.unit, root);
}

Expr root_mean_square(const Squares& squares, ir::Value* count) {
  return root_in_units(squares.sum / count, squares.moments, [&](Expr scale) {
    return squares.axes.sum(
               squares.terms.apply(OpCode::scaled_square, squares.axes.spread(scale))) /
           count;
  });
}

Array statistic(const Array& x, const Axes& axes, KeepDims keep, Centred centred,
                const Array& count, Expr (*finish)(const Squares&, ir::Value* count)) {
  return library::fused([&] {
    Array result = trace::apply(trace::is_weak(x), [&](Trace& trace) -> ir::Value* {
      return finish(Squares(trace, x, axes, centred), trace.value(count, x.dtype()));
    });
    if (keep == KeepDims::no) return result;
    for (const std::int64_t axis : listed_axes(x, axes))
      result = expand_dims(result, static_cast<int>(axis));
    return result;
  });
}

}  // namespace

Array norm(const Operand& x, const Axes& axes, KeepDims keep) {
  return library::fused([&] {
    if (trace::is_complex(x)) {
      std::vector<int> with_parts = {0};
      for (const std::int64_t axis : listed_axes(x, axes))
        with_parts.push_back(static_cast<int>(axis) + 1);
      const Array lengths = norm(stack(trace::split({x})), with_parts, keep);
      return keep == keepdims ? squeeze(lengths, 0) : lengths;
    }
    const library::ElementType type = library::float_type(x);
    return library::convert(
        statistic(library::widened(x, type), axes, keep, Centred::no, 1, root_mean_square), type);
  });
}

Array library::deviation(const Array& x, const Axes& axes, KeepDims keep, const Array& freedom) {
  return statistic(x, axes, keep, Centred::yes, freedom, root_mean_square);
}

Array library::variance(const Array& x, const Axes& axes, KeepDims keep, const Array& freedom) {
  return statistic(x, axes, keep, Centred::yes, freedom, [](const Squares& all, ir::Value* count) {
    const Expr value = all.sum / count * all.moments.unit * all.moments.unit;
    if (is_running_at_once()) return value;
    return (all.axes.sum(all.terms * all.terms) / count).apply(OpCode::with_value, value);
  });
}

Array library::joint_norm(const Leaves& arrays) {
  if (arrays.empty()) return asarray(0.0);
  return fused([&] {
    Leaves wide;
    Leaves norms;
    for (const Array& x : trace::split(arrays)) {
      const Array constant = stop_gradient(wide.emplace_back(astype(x, DType::f64)));
      // A narrower float needs no scaling, since its square always fits in f64.
      norms.push_back(x.dtype() == DType::f64 ? norm(constant) : sqrt(sum(square(constant))));
    }
    return trace::apply(false, [&](Trace& trace) -> ir::Value* {
      const Squares outer(trace, stack(norms), {}, Centred::no);
      return root_in_units(outer.sum, outer.moments, [&](Expr scale) {
        Array total = asarray(0.0);
        for (const Array& x : wide)
          total += sum(trace.wrap(scale.wrap(trace.value(x)).apply(OpCode::scaled_square, scale)));
        return scale.wrap(trace.value(total));
      });
    });
  });
}

}  // namespace adjoin
