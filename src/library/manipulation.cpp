#include "adjoin/manipulation.h"

#include <algorithm>
#include <numeric>

#include "ir/expr.h"
#include "library/complex/naming.h"
#include "library/compose.h"

namespace adjoin {
namespace {

using ir::Builder;
using ir::Dim;
using ir::Dims;
using ir::Expr;
using ir::Value;
using ir::Values;
using library::rearranged;
using library::reject;
using library::Trace;

/// The element counts of two shapes, after cancelling the run-time sizes that both have.
std::pair<Dim, Dim> cancelled_products(Builder& builder, const Dims& a, Dims b) {
  Dims rest;
  for (const Dim& dim : a) {
    const auto shared = dim.is_constant() ? b.end() : std::ranges::find(b, dim);
    if (shared == b.end()) {
      rest.push_back(dim);
    } else {
      b.erase(shared);
    }
  }
  return {trace::product(builder, rest), trace::product(builder, b)};
}

/// `shape`, with its -1 replaced by what `from` leaves over.
Dims resolve_shape(Trace& trace, const Dims& from, const Shape& shape) {
  Dims dims;
  std::optional<std::ptrdiff_t> unknown;
  for (const Size& size : shape) {
    if (!size.is_constant() || size.value() != -1) {
      dims.push_back(trace.dim(size));
    } else if (std::exchange(unknown, std::ssize(dims))) {
      reject(ErrorKind::shape, "reshape was given -1 twice; state all sizes but one");
    }
  }
  if (!unknown) return dims;
  Builder& builder = trace.builder();
  const auto [total, known] = cancelled_products(builder, from, dims);
  if (known == Dim(0)) {
    reject(ErrorKind::shape, "reshape cannot infer a -1 beside a size of 0; state every size");
  }
  const Dim missing =
      known == Dim(1) ? total : (Expr(builder, builder.size(total)) / builder.size(known)).value();
  dims.insert(dims.begin() + *unknown, missing);
  return dims;
}

/// The operands of `concat` or `stack`, in their common element type.
Values common_values(Trace& trace, const std::vector<Array>& arrays, std::string_view name) {
  if (arrays.empty()) reject(ErrorKind::value, "{} was given no arrays; pass at least one", name);
  const DType dtype = trace::common_type(arrays).dtype;
  Values values;
  for (const Array& array : arrays) values.push_back(trace.value(array, dtype));
  return values;
}

/// `dim`, with a run-time check that it is not 1. Ranks are fixed during tracing, so `squeeze`
/// cannot drop an axis whose size turns out to be 1.
Dim other_than_one(Builder& builder, const Dim& dim) {
  if (dim.is_constant()) return dim;
  const Expr size(builder, dim.value());
  return trace::require(builder, size, ~equal(size, 1),
                        {ErrorKind::shape,
                         "squeeze cannot drop an axis whose size is 1 only when it runs; name the "
                         "axes to drop"});
}

/// One operand of `concat`, and where it begins along the joined axis.
struct Piece {
  Value* array = nullptr;
  Value* offset = nullptr;
};

Value* read_piece(Builder& builder, std::span<const Piece> pieces, std::size_t axis,
                  Values indices) {
  const Expr position(builder, indices[axis]);
  if (pieces.size() == 1) {
    indices[axis] = position - pieces[0].offset;
    return builder.index(pieces[0].array, indices);
  }
  const std::size_t half = pieces.size() / 2;
  return builder.branch(
      position < pieces[half].offset,
      [&] { return Values{read_piece(builder, pieces.first(half), axis, indices)}; },
      [&] { return Values{read_piece(builder, pieces.subspan(half), axis, indices)}; })[0];
}

}  // namespace

Array reshape(const Operand& x, const Shape& shape) {
  if (trace::is_complex(x))
    return library::on_parts(x, [&](const Array& part) { return reshape(part, shape); });
  return trace::apply(trace::is_weak(x), [&](Trace& trace) {
    Value* value = trace.value(x);
    const Dims from = value->type.dims;
    const Dims to = resolve_shape(trace, from, shape);
    Builder& builder = trace.builder();
    if (const auto [have, need] = cancelled_products(builder, from, to); have != need) {
      const Dims before = {trace::product(builder, from)};
      const Dims after = {trace::product(builder, to)};
      if (!trace::may_be_equal(before, after)) {
        reject(ErrorKind::shape,
               "cannot reshape {} to {}: they have {} and {} elements; give sizes with the same "
               "product",
               trace::describe(from), trace::describe(to), before[0].constant(),
               after[0].constant());
      }
      value = trace::reshape_unchecked(builder, value, before);
      value = trace::conform(builder, value, after, "the numbers of elements in reshape");
    }
    return trace::reshape_unchecked(builder, value, to);
  });
}

Array broadcast_to(const Operand& x, const Shape& shape) {
  return rearranged(x, [&](Builder& builder, Value* value) {
    return trace::broadcast(builder, value, Trace::current()->dims(shape), "broadcast_to");
  });
}

Array permute_dims(const Operand& x, const std::vector<int>& axes) {
  return rearranged(x, [&](Builder& builder, Value* value) {
    const std::size_t rank = value->type.rank();
    if (std::ranges::count(library::axis_mask(axes, rank), false) > 0) {
      reject(ErrorKind::value, "permute_dims was given {} axes for rank {}; name every axis once",
             axes.size(), rank);
    }
    std::vector<std::size_t> order;
    order.reserve(rank);
    for (const int axis : axes) order.push_back(trace::resolve_axis(axis, rank));
    return trace::permute(builder, value, order);
  });
}

Array transpose(const Operand& x) {
  std::vector<int> axes(x.ndim());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return permute_dims(x, axes);
}

Array matrix_transpose(const Operand& x) { return moveaxis(x, -2, -1); }

Array moveaxis(const Operand& x, int source, int destination) {
  return rearranged(x, [&](Builder& builder, Value* value) {
    const std::size_t from = trace::resolve_axis(source, value->type.rank());
    const std::size_t to = trace::resolve_axis(destination, value->type.rank());
    return trace::move_axis(builder, value, from, to);
  });
}

Array expand_dims(const Operand& x, int axis) {
  return rearranged(x, [&](Builder& builder, Value* value) {
    const Dims& dims = value->type.dims;
    const std::size_t position = trace::resolve_axis(axis, dims.size() + 1);
    trace::View view(builder, value);
    for (std::size_t k = 0; k <= dims.size(); ++k) {
      if (k == position) view.add_repeating_axis(1);
      if (k < dims.size()) view.add_axis(k, dims[k]);
    }
    return view.emit();
  });
}

Array squeeze(const Operand& x, const Axes& axes) {
  return rearranged(x, [&](Builder& builder, Value* value) {
    Dims dims = value->type.dims;
    const std::vector<bool> is_named = library::axis_mask(axes, dims.size());
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (is_named[axis] && !axes.is_all()) dims[axis] = 1;
    }
    if (!trace::may_be_equal(dims, value->type.dims)) {
      reject(ErrorKind::shape,
             "squeeze was given an axis of {} whose size is not 1; index it instead",
             library::WorkingOnParts::whole(value->type));
    }
    trace::View view(builder, trace::conform(builder, value, dims, "squeeze"));
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (is_named[axis] && dims[axis] == Dim(1)) continue;
      view.add_axis(axis, is_named[axis] ? other_than_one(builder, dims[axis]) : dims[axis]);
    }
    return view.emit();
  });
}

