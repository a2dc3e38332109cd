// What the rules in the op table are given to work with.
#pragma once

#include <memory>
#include <span>

#include "ir/expr.h"
#include "ir/op_info.h"

namespace adjoin::ops {

struct Closure;

/// What a value holds while the interpreter runs.
struct Datum {
  Datum() = default;
  Datum(ir::Scalar value) : scalar(value), is_scalar(true) {}
  Datum(ir::Tensor value) : tensor(std::move(value)) {}
  /// A tensor of rank 0 becomes a scalar.
  static Datum value_of(ir::Tensor value);

  ir::Tensor to_tensor() const { return is_scalar ? ir::Tensor(scalar) : tensor; }
  /// A scalar is the same at every position.
  ir::Scalar get(std::int64_t flat) const { return is_scalar ? scalar : tensor.get(flat); }

  ir::Scalar scalar;
  bool is_scalar = false;
  ir::Tensor tensor;
  /// A tape's entries, which move when it grows.
  std::shared_ptr<ir::Tensor> tape;
  /// The totals so far of an accumulator's narrow floats, by address, before they are rounded.
  std::shared_ptr<std::unordered_map<const void*, double>> totals;
  std::shared_ptr<const Closure> closure;
};

struct Closure {
  const ir::Function* callee;
  ir::Substitution types;
  std::vector<Datum> arguments;
};

struct Evaluation {
  const ir::Op& op;
  /// An array that is unique may be written over.
  std::vector<Datum> operands;
  /// The shape of the first result.
  runtime::Extents shape;
  /// That of any other.
  std::function<runtime::Extents(const ir::Type&)> shape_of;
  std::vector<Datum> results;

  ir::Tensors operand_tensors() const;
};

/// A tangent or cotangent passing between one operand of a scalar op and its result.
struct Partial {
  const ir::Op& op;
  std::size_t operand;
  ir::Expr tangent;
  /// Whether it may be a zero that means "does not count", which must survive inf and NaN.
  bool guarded;
  /// The element type that the rule's result must have.
  DType target;
  std::span<ir::Value* const> operands;
  ir::Value* result;
  bool is_cotangent;

  ir::Expr x(std::size_t k = 0) const { return tangent.wrap(operands[k]); }
  ir::Expr y() const { return tangent.wrap(result); }
  ir::Expr times(ir::Expr factor) const;
  ir::Expr over(ir::Expr divisor) const;
};

/// The cotangents of a reverse sweep, as a transpose rule sees them.
class Cotangents {
 public:
  virtual ~Cotangents() = default;

  virtual ir::Builder& builder() = 0;
  /// Whether the value depends on what is differentiated.
  virtual bool wants(const ir::Value* value) const = 0;
  /// Whether none of its zeros can mean "does not count".
  virtual bool counts_everywhere(const ir::Value* cotangent) const = 0;
  /// All that has been added for the value, or null for zero. That of halves is in f32.
  virtual ir::Value* total(ir::Value* value) = 0;
  /// Both do nothing for a value that is not wanted.
  virtual void add(ir::Value* value, ir::Value* cotangent) = 0;
  virtual void add_at(ir::Value* array, ir::Value* cotangent, const ir::Values& indices) = 0;
};

/// Throws a TypeError that names the op unless `holds`.
void expect(const ir::Op& op, bool holds, std::string_view requirement);
/// Throws a ShapeError or TypeError unless the types are equal.
void expect_type(const ir::Op& op, const ir::Type& actual, const ir::Type& wanted);
void expect_operands(const ir::Op& op, std::size_t count);
const ir::Type& declared_type(const ir::Op& op, const ir::Types& declared);
/// Checks the operands from `first` on as indices into `whole`, and gives the part's type.
ir::Type indexed_type(const ir::Op& op, const ir::Type& whole, std::size_t first);

/// What is left of `source` when the sorted `axes` are combined.
ir::Type reduced_type(const ir::Op& op, const ir::Type& source,
                      const std::vector<std::int64_t>& axes);
/// Checks that `bias` has an element for each position along the last axis of `result`.
void expect_bias(const ir::Op& op, const ir::Type& bias, const ir::Type& result);

/// Calls `visit` with each flat position in `shape`, and its position once `axes` are gone.
void for_each_reduced(const runtime::Extents& shape, const std::vector<std::int64_t>& axes,
                      const std::function<void(std::int64_t, std::int64_t)>& visit);
void add_bias(const ir::Tensor& rows, const ir::Tensor& bias);
/// The part of `whole` that the operands from `first` on select, sharing its memory.
ir::Tensor indexed_part(const Evaluation& evaluation, const ir::Tensor& whole, std::size_t first);
void assign(const ir::Tensor& target, const Datum& source);
/// The array, or a copy of it if someone else can see it.
ir::Tensor writable(Datum& array);
/// One term of a dot or a convolution.
ir::Scalar guarded_product(ir::Scalar a, ir::Scalar b, ir::Guards guards);
/// The type of a derivative. Halves are too short for the sums that derivatives are made of.
inline DType derivative_dtype(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }
inline ir::Type derivative_type(const ir::Type& type) {
  return type.with(derivative_dtype(type.dtype));
}
/// One step of a sum, max or min.
ir::Scalar combine(ir::Combine how, ir::Scalar a, ir::Scalar b);

// The table's families.
std::span<const ir::OpInfo> arithmetic_ops();
std::span<const ir::OpInfo> math_ops();
std::span<const ir::OpInfo> logic_ops();
std::span<const ir::OpInfo> hint_ops();
std::span<const ir::OpInfo> check_ops();
std::span<const ir::OpInfo> array_ops();
std::span<const ir::OpInfo> dot_ops();
std::span<const ir::OpInfo> convolution_ops();
std::span<const ir::OpInfo> composite_ops();
std::span<const ir::OpInfo> routine_ops();
std::span<const ir::OpInfo> element_ops();
std::span<const ir::OpInfo> accumulator_ops();
std::span<const ir::OpInfo> control_ops();
std::span<const ir::OpInfo> call_ops();
std::span<const ir::OpInfo> callback_ops();
std::span<const ir::OpInfo> collective_ops();
std::span<const ir::OpInfo> buffer_ops();

}  // namespace adjoin::ops
