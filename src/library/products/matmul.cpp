#include "adjoin/complex.h"
#include "adjoin/elementwise.h"
#include "adjoin/products.h"
#include "library/common.h"
#include "library/primitives.h"

namespace adjoin {
namespace {

using ir::Builder;
using ir::Dim;
using ir::Dims;
using ir::Value;
using ir::Values;
using library::reject;

struct Factor {
  Value* matrices;
  bool is_transposed;
};

/// Looks through a view that only swaps the last two axes, since `dot` transposes at no cost.
Factor factor_of(const Builder& builder, Value* x) {
  const ir::Op* view = x->defined_by(ir::OpCode::view);
  const std::size_t rank = x->type.rank();
  if (!view || view->operands_from(1) != Values(rank, builder.integer(0))) return {x, false};
  Dims dims = x->type.dims;
  auto swapping = ir::ViewAttributes::keeping_axes(rank);
  std::swap(dims[rank - 2], dims[rank - 1]);
  std::swap(swapping.axes[rank - 2], swapping.axes[rank - 1]);
  const bool only_swaps =
      view->as<ir::ViewAttributes>() == swapping && view->operands[0]->type.dims == dims;
  return {only_swaps ? view->operands[0] : x, only_swaps};
}

Value* dot(Builder& builder, Factor a, Factor b, ir::Guards guards) {
  return builder.emit(
      ir::OpCode::dot, {a.matrices, b.matrices},
      ir::DotAttributes{.transposed = {a.is_transposed, b.is_transposed}, .guards = guards});
}

Dims batch_dims(const Value* x) { return {x->type.dims.begin(), x->type.dims.end() - 2}; }

/// `x`, with each batch size that is not 1 equal to that of `batch`.
Value* conform_batch(Builder& builder, Value* x, const Dims& batch) {
  Dims dims = x->type.dims;
  const std::size_t rank = dims.size() - 2;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (dims[axis] != Dim(1)) dims[axis] = batch[batch.size() - rank + axis];
  }
  return trace::conform(builder, x, dims, "the leading axes of matmul");
}

Value* matrix_at(Builder& builder, Value* x, const Values& batch_indices) {
  Values indices(batch_indices.end() - std::ssize(batch_dims(x)), batch_indices.end());
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (x->type.dims[axis] == Dim(1)) indices[axis] = builder.integer(0);
  }
  return indices.empty() ? x : builder.index(x, indices);
}

/// Both operands have rank 2 or more, and their inner sizes are equal.
Value* batched_dot(Builder& builder, Value* a, Value* b, ir::Guards guards) {
  if (b->type.rank() == 2) {
    // One large product is faster than many small ones.
    Dims dims = a->type.dims;
    dims.pop_back();
    const Dims flat = {trace::product(builder, dims), a->type.dims.back()};
    dims.push_back(b->type.dims.back());
    Value* product = dot(builder, factor_of(builder, trace::reshape_unchecked(builder, a, flat)),
                         factor_of(builder, b), guards);
    return trace::reshape_unchecked(builder, product, dims);
  }
  const Dims batch =
      trace::broadcast_dims(batch_dims(a), batch_dims(b), "the leading axes of matmul");
  const Factor left = factor_of(builder, conform_batch(builder, a, batch));
  const Factor right = factor_of(builder, conform_batch(builder, b, batch));
  return builder.tabulate(batch, [&](const Values& indices) {
    const Factor first{matrix_at(builder, left.matrices, indices), left.is_transposed};
    return dot(builder, first, {matrix_at(builder, right.matrices, indices), right.is_transposed},
               guards);
  });
}

Value* multiply(Builder& builder, Value* a, Value* b, ir::Guards guards) {
  const bool a_is_vector = a->type.rank() == 1;
  const bool b_is_vector = b->type.rank() == 1;
  const Dim inner = a->type.dims.back();
  Dims b_dims = b->type.dims;
  b_dims[b_is_vector ? 0 : b_dims.size() - 2] = inner;
  b = trace::conform(builder, b, b_dims, "the inner axes of matmul");
  if (a_is_vector && b_is_vector) {
    return builder.emit(ir::OpCode::reduce, {builder.product(a, b, guards)},
                        ir::ReduceAttributes{{0}, ir::Combine::sum});
  }
  if (a_is_vector) a = trace::reshape_unchecked(builder, a, {1, inner});
  if (b_is_vector) b = trace::reshape_unchecked(builder, b, {inner, 1});
  Value* product = batched_dot(builder, a, b, guards);
  Dims dims = product->type.dims;
  if (a_is_vector) dims.erase(dims.end() - 2);
  if (b_is_vector) dims.pop_back();
  return trace::reshape_unchecked(builder, product, dims);
}

void require_factors(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) {
    reject(ErrorKind::shape, "matmul cannot multiply {} by {}; use * for a scalar",
           trace::type_of(a), trace::type_of(b));
  }
  const Size columns = a.shape(-1);
  const Size rows = b.shape(b.ndim() == 1 ? 0 : -2);
  if (columns.is_constant() && rows.is_constant() && columns.value() != rows.value()) {
    reject(ErrorKind::shape,
           "matmul cannot multiply {} by {}: the first's columns and the second's rows differ in "
           "number; transpose or reshape one",
           trace::type_of(a), trace::type_of(b));
  }
}

}  // namespace

Array library::guarded_matmul(const Array& a, const Array& b, ir::Guards guards) {
  require_factors(a, b);
  if (is_complex(a) && is_complex(b)) {
    return fused([&] {
      const auto product = [&](X left, X right) { return guarded_matmul(left, right, guards); };
      return make_complex(product(real(a), real(b)) - product(imag(a), imag(b)),
                          product(real(a), imag(b)) + product(imag(a), real(b)));
    });
  }
  if (is_complex(a)) return on_parts(a, b, [&](X part) { return guarded_matmul(part, b, guards); });
  if (is_complex(b)) return on_parts(b, a, [&](X part) { return guarded_matmul(a, part, guards); });
  const trace::ElementType type = trace::common_type({a, b});
  DType working = type.dtype;
  if (is_half(type.dtype)) working = DType::f32;
  if (type.dtype == DType::boolean) working = DType::i64;
  return trace::apply(type.weak, [&](trace::Trace& trace) {
    Value* left = trace.value(a, working);
    Value* right = trace.value(b, working);
    return trace.builder().cast(multiply(trace.builder(), left, right, guards), type.dtype);
  });
}

Array matmul(const Operand& a, const Operand& b) { return library::guarded_matmul(a, b, {}); }

}  // namespace adjoin
