#include "passes/optimise/dissolve_accumulators.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "ir/analysis/nest.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "passes/optimise/inverse_positions.h"

namespace adjoin::passes {
namespace {

using namespace ir;
using Offsets = std::vector<std::int64_t>;

/// Each element becomes a sum of its own, so the code grows with their number.
constexpr std::int64_t most_scalars = 64;
/// Each add of a stencil becomes a term that is computed again at a shifted index.
constexpr std::size_t most_shifted_adds = 16;
constexpr std::size_t most_shifted_terms = 24;

struct Accumulator {
  Op* open = nullptr;
  Op* close = nullptr;
  std::vector<Op*> adds;
  bool has_other_uses = false;

  const Type& type() const { return open->operands[0]->type; }
};

std::vector<Accumulator> find_accumulators(const Function& function) {
  std::vector<Accumulator> found;
  std::unordered_map<const Value*, std::size_t> numbers;
  walk(*function.body(), [&](Op& op) {
    if (op.code == OpCode::acc_open) {
      numbers[op.result()] = found.size();
      found.push_back({.open = &op});
    }
    for (const Value* operand : op.operands) {
      if (!operand->type.is_reference() || !numbers.contains(operand)) continue;
      Accumulator& accumulator = found[numbers.at(operand)];
      if (op.code == OpCode::acc_close) {
        accumulator.close = &op;
      } else if (op.code == OpCode::acc_add && op.operands[1]->type.is_scalar()) {
        accumulator.adds.push_back(&op);
      } else {
        accumulator.has_other_uses = true;
      }
    }
  });
  return found;
}

bool has_constant_place(const Op* add) {
  const Dims& dims = add->operands[0]->type.dims;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const Value* index = add->operands[axis + 2];
    if (!index->is_constant() || index->scalar.as_int() < 0 ||
        index->scalar.as_int() >= dims[axis].constant())
      return false;
  }
  return loops_around(*add).empty();
}

/// Whether the terms can be computed in another order of the loops around the add, at no more cost
/// than a scalar for each row (split_rows.h).
bool has_free_order(const Op& add) {
  const std::vector<const Op*> loops = loops_around(add);
  if (std::ranges::any_of(loops.back()->regions[0]->ops, [](const Op* op) { return is_loop(*op); }))
    return false;
  return std::all_of(loops.begin(), loops.end() - 1, [&](const Op* loop) {
    return std::ranges::all_of(loop->regions[0]->ops, [&](const Op* op) {
      return std::ranges::count(loops, op) > 0 ||
             (is_pure(*op) && std::ranges::all_of(types_of(op->results), &Type::is_scalar) &&
              (loops.size() == 2 || op->regions.empty()));
    });
  });
}

/// One for each add, or none if the accumulator is better as it is.
std::vector<InversePositions> plan_gather(const Accumulator& accumulator) {
  if (accumulator.adds.size() > most_shifted_adds) return {};
  PiecewiseForms forms;
  std::vector<InversePositions> inverses;
  const double size = estimate_size(accumulator.type());
  double iterations = 0;
  std::size_t terms = 0;
  // Adds that one loop makes to every element of zeros are simply that loop's output.
  bool is_output = is_zeros(accumulator.open->operands[0]);
  bool gains = false;
  for (const Op* add : accumulator.adds) {
    const std::optional<InversePositions> inverse = InversePositions::of(*add, forms);
    if (!inverse || inverse->iterations() > 4 * size ||
        (inverse->is_permuted() && !has_free_order(*add)))
      return {};
    gains |= inverse->is_shifted() || inverse->is_permuted();
    is_output &= add->block == accumulator.adds[0]->block && inverse->iterations() == size;
    iterations += inverse->iterations();
    terms += inverse->most_terms();
    inverses.push_back(*inverse);
  }
  // The gather visits every element, so the adds must reach a fair share of them.
  return (gains || is_output) && terms <= most_shifted_terms && 4 * iterations >= size
             ? inverses
             : std::vector<InversePositions>();
}

class Dissolver {
 public:
  explicit Dissolver(Function& function) : builder_(function, {}) {}

