#include "ir/ops/rules.h"

#include <cstring>

#include "ir/loop.h"

namespace adjoin::ops {

using namespace ir;

Datum Datum::value_of(Tensor value) {
  return value.rank() == 0 ? Datum(value.get(0)) : Datum(std::move(value));
}

Tensors Evaluation::operand_tensors() const {
  Tensors tensors;
  for (const Datum& operand : operands) tensors.push_back(operand.to_tensor());
  return tensors;
}

Expr Partial::times(Expr factor) const {
  return tangent.wrap(tangent.builder().product(tangent, factor, {guarded, false}));
}

Expr Partial::over(Expr divisor) const {
  return tangent.apply(guarded ? OpCode::guarded_div : OpCode::div, divisor);
}

void expect(const Op& op, bool holds, std::string_view requirement) {
  if (!holds) fail(ErrorKind::type, op.where, "{}: {}", info(op).name, requirement);
}

void expect_type(const Op& op, const Type& actual, const Type& wanted) {
  if (actual == wanted) return;
  fail(actual.dims == wanted.dims ? ErrorKind::type : ErrorKind::shape, op.where,
       "{}: expected {}, but got {}", info(op).name, wanted, actual);
}

void expect_operands(const Op& op, std::size_t count) {
  if (op.operands.size() == count) return;
  fail(ErrorKind::type, op.where, "{}: takes {} operands, not {}", info(op).name, count,
       op.operands.size());
}

const Type& declared_type(const Op& op, const Types& declared) {
  expect(op, declared.size() == 1, "must declare one result");
  return declared[0];
}

Type indexed_type(const Op& op, const Type& whole, std::size_t first) {
  const std::size_t count = op.operands.size() - first;
  expect(op, count <= whole.rank(), "has more indices than the array has axes");
  for (std::size_t k = first; k < op.operands.size(); ++k) {
    expect_type(op, op.operands[k]->type, {DType::i64});
  }
  return whole.inner(count).with(Kind::value);
}

Tensor indexed_part(const Evaluation& evaluation, const Tensor& whole, std::size_t first) {
  const std::size_t count = evaluation.operands.size() - first;
  std::int64_t flat = 0;
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) {
    const std::int64_t size = whole.shape()[axis];
    const std::int64_t i = axis < count ? evaluation.operands[first + axis].scalar.as_int() : 0;
    if (axis < count && (i < 0 || i >= size)) {
      fail(ErrorKind::index, evaluation.op.where, "{}: unchecked index {} is outside a size of {}",
           info(evaluation.op).name, i, size);
    }
    flat = flat * size + i;
  }
  return whole.part(flat, {whole.shape().begin() + std::ptrdiff_t(count), whole.shape().end()});
}

void assign(const Tensor& target, const Datum& source) {
  if (source.is_scalar) {
    target.set(0, source.scalar);
  } else if (target.size() > 0) {
    std::memmove(target.data(), source.tensor.data(), target.bytes());
  }
}

Tensor writable(Datum& array) {
  return array.tensor.is_unique() ? std::move(array.tensor) : array.tensor.copy();
}

Scalar guarded_product(Scalar a, Scalar b, Guards guards) {
  static const Op unused;
  const Scalar zero = Scalar::from_int(a.dtype(), 0);
  const std::array factors = {guards[1] && b.as_double() == 0 ? zero : a,
                              guards[0] && a.as_double() == 0 ? zero : b};
  return info(OpCode::mul).evaluate_scalar(unused, factors);
}

Scalar combine(Combine how, Scalar a, Scalar b) {
  static const Op unused;
  const std::array operands = {a, b};
  return info(combining_op(how)).evaluate_scalar(unused, operands);
}

}  // namespace adjoin::ops
