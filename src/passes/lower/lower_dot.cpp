#include "passes/lower/lower_dot.h"

#include <algorithm>
#include "ir/cloner.h"
#include "ir/expr.h"
#include "passes/batch/products.h"
#include "support/machine.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Strips of columns are read quickly only from a matrix that stays in the L2 cache with room to
/// spare.
constexpr double most_bytes_by_columns = any_machine.caches.l2_bytes / 4.0;
/// A shorter row is one strip of columns.
constexpr std::int64_t shortest_added_row = 64;

/// The position of the factor that is a matrix with a row for each term, if the other is a vector.
std::optional<std::size_t> matrix_with_row_for_each_term(const DotAttributes& dot,
                                                         const Values& operands) {
  if (!dot.transposed[1] && operands[0]->type.dims[dot.transposed[0] ? 1 : 0] == Dim(1)) return 1;
  if (dot.transposed[0] && operands[1]->type.dims[dot.transposed[1] ? 0 : 1] == Dim(1)) return 0;
  return std::nullopt;
}

/// The indices of an element in a matrix whose other axis has size 1.
Values along(const Builder& builder, std::size_t axis, Value* position) {
  Values indices(2, builder.integer(0));
  indices[axis] = position;
  return indices;
}

Value* as_matrix(Builder& builder, Value* vector, const Dims& dims, std::size_t axis) {
  return builder.tabulate(dims,
                          [&](const Values& at) { return builder.index(vector, {at[axis]}); });
}

class DotTerms {
 public:
  DotTerms(Builder& builder, const DotAttributes& dot, const Values& operands)
      : b_(builder), dot_(dot), operands_(operands) {}

  Dim depth() const { return operands_[0]->type.dims[dot_.transposed[0] ? 0 : 1]; }

  /// Term k of the element `at`. Halves are multiplied in f32.
  Value* term(const Values& at, Value* k) const {
    Value* left = entry(0, at[0], k);
    return b_.product(left, entry(1, k, at[1]), dot_.guards);
  }

 private:
  Value* entry(std::size_t side, Value* row, Value* column) const {
    Value* value = b_.index(operands_[side],
                            dot_.transposed[side] ? Values{column, row} : Values{row, column});
    return is_half(value->dtype()) ? b_.cast(value, DType::f32) : value;
  }

  Builder& b_;
  const DotAttributes& dot_;
  const Values& operands_;
};

class DotLowering : public Cloner {
 public:
  DotLowering(Builder& builder, const std::function<bool(const Op&)>& is_chosen)
      : Cloner(builder), is_chosen_(is_chosen) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::dot || !is_chosen_(op)) return copy(op);
    return {lower_dot(builder(), op.as<DotAttributes>(), (*this)(op.operands),
                      (*this)(op.result()->type))};
  }

 private:
  const std::function<bool(const Op&)>& is_chosen_;
};

}  // namespace

Function lower_dots(const Function& function, const std::function<bool(const Op&)>& is_chosen) {
  return rewrite_with<DotLowering>(function, is_chosen);
}

Value* lower_dot(Builder& builder, const DotAttributes& dot, const Values& operands,
                 const Type& result) {
  const DotTerms terms(builder, dot, operands);
  const auto element = [&](const Values& at) {
    const auto term = [&](const Values& k) { return terms.term(at, k[0]); };
    return builder.cast(builder.tabulate({terms.depth()}, term, Combine::sum), result.dtype);
  };
  if (std::ranges::count(result.dims, Dim(1)) != 1) return builder.tabulate(result.dims, element);
  // A loop of one iteration around a long one would keep it from fusing with the loops over
  // vectors.
  const std::size_t axis = result.dims[0] == Dim(1) ? 1 : 0;
  Value* vector = builder.tabulate(
      {result.dims[axis]}, [&](const Values& at) { return element(along(builder, axis, at[0])); });
  return as_matrix(builder, vector, result.dims, axis);
}

bool is_better_by_rows(const DotAttributes& dot, const Values& operands) {
  const std::optional<std::size_t> side = matrix_with_row_for_each_term(dot, operands);
  if (!side) return false;
  const Type& matrix = operands[*side]->type;
  return matrix.constant_size() && estimate_bytes(matrix) > most_bytes_by_columns &&
         matrix.dims[1].constant() >= shortest_added_row;
}

Value* lower_dot_by_rows(Builder& builder, const DotAttributes& dot, const Values& operands,
                         const Type& result) {
  const DotTerms terms(builder, dot, operands);
  const std::size_t side = matrix_with_row_for_each_term(dot, operands).value();
  const Type& matrix = operands[side]->type;
  Value* sums = builder.emit(OpCode::acc_open, {builder.zeros(matrix.inner())});
  builder.for_each(matrix.dims, [&](const Values& at) {
    builder.write(OpCode::acc_add, sums, terms.term(along(builder, side, at[1]), at[0]), {at[1]});
  });
  return as_matrix(builder, builder.emit(OpCode::acc_close, {sums}), result.dims, side);
}

Value* guard_dot_afterwards(Builder& builder, const DotAttributes& dot, const Values& operands) {
  DotAttributes plain = dot;
  plain.guards = {};
  Value* product = builder.emit(OpCode::dot, operands, plain);
  const DotTerms terms(builder, dot, operands);
  return builder.tabulate(product->type.dims, [&](const Values& at) {
    const Expr element(builder, builder.index(product, at));
    // The total is loop state, not a sum, so that the vectoriser does not plan for this rare loop.
    const auto add_term = [&](Value* k, const Values& total) -> Values {
      return {Expr(builder, total[0]) + builder.cast(terms.term(at, k), DType::f64)};
    };
    const auto again = [&] {
      Value* zero = builder.constant(DType::f64, 0);
      Value* total = builder.for_loop(builder.size(terms.depth()), {zero}, {}, add_term)[0];
      return Values{builder.cast(total, element.dtype())};
    };
    Value* is_number = builder.emit(OpCode::eq, {element, element},
                                    ConditionAttributes{.at_a_kink = true, .nearly_always = true});
    return builder.branch(is_number, [&] { return Values{element}; }, again)[0];
  });
}

}  // namespace adjoin::passes
