// The norms in Eigen's code, which writes each as the root of a sum of squares. They get the
// derivatives of `aj::norm`, whose slope at zero is zero.
#include <algorithm>

#include "adjoin/detail/eigen_support.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "ir/norms.h"
#include "library/compose.h"
#include "library/scalar/access.h"

namespace adjoin {
namespace {

using detail::Number;
using detail::ScalarAccess;
using detail::ScalarOp;
using library::X;
using record::Numbers;
using trace::Trace;

/// If `total` is a sum of squares, the numbers that are squared. Otherwise empty.
Numbers squared_numbers(record::Recorder& recorder, Number total) {
  // A limit, since adding a sum to itself repeatedly gives exponentially many terms.
  constexpr std::size_t most_terms = 1 << 20;
  Numbers terms;
  for (Numbers open = {total}; !open.empty();) {
    const Number x = open.back();
    open.pop_back();
    if (record::is_constant(x) && x.value == 0) continue;
    if (record::is_constant(x) || terms.size() == most_terms) return {};
    const record::Record& record = recorder.owner_of(x);
    const record::Entry& entry = record[record::place_of(x)];
    const record::Operands operands = record.operands_of(entry);
    if (record::op_of(entry) == ScalarOp::add) {
      open.insert(open.end(), {operands[1], operands[0]});
    } else if (record::op_of(entry) == ScalarOp::multiply && entry.a == entry.b) {
      terms.push_back(operands[0]);
    } else {
      return {};
    }
  }
  return terms;
}

/// The same in the IR, for a sum of `norm_square`s.
ir::Values squared_values(ir::Value* total) {
  ir::Values terms;
  for (ir::Values open = {total}; !open.empty();) {
    const ir::Value* value = open.back();
    open.pop_back();
    if (value->defined_by(ir::OpCode::scaled_square)) {
      terms.push_back(value->op->operands[0]);
    } else if (value->defined_by(ir::OpCode::add)) {
      open.insert(open.end(), value->op->operands.rbegin(), value->op->operands.rend());
    } else if (!value->is_constant() || value->scalar.as_double() != 0) {
      return {};
    }
  }
  return terms;
}

Array square_on_arrays(X x, X /*unused*/) {
  Trace& trace = *Trace::current();
  return trace.wrap(
      ir::Expr(trace.builder(), trace.value(x)).apply(ir::OpCode::scaled_square, 1.0));
}

/// In the loop of a long record the terms may be out of sight. The root is then not rescaled.
Array root_on_arrays(X x, X /*unused*/) {
  Trace& trace = *Trace::current();
  detail::Leaves terms;
  for (ir::Value* term : squared_values(trace.value(x))) terms.push_back(trace.wrap(term));
  if (!terms.empty()) return norm(stack(terms, 0, {}));
  const ir::Expr squares(trace.builder(), trace.value(x));
  const ir::Expr root = squares.apply(ir::OpCode::stop_gradient).apply(ir::OpCode::sqrt);
  return trace.wrap(ir::root_of_squares(squares, squares.like(1), root));
}

const bool are_norms_defined = [] {
  record::define(
      {.op = ScalarOp::norm_square,
       .arity = 1,
       .value = [](double x, double, double) { return x * x; },
       .on_arrays = square_on_arrays,
       .slope = [](Number x, Number, Number) { return record::compute(ScalarOp::add, {x, x}); }});
  record::define({.op = ScalarOp::norm_root,
                  .arity = 1,
                  .value = [](double x, double, double) { return std::sqrt(x); },
                  .on_arrays = root_on_arrays,
                  .slope =
                      [](Number, Number, Number result) {
                        const Scalar root = ScalarAccess::scalar(result);
                        return ScalarAccess::number(select(root == 0, 0, 0.5 / root));
                      }});
  return true;
}();

}  // namespace

Number detail::length_of(std::span<const Number> terms) {
  Number total{-0.0};
  for (const Number term : terms)
    total = record::compute(ScalarOp::add, {total, record::compute(ScalarOp::norm_square, {term})});
  return record::compute(ScalarOp::norm_root, {total});
}

Scalar detail::root_or_norm(const Scalar& x) {
  const Number total = ScalarAccess::number(x);
  if (record::is_constant(total)) return sqrt(x, {});
  record::Recorder& recorder = record::Recorder::of(total);
  const Numbers terms = squared_numbers(recorder, total);
  if (terms.empty()) return sqrt(x, {});
  const bool is_in_range = (total.value > 0x1p-900 && total.value < HUGE_VAL) ||
                           std::ranges::all_of(terms, [](Number term) { return term.value == 0; });
  if (is_in_range || !recorder.owner_of(total).has_values())
    return ScalarAccess::scalar(length_of(terms));
  return {norm(record::pack(terms, {DType::f64, {std::ssize(terms)}})), {}};
}

}  // namespace adjoin
