#include "passes/lower/choose_dots.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "passes/lower/lower_dot.h"
#include "support/machine.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// With a shorter side, a kernel uses each element too few times to pay for packing it.
constexpr std::int64_t thinnest_blas_dot = 4;
/// The limits of a narrow dot's right factor. See `is_narrow`.
constexpr std::int64_t most_narrow_columns = 16;
constexpr std::int64_t largest_narrow_factor = 1024;
constexpr std::int64_t fewest_tiled_columns = 6;
constexpr std::int64_t fewest_tiled_rows = 24;

/// Whether it is a tall matrix times a small one. That has too little work for each element to be
/// worth keeping apart from its neighbours, or too few columns to fill a tile.
bool is_narrow(const Op& op) {
  const std::int64_t columns = op.result()->type.dims[1].constant();
  const auto size = op.operands[1]->type.constant_size();
  return !op.as<DotAttributes>().transposed[0] && size && *size <= largest_narrow_factor &&
         columns <= most_narrow_columns &&
         (columns < fewest_tiled_columns || *size < fewest_tiled_rows * columns);
}

class DotChooser : public Cloner {
 public:
  DotChooser(Builder& builder, Goal goal) : Cloner(builder), goal_(goal) {}

 protected:
  Values rewrite(const Op& op) override {
    if (!is_unfinished_dot(op, goal_)) return copy(op);
    const auto& dot = op.as<DotAttributes>();
    const Values x = (*this)(op.operands);
    if (suits_blas(op, goal_)) return {guard_dot_afterwards(builder(), dot, x)};
    const Type type = (*this)(op.result()->type);
    const bool streams = goal_ != Goal::gpu && is_better_by_rows(dot, x);
    return {streams ? lower_dot_by_rows(builder(), dot, x, type)
                    : lower_dot(builder(), dot, x, type)};
  }

 private:
  Goal goal_;
};

}  // namespace

bool suits_blas(const Op& dot, Goal goal) {
  const DType dtype = dot.result()->dtype();
  if (is_reproducible(dot.attributes) && (dtype == DType::f32 || dtype == DType::f64)) return true;
  if (goal != Goal::differentiation && is_narrow(dot)) return false;
  const Machine::Costs& costs = any_machine.costs;
  const auto is_thin = [](Dim dim) {
    return dim.is_constant() && dim.constant() < thinnest_blas_dot;
  };
  return (dtype == DType::f32 || dtype == DType::f64 || is_variable(dtype)) &&
         estimate_work(dot) >= costs.kernel_call &&
         std::ranges::none_of(dot.operands[0]->type.dims, is_thin) &&
         std::ranges::none_of(dot.operands[1]->type.dims, is_thin);
}

bool is_unfinished_dot(const Op& op, Goal goal) {
  if (op.code != OpCode::dot) return false;
  const bool kernel_has_guards = goal == Goal::differentiation || goal == Goal::execution;
  return !suits_blas(op, goal) || (!kernel_has_guards && guards_of(op.attributes) != Guards{});
}

Function choose_dots(const Function& function, Goal goal) {
  return rewrite_with<DotChooser>(function, goal);
}

}  // namespace adjoin::passes
