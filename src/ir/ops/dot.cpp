// The matrix product.
#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;

Type product_type(const Op& op, const Type& a, const Type& b) {
  const std::array<bool, 2> transposed = op.as<DotAttributes>().transposed;
  expect(op, a.rank() == 2 && b.rank() == 2, "takes matrices");
  expect_type(op, b.element(), a.element());
  const std::size_t a_rows = transposed[0] ? 1 : 0;
  const std::size_t b_rows = transposed[1] ? 1 : 0;
  if (a.dims[1 - a_rows] != b.dims[b_rows]) {
    fail(ErrorKind::shape, op.where, "dot: the inner sizes of {} and {} differ", a, b);
  }
  return {a.dtype, {a.dims[a_rows], b.dims[1 - b_rows]}};
}

Types dot_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 2);
  expect(op, op.operands[0]->type.is_array() && op.operands[1]->type.is_array(), "takes matrices");
  return {product_type(op, op.operands[0]->type, op.operands[1]->type)};
}

Types dot_into_type(const Op& op, const Types& /*declared*/) {
  const bool has_bias = op.operands.size() == 4;
  if (!has_bias) expect_operands(op, 3);
  const Type product = product_type(op, op.operands[1]->type, op.operands[2]->type);
  expect(op, product.dtype == DType::f32 || product.dtype == DType::f64, "takes f32 or f64");
  expect_type(op, op.operands[0]->type, product.with(Kind::buffer));
  if (has_bias) expect_bias(op, op.operands[3]->type, product);
  return {};
}

void multiply(const Op& op, const Tensor& product, const Tensor& a, const Tensor& b) {
  const std::int64_t rows = product.shape()[0];
  const std::int64_t columns = product.shape()[1];
  const auto& dot = op.as<DotAttributes>();
  const auto [a_transposed, b_transposed] = dot.transposed;
  const std::int64_t depth = a.shape()[a_transposed ? 0 : 1];
  const DType wide = is_float(a.dtype()) ? DType::f64 : a.dtype();
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j) {
      Scalar sum = Scalar::from_int(wide, 0);
      for (std::int64_t k = 0; k < depth; ++k) {
        const std::array factors = {
            a.get(a_transposed ? (k * rows) + i : (i * depth) + k).cast(wide),
            b.get(b_transposed ? (j * depth) + k : (k * columns) + j).cast(wide)};
        sum = combine(Combine::sum, sum, guarded_product(factors[0], factors[1], dot.guards));
      }
      product.set((i * columns) + j, sum.cast(a.dtype()));
    }
  }
}

void evaluate_dot(Evaluation& e) {
  Tensor product(e.op.result()->dtype(), e.shape, e.op.where);
  multiply(e.op, product, e.operands[0].tensor, e.operands[1].tensor);
  e.results = {std::move(product)};
}

void evaluate_dot_into(Evaluation& e) {
  multiply(e.op, e.operands[0].tensor, e.operands[1].tensor, e.operands[2].tensor);
  if (e.operands.size() == 4) add_bias(e.operands[0].tensor, e.operands[3].tensor);
}

struct Factor {
  Value* matrix;
  bool is_transposed;
  bool is_guarded;

  Factor transposed() const { return {matrix, !is_transposed, is_guarded}; }
};

void transpose_dot(const Op& op, Cotangents& cotangents) {
  Value* total = cotangents.total(op.result());
  if (!total) return;
  Builder& builder = cotangents.builder();
  const auto& given = op.as<DotAttributes>();
  for (const std::size_t k : {0, 1}) {
    if (!cotangents.wants(op.operands[k])) continue;
    const Factor other{builder.cast_elements(op.operands[1 - k], total->dtype()),
                       !given.transposed[1 - k], given.guards[1 - k]};
    const Factor cotangent{total, false, given.guards[k] || !cotangents.counts_everywhere(total)};
    auto [x, y] = k == 0 ? std::pair(cotangent, other) : std::pair(other, cotangent);
    if (given.transposed[k]) std::tie(x, y) = std::pair(y.transposed(), x.transposed());
    cotangents.add(op.operands[k],
                   builder.emit(OpCode::dot, {x.matrix, y.matrix},
                                DotAttributes{.transposed = {x.is_transposed, y.is_transposed},
                                              .guards = {x.is_guarded, y.is_guarded}}));
  }
}

constexpr std::array dot_rows = {
    OpInfo{.code = OpCode::dot,
           .name = "dot",
           .traits = bilinear,
           .attributes = attributes_like<DotAttributes>,
           .infer = dot_type,
           .evaluate = evaluate_dot,
           .transpose = transpose_dot},
    OpInfo{.code = OpCode::dot_into,
           .name = "dot_into",
           .traits = touches_reference,
           .attributes = attributes_like<DotAttributes>,
           .infer = dot_into_type,
           .evaluate = evaluate_dot_into},
};

}  // namespace

void expect_bias(const Op& op, const Type& bias, const Type& result) {
  expect(op, bias.kind == Kind::value || bias.kind == Kind::buffer, "takes an array as its bias");
  expect_type(op, bias.with(Kind::value), {result.dtype, {result.dims.back()}});
}

void add_bias(const Tensor& rows, const Tensor& bias) {
  for (std::int64_t k = 0; k < rows.size(); ++k)
    rows.set(k, combine(Combine::sum, rows.get(k), bias.get(k % bias.size())));
}

std::span<const ir::OpInfo> dot_ops() { return dot_rows; }

}  // namespace adjoin::ops
