// The sums from which norms and standard deviations are made, scaled to keep the squares in range.
//
// The sums are first taken without scaling. If the sum of squares turns out huge or tiny, they are
// taken again of the elements times a power of two.
//
// Centred sums measure x from a guess g at its mean. For any constant g,
//
//   mean = g + mean(x - g)      variance = mean((x - g)²) - mean(x - g)²
//
// so every derivative is exact with none through g, and both sums take one sweep, forward and
// backward. Little cancels, since a g that is the mean of an eighth of the elements lies within
// sqrt(8) deviations of the true one.
#pragma once

#include "ir/expr.h"

namespace adjoin::passes {

/// Whole-array ops along some sorted axes of arrays of one shape.
class ReducedAxes {
 public:
  ReducedAxes(ir::Builder& builder, ir::Dims dims, std::vector<std::int64_t> axes)
      : builder_(&builder), dims_(std::move(dims)), axes_(std::move(axes)) {}

  /// The number of terms in a sum, as an i64.
  ir::Expr count() const;
  ir::Expr sum(ir::Expr x) const;
  ir::Expr mean(ir::Expr x) const { return sum(x) / count().cast(x.dtype()); }
  /// Repeats a statistic along the axes.
  ir::Expr spread(ir::Expr statistic) const;

  /// The leading part of x, if x is too large to be read twice from the cache, and otherwise all.
  std::pair<ReducedAxes, ir::Expr> sample(ir::Expr x) const;
  /// The part of x that makes up the one sum at `place`. It keeps the rank of x.
  std::pair<ReducedAxes, ir::Expr> terms_at(ir::Expr x, const ir::Values& place) const;

 private:
  bool is_reduced(std::size_t axis) const;
  ir::Expr corner(ir::Expr x, const ir::Values& starts) const;

  ir::Builder* builder_;
  ir::Dims dims_;
  std::vector<std::int64_t> axes_;
};

enum class Centred : bool { no, yes };

/// Each field has one element for each sum. None has a derivative.
struct Moments {
  /// A power of two, which is usually 1, and its reciprocal.
  ir::Expr scale;
  ir::Expr unit;
  /// The guess at the mean of x * scale. It and `sum` are zero unless the moments are centred.
  ir::Expr guess;
  /// The sum of x * scale - guess, and the sum of its squares.
  ir::Expr sum;
  ir::Expr squares;
};

/// `epsilon`, if not null, is a scalar that will be added to the variance.
Moments measure_moments(const ReducedAxes& axes, ir::Expr x, Centred centred,
                        ir::Value* epsilon = nullptr);

}  // namespace adjoin::passes
