#include "passes/batch/fuse_strips.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "passes/batch/products.h"
#include "passes/optimise/dead_code.h"
#include "support/machine.h"

namespace adjoin::passes {
namespace {

using namespace ir;

constexpr auto cache_bytes = static_cast<double>(any_machine.caches.l2_bytes);
/// Each strip reads all of a product's right factor.
constexpr std::int64_t fewest_rows_in_a_strip = 16;
constexpr std::int64_t fewest_strips = 4;
/// With more multiply-adds for each element that goes through memory, the time is the product's.
constexpr std::int64_t longest_short_side = 256;
/// Keeps the pass linear in the length of a block.
constexpr std::size_t farthest_member = 64;

/// The number of rows of an op that makes each row from the same row of its operands.
std::optional<std::int64_t> rows_of(const Op& op) {
  if (op.code == OpCode::for_loop)
    return Loop(op).is_tabulate() && is_pure(op) ? Loop(op).constant_count() : std::nullopt;
  if (op.code != OpCode::dot || op.as<DotAttributes>().transposed[0] ||
      is_reproducible(op.attributes) || !op.result()->type.constant_size() ||
      !op.operands[1]->type.constant_size())
    return std::nullopt;
  const Type& factor = op.operands[1]->type;
  const bool suits =
      estimate_bytes(factor) <= cache_bytes / 2 &&
      std::min(factor.dims[0].constant(), factor.dims[1].constant()) <= longest_short_side;
  return suits ? std::optional(op.result()->type.dims[0].constant()) : std::nullopt;
}

/// Ops of one block that run strip by strip.
struct Chain {
  std::int64_t rows = 0;
  std::vector<const Op*> members;
  /// The ops among the members that need their results, and so must follow them all.
  std::vector<const Op*> waiting;
  ValueSet results;

  bool reads_own_rows(const Op& op) const {
    const auto is_result = [&](const Value* x) { return results.contains(x); };
    if (op.code == OpCode::dot) return !is_result(op.operands[1]);
    bool fits = std::ranges::none_of(op.regions[0]->yields, is_result);
    walk(*op.regions[0], [&](const Op& inner) {
      const bool is_own = inner.code == OpCode::index && inner.operands.size() > 1 &&
                          inner.operands[1] == Loop(op).index();
      fits &= std::ranges::none_of(inner.operands_from(is_own ? 1 : 0), is_result);
      for (const Block* region : inner.regions)
        fits &= std::ranges::none_of(region->yields, is_result);
    });
    return fits;
  }

  /// 0 if strips would not pay, or if no length divides the rows.
  std::int64_t strip_length() const {
    double passed_bytes = 0;
    double factor_bytes = 0;
    for (const Op* op : members) {
      if (op->code == OpCode::dot) factor_bytes += estimate_bytes(op->operands[1]->type);
      for (const Value* x : free_values(*op))
        passed_bytes = std::max(passed_bytes, results.contains(x) ? estimate_bytes(x->type) : 0);
    }
    if (factor_bytes == 0 || factor_bytes > cache_bytes || passed_bytes < cache_bytes) return 0;
    const auto fitting =
        static_cast<std::int64_t>(cache_bytes / 8 / passed_bytes * static_cast<double>(rows));
    std::int64_t length =
        std::min(std::max(fitting, 2 * fewest_rows_in_a_strip), rows / fewest_strips);
    while (length >= fewest_rows_in_a_strip && rows % length != 0) --length;
    return length >= fewest_rows_in_a_strip ? length : 0;
  }
};

/// The longest chain that starts with the first op.
Chain chain_from(std::span<Op* const> ops, std::int64_t rows) {
  Chain chain{.rows = rows};
  ValueSet late;
  ValueSet inputs;
  std::vector<const Op*> waiting;
  for (std::size_t k = 0, last = 0; k < ops.size() && k < last + farthest_member; ++k) {
    const Op& op = *ops[k];
    const Values uses = free_values(op);
    const auto any_in = [](const Values& values, const ValueSet& set) {
      return std::ranges::any_of(values, [&](const Value* x) { return set.contains(x); });
    };
    const auto has_constant_size = [](const Value* x) {
      return x->type.constant_size() && x->dtype() != DType::i64;
    };
    const bool follows = k == 0 || any_in(uses, chain.results);
    if (follows && rows_of(op) == rows && !any_in(uses, late) && chain.reads_own_rows(op) &&
        std::ranges::all_of(op.results, has_constant_size)) {
      chain.members.push_back(&op);
      chain.waiting = waiting;
      chain.results.insert(op.results.begin(), op.results.end());
      inputs.insert(uses.begin(), uses.end());
      last = k;
    } else if (k == 0 || (traits_of(op) & stateful) != 0) {
      break;
    } else if (follows || any_in(uses, late) || any_in(overwritten_arrays(op), inputs)) {
      waiting.push_back(&op);
      late.insert(op.results.begin(), op.results.end());
      std::ranges::copy_if(uses, std::inserter(late, late.end()),
                           [](const Value* x) { return x->type.is_reference(); });
    }
  }
  return chain;
}

void find_chains(const Block& block, std::deque<Chain>& chains) {
  for (std::size_t k = 0; k < block.ops.size(); ++k) {
    const Op& op = *block.ops[k];
    const std::optional<std::int64_t> rows = rows_of(op);
    Chain chain = rows >= fewest_strips * fewest_rows_in_a_strip
                      ? chain_from(std::span(block.ops).subspan(k), rows.value_or(0))
                      : Chain();
    if (chain.members.size() > 1 && chain.strip_length() > 0) {
      while (block.ops[k] != chain.members.back()) ++k;
      chains.push_back(std::move(chain));
    } else {
      for (const Block* region : op.regions) find_chains(*region, chains);
    }
  }
}

class StripFuser : public Cloner {
 public:
  StripFuser(Builder& builder, const std::deque<Chain>& chains) : Cloner(builder) {
    for (const Chain& chain : chains) {
      for (const Op* op : chain.members) chain_of_[op] = &chain;
      for (const Op* op : chain.waiting) chain_of_[op] = &chain;
    }
  }

