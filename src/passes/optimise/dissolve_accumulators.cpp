#include "passes/optimise/dissolve_accumulators.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/expr.h"
#include "ir/loop.h"

namespace adjoin::passes {
namespace {

using namespace ir;
using Offsets = std::vector<std::int64_t>;

/// Each element becomes a sum of its own, so the code grows with their number.
constexpr std::int64_t most_scalars = 64;
/// Each add of a stencil becomes a term that is computed again at a shifted index.
constexpr std::size_t most_shifted_terms = 12;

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

/// The loops between an add and its accumulator, outermost first.
std::vector<const Op*> loops_around(const Op& add) {
  std::vector<const Op*> loops;
  for (const Block* block = add.block; block != add.operands[0]->block; block = block->outer) {
    if (is_loop(*block->owner)) loops.insert(loops.begin(), block->owner);
  }
  return loops;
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

/// The c of each axis, if the add is to [i + c, ...] in one loop for each axis, and each loop is
/// about as long as its axis.
std::optional<Offsets> shifts_of(const Op& add) {
  const Dims& dims = add.operands[0]->type.dims;
  const std::vector<const Op*> loops = loops_around(add);
  if (loops.size() != dims.size()) return std::nullopt;
  Offsets shifts;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const Loop loop(*loops[axis]);
    const std::int64_t count = loop.constant_count().value_or(0);
    const std::int64_t size = dims[axis].constant();
    const auto shift = offset_from(loop.index(), add.operands[axis + 2]);
    if (!loop.is_tabulate() || !shift || 2 * count < size || count / 2 > size || *shift < -size ||
        *shift > size)
      return std::nullopt;
    shifts.push_back(*shift);
  }
  return shifts;
}

bool is_stencil(const Accumulator& accumulator) {
  bool has_shift = false;
  for (const Op* add : accumulator.adds) {
    const std::optional<Offsets> shifts = shifts_of(*add);
    if (!shifts) return false;
    has_shift |= std::ranges::count(*shifts, 0) < std::ssize(*shifts);
  }
  return has_shift && accumulator.adds.size() <= most_shifted_terms;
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
      if (!is_small && !is_stencil(accumulator)) continue;
      builder_.locate(accumulator.close->where);
      Value* sums = is_small ? as_scalars(accumulator) : as_shifted_reads(accumulator);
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
    const Value* element = array;
    while (element->defined_by(OpCode::for_loop) && Loop(*element->op).is_tabulate() &&
           element->type.is_array())
      element = element->op->regions[0]->yields[element->position()];
    if (!element->is_scalar_constant() || element->scalar.as_double() != 0) {
      return builder_.index(array, indices);
    }
    return nullptr;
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

  Value* as_shifted_reads(const Accumulator& accumulator) {
    std::vector<std::pair<Value*, Offsets>> terms;
    terms.reserve(accumulator.adds.size());
    for (const Op* add : accumulator.adds)
      terms.emplace_back(term_of(*add), shifts_of(*add).value_or(Offsets()));
    const Builder::Scope scope(builder_, accumulator.close->block, accumulator.close);
    return builder_.tabulate(accumulator.type().dims, [&](const Values& indices) {
      Value* total = initial_element(accumulator, indices);
      for (const auto& [array, shifts] : terms)
        total = plus(total, read_or_zero(array, shifts, indices));
      return total;
    });
  }

  Value* read_or_zero(Value* array, const Offsets& shifts, const Values& indices) {
    Values source;
    Expr is_inside(builder_, builder_.constant(Scalar::from_bool(true)));
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const Expr index(builder_, source.emplace_back(Expr(builder_, indices[axis]) - shifts[axis]));
      is_inside =
          is_inside & (index.like(0) <= index) & (index < array->type.dims[axis].constant());
    }
    return builder_.branch(
        is_inside, [&] { return Values{builder_.index(array, source)}; },
        [&] { return Values{builder_.constant(array->dtype(), 0)}; })[0];
  }

  Builder builder_;
  std::map<std::pair<const Block*, const Value*>, Value*> passed_out_;
  std::unordered_set<const Op*> removed_;
};

}  // namespace

bool dissolve_accumulators(Function& function) { return Dissolver(function).run(); }

}  // namespace adjoin::passes