  bool run() {
    bool changed = false;
    for (const Accumulator& accumulator : find_accumulators(builder_.function())) {
      const auto size = accumulator.type().constant_size();
      if (accumulator.has_other_uses || !size || size == 0) continue;
      const bool is_small =
          *size <= most_scalars && std::ranges::all_of(accumulator.adds, has_constant_place);
      const auto inverses = is_small ? std::vector<InversePositions>() : plan_gather(accumulator);
      if (!is_small && inverses.empty()) continue;
      builder_.locate(accumulator.close->where);
      Value* sums = is_small ? as_scalars(accumulator) : as_gather(accumulator, inverses);
      // The `acc_close` is turned into an `index` with no indices, so that its uses need no
      // rewriting.
      accumulator.close->code = OpCode::index;
      accumulator.close->operands.front() = sums;
      removed_.insert(accumulator.adds.begin(), accumulator.adds.end());
      removed_.insert(accumulator.open);
      changed = true;
    }
    if (changed) sweep(*builder_.function().body());
    return changed;
  }

 private:
  void sweep(Block& block) const {
    std::erase_if(block.ops, [&](const Op* op) { return removed_.contains(op); });
    for (const Op* op : block.ops) {
      for (Block* region : op->regions) sweep(*region);
    }
  }

  /// What an add adds, as a value of the accumulator's block: stacked by loops, and zero where a
  /// branch avoids it.
  Value* term_of(const Op& add) {
    Value* term = add.operands[1];
    for (Block* block = add.block; block != add.operands[0]->block; block = block->outer) {
      Value*& passed = passed_out_[{block, term}];
      if (!passed) {
        passed = is_loop(*block->owner)
                     ? add_output(builder_.function(), *block->owner, term, Combine::stack)
                     : pass_out_of_branch(builder_, term, *block);
      }
      term = passed;
    }
    return term;
  }

  /// Null for an array of zeros.
  Value* initial_element(const Accumulator& accumulator, const Values& indices) {
    Value* array = accumulator.open->operands[0];
    return is_zeros(array) ? nullptr : builder_.index(array, indices);
  }

  Value* plus(Value* total, Value* term) { return total ? builder_.add_fused(total, term) : term; }

  Value* as_scalars(const Accumulator& accumulator) {
    std::map<Offsets, Values> terms;
    for (const Op* add : accumulator.adds) {
      Offsets place;
      for (const Value* index : add->operands_from(2)) place.push_back(index->scalar.as_int());
      terms[place].push_back(term_of(*add));
    }
    const Builder::Scope scope(builder_, accumulator.close->block, accumulator.close);
    return list_part(accumulator, terms, {});
  }

  Value* list_part(const Accumulator& accumulator, std::map<Offsets, Values>& terms,
                   Offsets place) {
    const Type& type = accumulator.type();
    Values values;
    if (place.size() == type.rank()) {
      for (const std::int64_t index : place) values.push_back(builder_.integer(index));
      Value* total = initial_element(accumulator, values);
      for (Value* term : terms[place]) total = plus(total, term);
      return total ? total : builder_.constant(type.dtype, 0);
    }
    const std::int64_t size = type.dims[place.size()].constant();
    for (place.push_back(0); place.back() < size; ++place.back())
      values.push_back(list_part(accumulator, terms, place));
    return builder_.emit(OpCode::stack, values);
  }

  Value* as_gather(const Accumulator& accumulator, const std::vector<InversePositions>& inverses) {
    Values terms;
    for (const Op* add : accumulator.adds) terms.push_back(term_of(*add));
    const Builder::Scope scope(builder_, accumulator.close->block, accumulator.close);
    return builder_.tabulate(accumulator.type().dims, [&](const Values& indices) {
      Value* total = initial_element(accumulator, indices);
      for (std::size_t k = 0; k < terms.size(); ++k) {
        for (Value* term : inverses[k].read(builder_, terms[k], indices)) total = plus(total, term);
      }
      return total;
    });
  }

  Builder builder_;
  std::map<std::pair<const Block*, const Value*>, Value*> passed_out_;
  std::unordered_set<const Op*> removed_;
};

}  // namespace

bool dissolve_accumulators(Function& function) { return Dissolver(function).run(); }

}  // namespace adjoin::passes
