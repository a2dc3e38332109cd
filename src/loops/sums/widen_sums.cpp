#include "loops/sums/widen_sums.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/sums/busiest_row.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A copy up to this size is cheaper than a second form of the loop.
constexpr std::int64_t largest_idle_copy = 4096;
/// A copy may be at most so many times larger than the number of terms. Otherwise a few updates in
/// place would cost as much as the whole array.
constexpr double most_elements_for_each_term = 256;
/// A greater bound says nothing of the length.
constexpr std::int64_t longest_bounded_loop = std::int64_t{1} << 20;
/// Bounds the search through the ops that compute an index.
constexpr int deepest_index = 16;

/// Whether an index is computed from the loop's own by arithmetic alone. It then hits each element
/// about equally often, which an index that is read from memory need not.
bool moves_with(const Value* index, const Op& loop, int depth = 0) {
  if (index == Loop(loop).index()) return true;
  if (!index->op || !loop.regions[0]->contains(index->block) || depth == deepest_index ||
      !info(*index->op).evaluate_scalar || !is_integer(index->dtype()))
    return false;
  return std::ranges::any_of(index->op->operands,
                             [&](const Value* x) { return moves_with(x, loop, depth + 1); });
}

/// A number that has factors which are known only at run time.
struct Count {
  double known = 1;
  Values factors;
  /// Some factor is not known until the loop runs.
  bool is_open = false;

  void include(const Op& inner, const Op& outermost) {
    Value* count = Loop(inner).is_counted() ? Loop(inner).count() : nullptr;
    const std::int64_t most = count ? Ranges().of(count).high : longest_bounded_loop;
    if (count && (count->is_constant() || most < longest_bounded_loop)) {
      known *= static_cast<double>(most);
    } else if (!count || outermost.regions[0]->contains(count->block)) {
      is_open = true;
    } else {
      factors.push_back(count);
    }
  }

  bool is_constant() const { return factors.empty() && !is_open; }
};

/// What a loop adds to one buffer from outside it.
struct Target {
  Value* buffer;
  /// For each add, how often it may meet one element.
  std::vector<Count> terms;
  std::vector<const Op*> adds;

  bool may_be_long() const {
    double total = 0;
    for (const Count& count : terms) total += count.is_constant() ? count.known : HUGE_VAL;
    return total > most_f32_terms;
  }
};

Count terms_of(const Op& add, const Op& loop, Values indices, const Value* buffer) {
  Count at_one_place;
  Count in_all;
  for (const Block* block = add.block; block != loop.block; block = block->outer) {
    const Op& owner = *block->owner;
    if (!is_loop(owner)) continue;
    in_all.include(owner, loop);
    if (std::ranges::none_of(indices, [&](const Value* i) { return moves_with(i, owner); }))
      at_one_place.include(owner, loop);
  }
  const auto size = buffer->type.constant_size();
  if (size && in_all.is_constant())
    at_one_place.known = std::max(at_one_place.known, in_all.known / std::max(1.0, double(*size)));
  return at_one_place;
}

/// The buffers that the loop does nothing with but add to them.
std::vector<Target> find_targets(const Op& loop) {
  const Block& body = *loop.regions[0];
  std::vector<Target> targets;
  ValueSet otherwise_used;
  walk(body, [&](const Op& op) {
    for (const Value* operand : op.operands) {
      if (operand->type.kind == Kind::buffer && op.code != OpCode::acc_add && !is_view(op))
        otherwise_used.insert(root_of(operand));
    }
    if (op.code != OpCode::acc_add || op.operands[0]->dtype() != DType::f32) return;
    Value* buffer = op.operands[0];
    Values indices = op.operands_from(2);
    for (; body.contains(buffer->block); buffer = buffer->op->operands[0]) {
      if (!buffer->op || !is_view(*buffer->op)) return;
      indices = concat(std::move(indices), buffer->op->operands_from(1));
    }
    auto target = std::ranges::find(targets, buffer, &Target::buffer);
    if (target == targets.end()) target = targets.insert(target, {buffer});
    target->adds.push_back(&op);
    target->terms.push_back(terms_of(op, loop, indices, buffer));
  });
  std::erase_if(targets, [&](const Target& target) {
    return otherwise_used.contains(root_of(target.buffer)) || !target.may_be_long();
  });
  return targets;
}

class SumWidener : public Cloner {
 public:
  SumWidener(Builder& builder, const Machine& machine) : Cloner(builder), machine_(machine) {}

 protected:
  Values rewrite(const Op& op) override {
    if (is_loop(op)) return rewrite_loop(op);
    const bool is_widened = !op.operands.empty() && op.operands[0]->type.kind == Kind::buffer &&
                            (*this)(op.operands[0])->dtype() != op.operands[0]->dtype();
    if (!is_widened) return copy(op);
    Values operands = (*this)(op.operands);
    Types types = result_types(op);
    if (op.code == OpCode::acc_add) operands[1] = builder().cast(operands[1], DType::f64);
    for (Type& type : types) type.dtype = DType::f64;
    return builder().create(op.code, operands, op.attributes, types);
  }

