#include "adjoin/reductions.h"

#include <limits>

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "ir/expr.h"
#include "library/compose.h"
#include "library/exponentials.h"
#include "library/reductions.h"

namespace adjoin {
namespace {

using ir::Combine;
using ir::Value;
using ir::Values;
using library::ElementType;
using library::float_type;
using library::reject;
using library::total_type;
using library::widened;

constexpr std::int64_t shortest_product_in_lanes = 2048;

/// The axes of one array, split into those that are reduced and those that are kept.
class Reduction {
 public:
  Reduction(const Array& x, const Axes& axes, KeepDims keep)
      : dims_(trace::type_of(x).dims),
        is_reduced_(library::axis_mask(axes, dims_.size())),
        keep_(keep) {}

  std::vector<std::size_t> axes(bool reduced) const {
    std::vector<std::size_t> result;
    for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
      if (is_reduced_[axis] == reduced) result.push_back(axis);
    }
    return result;
  }

  ir::Dims dims(bool reduced) const {
    ir::Dims result;
    for (const std::size_t axis : axes(reduced)) result.push_back(dims_[axis]);
    return result;
  }

  /// Puts the reduced axes back, with size 1, if they were asked for.
  Value* finish(ir::Builder& builder, Value* reduced) const {
    if (keep_ == KeepDims::no) return reduced;
    trace::View view(builder, reduced);
    std::size_t next = 0;
    for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
      if (is_reduced_[axis]) {
        view.add_repeating_axis(1);
      } else {
        view.add_axis(next++, dims_[axis]);
      }
    }
    return view.emit();
  }

  Value* emit(ir::Builder& builder, Value* x, Combine combine) const {
    const std::vector<std::size_t> reduced = axes(true);
    if (reduced.empty()) return x;
    const ir::ReduceAttributes attributes{{reduced.begin(), reduced.end()}, combine};
    return finish(builder, builder.emit(ir::OpCode::reduce, {x}, attributes));
  }

  /// Reduces the axes as one, since nested maxima would not share a tie's derivative equally.
  Value* emit_extreme(ir::Builder& builder, Value* x, Combine combine) const {
    if (axes(true).size() < 2 || !is_float(x->dtype())) return emit(builder, x, combine);
    ir::Dims flat = dims(false);
    const ir::ReduceAttributes attributes{{std::ssize(flat)}, combine};
    x = with_reduced_axes_last(builder, x);
    flat.push_back(trace::product(builder, x->type.inner(flat.size()).dims));
    return finish(builder, builder.emit(ir::OpCode::reduce,
                                        {trace::reshape_unchecked(builder, x, flat)}, attributes));
  }

  Value* emit_product(ir::Builder& builder, Value* x) const {
    Value* ordered = with_reduced_axes_last(builder, x);
    const auto product_at = [&](const Values& kept) {
      const auto multiply = [&](const Values& reduced, const Values& state) {
        Value* element = builder.index(ordered, ir::concat(kept, reduced));
        return Values{builder.emit(ir::OpCode::mul, {state[0], element})};
      };
      return library::loop_nest(builder, dims(true), {builder.constant(x->dtype(), 1)},
                                multiply)[0];
    };
    return finish(builder, builder.tabulate(dims(false), product_at));
  }

  /// `x`, with sizes that depend on a check that no reduced axis is empty.
  Value* require_elements(ir::Builder& builder, Value* x, std::string_view name) const {
    const std::string message = fmt::format(
        "{} of an empty axis has no value; test the size first, with aj::cond if it is traced",
        name);
    trace::View view(builder, x);
    for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
      ir::Dim size = dims_[axis];
      if (is_reduced_[axis] && size == ir::Dim(0)) reject(ErrorKind::value, "{}", message);
      if (is_reduced_[axis] && !size.is_constant()) {
        const ir::Expr count(builder, size.value());
        size = trace::require(builder, count, count.like(0) < count, {ErrorKind::value, message});
      }
      view.add_axis(axis, size);
    }
    return view.emit();
  }

 private:
  Value* with_reduced_axes_last(ir::Builder& builder, Value* x) const {
    std::vector<std::size_t> order = axes(false);
    for (const std::size_t axis : axes(true)) order.push_back(axis);
    return trace::permute(builder, x, order);
  }

  ir::Dims dims_;
  std::vector<bool> is_reduced_;
  KeepDims keep_;
};

