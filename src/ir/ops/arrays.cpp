// Ops that rearrange or reduce a whole array. `view` and `reduce` have no derivative rules: they
// become loops before anything is differentiated.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/loop.h"
#include "ir/ops/rules.h"

namespace adjoin::ir {

ViewAttributes ViewAttributes::permuting(std::vector<std::int64_t> order) {
  std::vector<std::int64_t> ones(order.size(), 1);
  return {std::move(order), std::move(ones)};
}

ViewAttributes ViewAttributes::keeping_axes(std::size_t rank) {
  std::vector<std::int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return permuting(std::move(order));
}

void ViewAttributes::add_axis(std::int64_t axis, std::int64_t step) {
  axes.push_back(axis);
  steps.push_back(step);
}

}  // namespace adjoin::ir

namespace adjoin::ops {
namespace {

using namespace ir;
using runtime::dense_strides;
using runtime::Extents;

/// Calls `visit(flat, offset)` for each position of `shape` in order, where a step along an axis
/// adds that axis's stride to the offset.
template <class Visit>
void for_each_offset(const Extents& shape, const Extents& strides, std::int64_t offset,
                     const Visit& visit) {
  Extents position(shape.size(), 0);
  const std::int64_t count = runtime::element_count(shape);
  for (std::int64_t flat = 0; flat < count; ++flat) {
    visit(flat, offset);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++position[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
}

Types view_type(const Op& op, const Types& declared) {
  expect(op, !op.operands.empty(), "takes an array");
  const Type& source = op.operands[0]->type;
  const auto& view = op.as<ViewAttributes>();
  const bool is_window = source.kind == Kind::buffer && source.rank() == 1 &&
                         view.axes == std::vector<std::int64_t>{0} &&
                         view.steps == std::vector<std::int64_t>{1};
  expect(op, is_window || !source.is_reference(),
         "takes an array, or a stretch of a buffer with one axis");
  expect(op, indexed_type(op, source, 1).is_scalar(), "needs a start for each axis");
  const Dims& dims = declared_type(op, declared).dims;
  expect(op, view.axes.size() == dims.size() && view.steps.size() == dims.size(),
         "needs an axis and a step for each result axis");
  for (const std::int64_t axis : view.axes) {
    expect(op, axis >= ViewAttributes::repeated && axis < std::ssize(source.dims),
           "names an axis that is not there");
  }
  return {{source.dtype, dims, source.kind}};
}

void evaluate_view(Evaluation& e) {
  const Tensor source = e.operands[0].to_tensor();
  const Extents source_strides = dense_strides(source.shape());
  std::int64_t start = 0;
  for (std::size_t axis = 0; axis < source.rank(); ++axis) {
    start += e.operands[axis + 1].scalar.as_int() * source_strides[axis];
  }
  if (e.op.result()->type.is_reference()) {
    if (start < 0 || start > source.size() - e.shape[0])
      raise(ErrorKind::index, e.op.where, "view: reaches outside its buffer");
    e.results.emplace_back(source.part(start, e.shape));
    return;
  }
  Extents strides;
  const auto& axes = e.op.as<ViewAttributes>().axes;
  const auto& steps = e.op.as<ViewAttributes>().steps;
  for (std::size_t k = 0; k < axes.size(); ++k)
    strides.push_back(axes[k] == ViewAttributes::repeated ? 0 : source_strides[axes[k]] * steps[k]);
  Tensor result(source.dtype(), e.shape, e.op.where);
  const std::int64_t bytes = byte_size(source.dtype());
  for_each_offset(e.shape, strides, start, [&](std::int64_t flat, std::int64_t offset) {
    if (offset < 0 || offset >= source.size()) {
      raise(ErrorKind::index, e.op.where, "view: reaches outside its array");
    }
    std::memcpy(result.data() + (flat * bytes), source.data() + (offset * bytes), bytes);
  });
  e.results = {Datum::value_of(std::move(result))};
}

Types reduce_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 1);
  const auto& [axes, how] = op.as<ReduceAttributes>();
  expect(op, how != Combine::stack, "combines by one of sum, max and min");
  const Type& source = op.operands[0]->type;
  expect(op, !source.is_reference(), "takes an array");
  // Nested loops would share a tie's derivative level by level, and so unequally.
  expect(op, axes.size() <= 1 || how == Combine::sum || !is_float(source.dtype),
         "takes the max or min of floats along one axis at most; reshape first");
  return {reduced_type(op, source, axes)};
}

void evaluate_reduce(Evaluation& e) {
  const Tensor source = e.operands[0].to_tensor();
  const Combine how = e.op.as<ReduceAttributes>().combine;
  // One long running sum in f32 would lose far more than compiled code's partial sums do.
  const DType wide = is_float(source.dtype()) ? DType::f64 : source.dtype();
  Tensor result(source.dtype(), e.shape, e.op.where);
  std::vector<Scalar> totals(result.size(), identity(how, wide));
  for_each_reduced(source.shape(), e.op.as<ReduceAttributes>().axes,
                   [&](std::int64_t flat, std::int64_t offset) {
                     totals[offset] = combine(how, totals[offset], source.get(flat).cast(wide));
                   });
  for (std::int64_t k = 0; k < result.size(); ++k) result.set(k, totals[k].cast(source.dtype()));
  e.results = {Datum::value_of(std::move(result))};
}

Types reshape_type(const Op& op, const Types& declared) {
  expect_operands(op, 1);
  const Type& source = op.operands[0]->type;
  expect(op, source.kind == Kind::value || source.kind == Kind::buffer, "takes an array or buffer");
  const Type result{source.dtype, declared_type(op, declared).dims, source.kind};
  if (source.constant_size() && result.constant_size() &&
      source.constant_size() != result.constant_size()) {
    fail(ErrorKind::shape, op.where, "reshape: {} and {} differ in size", source, result);
  }
  return {result};
}

void evaluate_reshape(Evaluation& e) {
  Tensor result = e.operands[0].to_tensor().part(0, e.shape);
  const bool is_buffer = e.op.result()->type.is_reference();
  e.results = {is_buffer ? Datum(std::move(result)) : Datum::value_of(std::move(result))};
}

void transpose_reshape(const Op& op, Cotangents& cotangents) {
  Value* source = op.operands[0];
  if (Value* total = cotangents.total(op.result())) {
    cotangents.add(source, cotangents.builder().emit(OpCode::reshape, {total}, {},
                                                     {derivative_type(source->type)}));
  }
}

constexpr std::array array_rows = {
    OpInfo{.code = OpCode::view,
           .name = "view",
           .traits = may_fail,
           .attributes = attributes_like<ViewAttributes>,
           .infer = view_type,
           .evaluate = evaluate_view},
    OpInfo{.code = OpCode::reduce,
           .name = "reduce",
           .attributes = attributes_like<ReduceAttributes>,
           .infer = reduce_type,
           .evaluate = evaluate_reduce},
    OpInfo{.code = OpCode::reshape,
           .name = "reshape",
           .traits = linear,
           .cost = 0,
           .infer = reshape_type,
           .evaluate = evaluate_reshape,
           .transpose = transpose_reshape},
};

}  // namespace

Type reduced_type(const Op& op, const Type& source, const std::vector<std::int64_t>& axes) {
  Type result{source.dtype};
  std::size_t reduced = 0;
  for (std::int64_t axis = 0; axis < std::ssize(source.dims); ++axis) {
    if (reduced < axes.size() && axes[reduced] == axis) {
      ++reduced;
    } else {
      result.dims.push_back(source.dims[axis]);
    }
  }
  expect(op, reduced == axes.size(), "needs distinct axes of its array, in order");
  return result;
}

void for_each_reduced(const Extents& shape, const std::vector<std::int64_t>& axes,
                      const std::function<void(std::int64_t, std::int64_t)>& visit) {
  Extents kept = shape;
  for (const std::int64_t axis : axes) kept[axis] = 1;
  Extents strides = dense_strides(kept);
  for (const std::int64_t axis : axes) strides[axis] = 0;
  for_each_offset(shape, strides, 0, visit);
}

std::span<const ir::OpInfo> array_ops() { return array_rows; }

}  // namespace adjoin::ops