 private:
  Values rewrite_loop(const Op& op) {
    Values sure;
    Values if_long;
    Expr is_long(builder(), builder().constant(Scalar::from_bool(false)));
    for (const Target& target : find_targets(op)) {
      const Value* root = root_of(target.buffer);
      // Other threads or lanes may be adding to the rest of it.
      if (settled_.contains(root) || (private_ && !private_->contains(root->block))) continue;
      const auto size = target.buffer->type.constant_size();
      if (size && *size <= largest_idle_copy) {
        sure.push_back(target.buffer);
      } else if (const Expr pays = is_worth_copying(target, op); pays.value()->is_constant()) {
        if (pays.value()->scalar.as_int() != 0) sure.push_back(target.buffer);
      } else if (!has_lanes_) {
        if_long.push_back(target.buffer);
        is_long = is_long | pays;
      }
    }
    if (if_long.empty()) return with_copies(op, sure, {});
    return builder().branch(
        is_long, [&] { return with_copies(op, concat(sure, if_long), {}); },
        [&] { return with_copies(op, sure, if_long); });
  }

  Expr is_worth_copying(const Target& target, const Op& loop) {
    Builder& b = builder();
    const auto as_float = [&](Value* count) { return Expr(b, (*this)(count)).cast(DType::f64); };
    Expr terms(b, b.constant(DType::f64, 0));
    for (const Count& count : target.terms) {
      Expr product = terms.like(count.known * (count.is_open ? longest_bounded_loop : 1));
      for (Value* factor : count.factors) product = product * as_float(factor);
      terms = terms + product;
    }
    const Expr limit = terms.like(most_f32_terms);
    Value* busiest = has_lanes_ ? nullptr : count_busiest_row(b, *this, loop, target.adds);
    const Expr is_long = limit < (busiest ? b.cast(busiest, DType::f64) : terms.value());
    // A buffer that was allocated and filled in this block has already cost as much as its copy
    // will.
    if (target.buffer->op && target.buffer->block == loop.block) return is_long;
    Expr size = terms.like(1);
    for (const Dim dim : target.buffer->type.dims) size = size * as_float(b.size(dim));
    return is_long & (size <= terms * most_elements_for_each_term);
  }

  /// Emits the loop with f64 copies of `buffers`. Its inner loops widen neither those nor
  /// `short_sums`.
  Values with_copies(const Op& op, const Values& buffers, const Values& short_sums) {
    Builder& b = builder();
    const Values targets = (*this)(buffers);
    const int lanes = has_lanes_ ? 0 : machine_.vector_bytes / 4;
    Values copies;
    for (const Value* target : targets) {
      Value* copy =
          copies.emplace_back(b.emit(OpCode::alloc, {}, {}, {target->type.with(DType::f64)}));
      Value* flat = flattened(b, copy);
      const auto clear = [&](const Values& at) {
        b.write(OpCode::store, flat, b.constant(DType::f64, 0), at);
      };
      for_each_independent(b, flat->type.dims, clear, lanes);
    }
    bind(buffers, copies);
    Values results = copy_loop(op, concat(buffers, short_sums));
    bind(buffers, targets);
    for (std::size_t k = copies.size(); k-- > 0;) {
      Value* to = flattened(b, targets[k]);
      Value* from = flattened(b, copies[k]);
      const auto add = [&](const Values& at) {
        b.write(OpCode::acc_add, to, b.cast(b.index(from, at), DType::f32), at);
      };
      for_each_independent(b, to->type.dims, add, lanes);
      b.create(OpCode::release, {copies[k]});
    }
    return results;
  }

  Values copy_loop(const Op& op, const Values& settled) {
    const std::tuple outside(settled_, private_, has_lanes_);
    for (const Value* buffer : settled) settled_.insert(root_of(buffer));
    has_lanes_ |= lanes_of(op) > 0;
    if (lanes_of(op) > 0 || is_threaded(op)) private_ = op.regions[0];
    Values results = copy(op);
    std::tie(settled_, private_, has_lanes_) = outside;
    return results;
  }

  const Machine& machine_;
  ValueSet settled_;
  /// The body of the nearest loop that runs in lanes or on threads.
  const Block* private_ = nullptr;
  bool has_lanes_ = false;
};

}  // namespace

bool has_f32_accumulators(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) {
    found |= op.code == OpCode::acc_add && op.operands[0]->dtype() == DType::f32 && op.block->owner;
  });
  return found;
}

Function widen_sums(const Function& function, const Machine& machine) {
  return rewrite_with<SumWidener>(function, machine);
}

}  // namespace adjoin::loops