Array reduce(const Array& x, const Axes& axes, KeepDims keep, Combine combine) {
  const Reduction reduction(x, axes, keep);
  return library::rearranged(x, [&](ir::Builder& builder, Value* value) {
    return reduction.emit(builder, value, combine);
  });
}

Array product_in_order(const Array& x, const Axes& axes, KeepDims keep) {
  const Reduction reduction(x, axes, keep);
  return library::rearranged(x, [&](ir::Builder& builder, Value* value) {
    return reduction.emit_product(builder, value);
  });
}

/// The product of a long vector, from running products side by side. If one of those leaves the
/// range of normal numbers, which the product in order might not, that is computed after all.
Array product_in_lanes(const Array& x) {
  constexpr std::int64_t width = 64;
  const Size rows = x.size() / width;
  const Array block = reshape(x(window(0, rows * width)), {rows, width});
  const Array rest = x(window(rows * width, x.size() - (rows * width)));
  const auto step = [](const std::pair<Array, Array>& state, const Array& row) {
    const Array product = state.first * row;
    return std::pair(std::pair(product, minimum(state.second, abs(stop_gradient(product)))),
                     std::tuple());
  };
  const Array row_of_ones = ones({width}, x.dtype());
  const auto [products, least] = scan(step, std::pair(row_of_ones, row_of_ones), block).first;
  const Array one = ones({}, x.dtype());
  const auto [product, smallest] =
      scan(step, std::pair(one, min(least)), concat({products, rest})).first;
  if (!is_float(x.dtype())) return product;
  const double normal = x.dtype() == DType::f32 ? std::numeric_limits<float>::min()
                                                : std::numeric_limits<double>::min();
  return cond(
      isfinite(product) & (smallest >= normal), [&, fast = product] { return fast; },
      [&] { return product_in_order(x, 0, KeepDims::no); });
}

Array complex_product(const Array& vector) {
  const auto multiply = [&](const Array& i, const Array& total) { return total * vector(i); };
  return fori_loop(0, vector.size(), multiply, library::convert(1, trace::element_type(vector)));
}

Array extreme(std::string_view name, const Array& x, const Axes& axes, KeepDims keep,
              Combine combine) {
  library::require_order(name, {x});
  const Reduction reduction(x, axes, keep);
  return library::rearranged(x, [&](ir::Builder& builder, Value* value) {
    return reduction.emit_extreme(builder, reduction.require_elements(builder, value, name),
                                  combine);
  });
}

Array position_of_extreme(std::string_view name, const Array& x, std::optional<int> axis,
                          KeepDims keep, Combine combine) {
  if (!axis) {
    const Array position =
        position_of_extreme(name, reshape(x, {x.size()}), 0, KeepDims::no, combine);
    return keep == KeepDims::no ? position : reshape(position, std::vector<Size>(x.ndim(), 1));
  }
  const Array last = moveaxis(x, *axis, -1);
  const Array is_extreme = (last == extreme(name, last, -1, keepdims, combine)) | isnan(last);
  const Size count = last.shape(-1);
  const Array position =
      reduce(where(is_extreme, arange(count), count), -1, KeepDims::no, Combine::min);
  return keep == KeepDims::no ? position : expand_dims(position, *axis);
}

}  // namespace

Array sum(const Operand& x, const Axes& axes, KeepDims keep) {
  const ElementType type = total_type(x);
  return library::convert(reduce(widened(x, type), axes, keep, Combine::sum), type);
}