Array flip(const Operand& x, const Axes& axes) {
  return rearranged(x, [&](Builder& builder, Value* value) {
    const Dims& dims = value->type.dims;
    const std::vector<bool> is_flipped = library::axis_mask(axes, dims.size());
    trace::View view(builder, value);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (is_flipped[axis]) view.start_at(axis, Expr(builder, builder.size(dims[axis])) - 1);
      view.add_axis(axis, dims[axis], is_flipped[axis] ? -1 : 1);
    }
    return view.emit();
  });
}

Array concat(const std::vector<Array>& arrays, int axis, Location where) {
  detail::note(where);
  if (trace::any_complex(arrays))
    return library::on_parts(arrays,
                             [&](const detail::Leaves& parts) { return concat(parts, axis); });
  return trace::apply(trace::common_type(arrays).weak, [&](Trace& trace) {
    const Values values = common_values(trace, arrays, "concat");
    Builder& builder = trace.builder();
    Dims dims = values[0]->type.dims;
    const std::size_t joined = trace::resolve_axis(axis, dims.size());
    std::vector<Piece> pieces;
    Expr total(builder, builder.integer(0));
    for (Value* value : values) {
      if (value->type.rank() == dims.size()) dims[joined] = value->type.dims[joined];
      if (!trace::may_be_equal(value->type.dims, dims)) {
        reject(ErrorKind::shape,
               "concat cannot join {} and {} along axis {}; all other sizes must be equal",
               library::WorkingOnParts::whole(values[0]->type),
               library::WorkingOnParts::whole(value->type), joined);
      }
      if (dims[joined] == Dim(0)) continue;
      pieces.push_back({trace::conform(builder, value, dims, "concat"), total});
      total = total + builder.size(dims[joined]);
    }
    if (pieces.size() <= 1) return pieces.empty() ? values[0] : pieces[0].array;
    dims[joined] = total.value();
    return builder.tabulate(
        dims, [&](const Values& indices) { return read_piece(builder, pieces, joined, indices); });
  });
}

Array stack(const std::vector<Array>& arrays, int axis, Location where) {
  detail::note(where);
  if (trace::any_complex(arrays))
    return library::on_parts(arrays,
                             [&](const detail::Leaves& parts) { return stack(parts, axis); });
  return trace::apply(trace::common_type(arrays).weak, [&](Trace& trace) {
    Values values = common_values(trace, arrays, "stack");
    Builder& builder = trace.builder();
    const ir::Type type = values[0]->type;
    for (Value*& value : values) {
      if (!trace::may_be_equal(value->type.dims, type.dims)) {
        reject(ErrorKind::shape,
               "stack needs arrays of one shape, not {} and {}; use aj::broadcast_to or aj::concat",
               library::WorkingOnParts::whole(type), library::WorkingOnParts::whole(value->type));
      }
      value = trace::conform(builder, value, type.dims, "stack");
    }
    const std::size_t position = trace::resolve_axis(axis, type.rank() + 1);
    return trace::move_axis(builder, builder.emit(ir::OpCode::stack, values), 0, position);
  });
}

}  // namespace adjoin
