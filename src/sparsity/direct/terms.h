// The tangents of the scalars in one block, and the ways between those and `Slopes`.
#pragma once

#include <map>

#include "autodiff/tangents.h"
#include "sparsity/direct/slopes.h"

namespace adjoin::sparsity {

/// A value with more than this is better left to colours, whose code does not grow with their
/// number.
inline constexpr std::size_t most_terms = 64;

using Columns = std::shared_ptr<const Numbers>;

struct Term {
  Columns columns;
  /// Zero in a run whose column is absent.
  ir::Value* slope = nullptr;
};

using Terms = std::vector<Term>;

/// What all blocks of one function share.
struct Workshop {
  /// Gives up once the tables that have been made have too many elements in all.
  void spend(std::size_t elements);

  ir::Builder& builder;
  autodiff::Tangents arithmetic;
  std::int64_t budget = 0;
  std::vector<Store> stores;
};

class Scope {
 public:
  Scope(Workshop& workshop, Space space) : workshop_(workshop), space_(std::move(space)) {}

  Space& space() { return space_; }
  /// The stores that belong to it or to blocks that have ended within it.
  std::vector<std::int32_t>& stores() { return own_stores_; }

  /// Adds it to a term that has the same column wherever both have one, or else appends it.
  void add(Terms& terms, const Term& term);

  /// Emits the reads of a scalar's slopes. They are those of this block or of one around it.
  Terms load(const Slopes& slopes);
  Slopes keep(const Terms& terms);
  std::int32_t store_for(ir::Value* slope, bool counts);

  /// Those that have been computed or loaded here, by value of the source function.
  ir::FlatMap<const ir::Value*, Terms> terms;

 private:
  /// Null if they differ in some run.
  Columns merged(const Columns& a, const Columns& b);
  ir::Value* read(const Store& store, const Numbers& runs);

  Workshop& workshop_;
  Space space_;
  std::vector<std::int32_t> own_stores_;
  ir::FlatMap<const ir::Value*, std::int32_t> store_numbers_;
  std::map<std::pair<Columns, Columns>, Columns> merges_;
};

/// The index along each axis of an array, for the flat positions `runs` and those a whole array on.
std::vector<Numbers> split_by_axes(const Numbers& runs, const ir::Dims& dims);

}  // namespace adjoin::sparsity