Array prod(const Operand& x, const Axes& axes, KeepDims keep) {
  if (trace::is_complex(x))
    return library::fused([&] {
      return library::reduce_vectors(x, axes, keep,
                                     [](const Array& v) { return complex_product(v); });
    });
  const ElementType type = total_type(x);
  const Reduction reduction(x, axes, keep);
  const ir::Type kept{type.dtype, reduction.dims(false)};
  const ir::Type reduced{type.dtype, reduction.dims(true)};
  if (kept.constant_size() != 1 || reduced.constant_size() < shortest_product_in_lanes)
    return library::convert(product_in_order(widened(x, type), axes, keep), type);
  return library::fused([&] {
    const std::size_t rank = keep == keepdims ? x.ndim() : kept.rank();
    return library::convert(
        reshape(product_in_lanes(ravel(widened(x, type))), std::vector<Size>(rank, 1)), type);
  });
}

Array mean(const Operand& x, const Axes& axes, KeepDims keep) {
  const ElementType type = float_type(x);
  const Array count = trace::apply(true, [&](trace::Trace& trace) {
    ir::Builder& builder = trace.builder();
    return builder.size(trace::product(builder, Reduction(x, axes, keep).dims(true)));
  });
  return library::convert(sum(widened(x, type), axes, keep) / count, type);
}

Array max(const Operand& x, const Axes& axes, KeepDims keep) {
  return extreme("max", x, axes, keep, Combine::max);
}

Array min(const Operand& x, const Axes& axes, KeepDims keep) {
  return extreme("min", x, axes, keep, Combine::min);
}

Array any(const Operand& x, const Axes& axes, KeepDims keep) {
  return reduce(astype(x, DType::boolean), axes, keep, Combine::max);
}

Array all(const Operand& x, const Axes& axes, KeepDims keep) {
  return reduce(astype(x, DType::boolean), axes, keep, Combine::min);
}

Array argmax(const Operand& x, std::optional<int> axis, KeepDims keep) {
  return position_of_extreme("argmax", x, axis, keep, Combine::max);
}

Array argmin(const Operand& x, std::optional<int> axis, KeepDims keep) {
  return position_of_extreme("argmin", x, axis, keep, Combine::min);
}

Array library::extreme_or_identity(const Array& x, const Axes& axes, KeepDims keep, bool is_max) {
  require_real(x, "this function");
  const Reduction reduction(x, axes, keep);
  return rearranged(x, [&](ir::Builder& builder, Value* value) {
    return reduction.emit_extreme(builder, value, is_max ? Combine::max : Combine::min);
  });
}

Array library::largest_or_lowest(const Array& x, const Axes& axes) {
  return extreme_or_identity(stop_gradient(x), axes, keepdims, true);
}

Array logsumexp(const Operand& x, const Axes& axes, KeepDims keep) {
  if (trace::is_complex(x)) {
    return library::fused([&] {
      const Array largest = library::largest_or_lowest(real(x), axes);
      const Array shift = where(isfinite(largest), largest, 0);
      const Array total = sum(exp(x - shift), axes, keep);
      return log(total) + reshape(shift, total.shape());
    });
  }
  const ElementType type = float_type(x);
  const Array terms = widened(x, type);
  const Array largest = library::largest_or_lowest(terms, axes);
  const Array shifted = library::minus_largest(terms, where(largest == -infinity, 0, largest));
  const Array powers = exp(shifted);
  const Array total = sum(powers, axes, keep);
  // The part of the smaller terms that was rounded away when they were added to the largest term's
  // 1.
  const Array lost = sum(where(shifted == 0, 0, powers), axes, keep) - (total - 1);
  // If every element is -inf the total is 0. Take the log of 1 instead, to keep 0 / 0 out of the
  // derivative.
  const Array some = where(total == 0, 1, total);
  const Array logarithm = log(some) + stop_gradient(where(total < 2, lost / some, 0));
  return library::convert(logarithm + reshape(largest, total.shape()), type);
}

}  // namespace adjoin
