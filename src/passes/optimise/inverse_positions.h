// Turns an add to an accumulator round: from each element of the accumulator, to the iterations of
// the loops around the add that reach it.
#pragma once

#include "ir/analysis/piecewise.h"
#include "ir/builder.h"

namespace adjoin::passes {

/// The loops between an add and its accumulator, outermost first.
std::vector<const ir::Op*> loops_around(const ir::Op& add);

class InversePositions {
 public:
  /// Nothing, unless each loop moves along one axis of its own, in steps of one but for a few
  /// jumps.
  static std::optional<InversePositions> of(const ir::Op& add, ir::PiecewiseForms& forms);

  /// How many times the add runs.
  double iterations() const;
  /// The most that can reach one element.
  std::size_t most_terms() const;
  /// Whether a position is other than a loop's own index or a constant.
  bool is_shifted() const { return is_shifted_; }
  bool is_permuted() const;

  /// `terms` has an axis for each loop. Gives `most_terms()` values, which are those that reach the
  /// element at `indices`, and zeros.
  ir::Values read(ir::Builder& builder, ir::Value* terms, const ir::Values& indices) const;

 private:
  /// Segments that reach different elements, in the order of those.
  using Layer = std::vector<ir::Segment>;
  struct Axis {
    /// Its place among the loops, unless the position is a constant.
    std::optional<std::size_t> loop;
    std::vector<Layer> layers;
  };

  std::vector<std::int64_t> counts_;
  std::vector<Axis> axes_;
  bool is_shifted_ = false;
};

}  // namespace adjoin::passes
