#include "loops/buffers/size_queries.h"

#include <map>
#include <unordered_set>

#include "ir/expr.h"
#include "ir/loop.h"
#include "loops/buffers/size_bounds.h"
#include "passes/optimise/simplify.h"
#include "runtime/memory.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Where the need depends on values. docs/export.md promises this much.
constexpr double guess_for_unknown_bytes = 1 << 20;
/// Past these the need counts as unknown, which bounds the stack and the time of this analysis.
constexpr std::size_t deepest_call = 200;
constexpr std::size_t most_distinct_calls = 20000;

void bind_sizes(SizeBounds& bounds, const Function& function, std::size_t count, Function& query) {
  for (std::size_t k = 0; k < count; ++k) {
    Value* size = query.add_argument(query.body(), {DType::i64});
    bounds.bind(function.parameters()[k], {size, size});
  }
}

/// Counts bytes in f64, which does not wrap. Null stands for none.
class Demand {
 public:
  Demand(Builder& builder, const MemoryUse& use, int threads)
      : b_(builder), use_(use), threads_(threads) {}

  /// The most that is live at once while the block runs.
  Value* of(const Block& block, SizeBounds& bounds) {
    const auto frame = use_.frame_bytes.find(&block);
    Value* live = frame == use_.frame_bytes.end() ? nullptr : with_header(number(frame->second));
    Value* peak = live;
    std::unordered_map<const Value*, Value*> live_before;
    for (const Op* op : block.ops) {
      if (use_.element_bytes.contains(op)) {
        live_before[op->result()] = live;
        live = combined(OpCode::add, live, of_allocation(*op, bounds));
        peak = combined(OpCode::max, peak, live);
      } else if (op->code == OpCode::release && live_before.contains(op->operands[0])) {
        live = live_before.at(op->operands[0]);
      } else if (Value* inner = within(*op, bounds)) {
        peak = combined(OpCode::max, peak, combined(OpCode::add, live, inner));
      }
    }
    return peak;
  }

  bool is_bounded = true;

 private:
  Value* within(const Op& op, SizeBounds& bounds) {
    if (op.code == OpCode::tape_reserve) return unknown();
    if (op.code == OpCode::call_into) return of_call(op, bounds);
    const bool forks = is_threaded(op) && threads_ > 1;
    const int threads = std::exchange(threads_, forks ? 1 : threads_);
    Value* most = nullptr;
    for (const Block* region : op.regions) most = combined(OpCode::max, most, of(*region, bounds));
    threads_ = threads;
    return forks ? Expr(b_, combined(OpCode::add, most, number(worker_bytes))) * threads : most;
  }

  Value* of_call(const Op& op, SizeBounds& outer) {
    const Function& callee = *op.callee();
    if (callers_.contains(&callee) || callers_.size() > deepest_call ||
        calls_.size() > most_distinct_calls)
      return unknown();
    SizeBounds inner(b_);
    std::vector<Bounds> arguments;
    auto operand = op.operands.end() - std::ssize(callee.parameters());
    for (const Value* parameter : callee.parameters()) {
      const bool may_be_size = !is_float(parameter->dtype());
      inner.bind(parameter, arguments.emplace_back(may_be_size ? outer.of(*operand) : Bounds()));
      ++operand;
    }
    const auto [entry, is_new] = calls_.try_emplace({&callee, threads_, arguments});
    if (is_new) {
      callers_.insert(&callee);
      entry->second = of(*callee.body(), inner);
      callers_.erase(&callee);
    }
    return entry->second;
  }

  Value* of_allocation(const Op& op, SizeBounds& bounds) {
    Expr bytes = number(use_.element_bytes.at(&op));
    for (const Dim& dim : op.result()->type.dims) {
      Value* size = bounds.of(dim).high;
      if (!size) return unknown();
      bytes = bytes * Expr(b_, size).apply(OpCode::max, 0).cast(DType::f64);
    }
    return with_header(bytes);
  }

  static Value* with_header(Expr bytes) {
    return ((bytes / workspace_unit).apply(OpCode::ceil) + 1) * workspace_unit;
  }

  Value* unknown() {
    is_bounded = false;
    return nullptr;
  }

  Expr number(std::int64_t bytes) const {
    return {b_, b_.constant(DType::f64, static_cast<double>(bytes))};
  }

  Value* combined(OpCode code, Value* a, Value* b) const {
    if (a && b) return b_.emit(code, {a, b});
    return a ? a : b;
  }

  Builder& b_;
  const MemoryUse& use_;
  int threads_;
  std::unordered_set<const Function*> callers_;
  std::map<std::tuple<const Function*, int, std::vector<Bounds>>, Value*> calls_;
};

}  // namespace

WorkspaceQuery workspace_query(const Function& function, std::size_t size_count,
                               const MemoryUse& use, int threads) {
  Function query("workspace");
  Builder b(query, {});
  SizeBounds bounds(b);
  bind_sizes(bounds, function, size_count, query);
  Demand demand(b, use, threads);
  Value* peak = demand.of(*function.body(), bounds);
  // One more unit leaves room to align the start of the workspace.
  Expr total = peak ? Expr(b, peak) + workspace_unit : Expr(b, b.constant(DType::f64, 0));
  if (!demand.is_bounded) total = total + guess_for_unknown_bytes;
  query.body()->yields.push_back(
      total.apply(OpCode::min, runtime::max_allocation_bytes).cast(DType::i64));
  return {passes::simplify(query), demand.is_bounded};
}

Function shape_query(const Function& function, std::size_t size_count) {
  Function query("shapes");
  Builder b(query, {});
  SizeBounds bounds(b);
  bind_sizes(bounds, function, size_count, query);
  for (std::size_t k = 0; k < function.results().size(); ++k) {
    const Value* result = function.results()[k];
    for (const Dim& dim : result->type.dims) {
      Value* size = bounds.of(dim).exact();
      if (!size) {
        fail(ErrorKind::shape, dim.value()->op ? dim.value()->op->where : Location(),
             "the shape of result {} depends on values, so no caller could provide its buffer; pad "
             "it to a fixed size, or take the size from a dynamic axis",
             k);
      }
      query.body()->yields.push_back(size->op ? b.emit(OpCode::max, {size, b.integer(0)}) : size);
    }
  }
  return passes::simplify(query);
}

}  // namespace adjoin::loops