 protected:
  Values rewrite(const Op& op) override {
    if (open_ && op.code == OpCode::index && open_->results.contains(op.operands[0]))
      return {
          builder().index((*this)(op.operands[0]), concat({row_}, (*this)(op.operands_from(2))))};
    const auto found = chain_of_.find(&op);
    if (found == chain_of_.end()) return copy(op);
    const Chain& chain = *found->second;
    // Nothing uses these until the last member has bound them again.
    if (&op != chain.members.back()) return op.results;
    emit(chain);
    for (const Op* waiting : chain.waiting) bind(waiting->results, copy(*waiting));
    return (*this)(op.results);
  }

 private:
  /// It stacks all results. Those that nothing else needs are dead code.
  void emit(const Chain& chain) {
    Builder& b = builder();
    const std::int64_t length = chain.strip_length();
    Values results;
    std::vector<Combine> outputs;
    for (const Op* op : chain.members) {
      results = concat(results, op->results);
      for (std::size_t k = 0; k < op->results.size(); ++k)
        outputs.push_back(is_loop(*op) ? Loop(*op).combine(k) : Combine::stack);
    }
    open_ = &chain;
    const Values strips = b.for_loop(b.integer(chain.rows / length), {}, outputs,
                                     [&](Value* strip, const Values& /*state*/) {
                                       for (const Op* op : chain.members)
                                         bind(op->results, emit_strip(*op, Expr(b, strip), length));
                                       return (*this)(results);
                                     });
    open_ = nullptr;
    for (std::size_t k = 0; k < results.size(); ++k) {
      const bool is_stacked = outputs[k] == Combine::stack;
      bind(results[k],
           is_stacked ? b.emit(OpCode::reshape, {strips[k]}, {}, {results[k]->type}) : strips[k]);
    }
  }

  Values emit_strip(const Op& op, Expr strip, std::int64_t length) {
    Builder& b = builder();
    if (is_loop(op)) {
      return b.for_loop(b.integer(length), {}, op.as<LoopAttributes>().outputs,
                        [&](Value* row, const Values& /*state*/) {
                          row_ = row;
                          return splice(*op.regions[0], {strip * length + row});
                        });
    }
    Values factors = (*this)(op.operands);
    if (!open_->results.contains(op.operands[0])) {
      const Type in_strips = factors[0]->type.inner().outer(length).outer(open_->rows / length);
      factors[0] = b.index(b.emit(OpCode::reshape, {factors[0]}, {}, {in_strips}), {strip});
    }
    return b.create(OpCode::dot, factors, op.attributes);
  }

  FlatMap<const Op*, const Chain*> chain_of_;
  /// The chain that is being emitted, and the row within its strip.
  const Chain* open_ = nullptr;
  Value* row_ = nullptr;
};

}  // namespace

bool fuse_strips(Function& function) {
  std::deque<Chain> chains;
  find_chains(*function.body(), chains);
  if (chains.empty()) return false;
  function = rewrite_with<StripFuser>(function, chains);
  remove_dead_code(function);
  return true;
}

}  // namespace adjoin::passes
