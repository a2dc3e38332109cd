// The tangents of the scalars in one block, and their conversion to and from `Slopes`.
#pragma once

#include <map>

#include "autodiff/tangents.h"
#include "sparsity/direct/slopes.h"

namespace adjoin::sparsity {

/// With more terms than this in one value, colouring is better, since its code does not grow with
/// them.
inline constexpr std::size_t most_terms = 64;

using Columns = std::shared_ptr<const Numbers>;

struct Term {
  Columns columns;
  /// Zero in a run whose column is absent.
  ir::Value* slope = nullptr;
};

using Terms = std::vector<Term>;

/// What all blocks of one function share.
struct SweepState {
  /// Charges a new table to the budget, and throws NotApplicable once that is spent.
  void spend(std::size_t elements);

  ir::Builder& builder;
  autodiff::Tangents arithmetic;
  std::int64_t budget = 0;
  std::vector<Store> stores;
};

class Scope {
 public:
  Scope(SweepState& sweep_state, Space space)
      : sweep_state_(sweep_state), space_(std::move(space)) {}

  Space& space() { return space_; }
  /// The stores of this block, and of the blocks within it that have ended.
  std::vector<std::int32_t>& stores() { return own_stores_; }

  /// Adds `term` to an existing term if their columns agree in every run that has both, or else
  /// appends it.
  void add(Terms& terms, const Term& term);

  /// Emits the reads of a scalar's slopes, from the stores of this block or of an enclosing one.
  Terms load(const Slopes& slopes);
  Slopes keep(const Terms& terms);
  std::int32_t store_for(ir::Value* slope, bool counts);

  /// The terms that have been computed or loaded in this block, for each value of the source
  /// function.
  ir::FlatMap<const ir::Value*, Terms> terms;

 private:
  /// The union of two lists of columns. Null if they conflict in some run.
  Columns merged(const Columns& a, const Columns& b);
  ir::Value* read(const Store& store, const Numbers& runs);

  SweepState& sweep_state_;
  Space space_;
  std::vector<std::int32_t> own_stores_;
  ir::FlatMap<const ir::Value*, std::int32_t> store_numbers_;
  std::map<std::pair<Columns, Columns>, Columns> merges_;
};

/// Converts flat positions to an index along each axis of an array, modulo the array's size.
std::vector<Numbers> split_by_axes(const Numbers& runs, const ir::Dims& dims);

}  // namespace adjoin::sparsity
