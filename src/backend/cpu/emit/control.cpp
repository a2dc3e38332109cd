// Loops and branches: plain, under a mask, and the loop that starts the lanes.
#include <bit>

#include "backend/cpu/emit/elementwise.h"
#include "backend/cpu/emit/emitter.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/loop.h"
#include "loops/lanes/loop_costs.h"

namespace adjoin::cpu {
namespace {

/// A loop of up to so many whole steps gets a tail of its exact width. In a longer one the tail
/// matters less than the code that it takes.
constexpr std::int64_t longest_with_exact_tail = 16;
/// A short loop with a longer body is emitted only once, under a mask.
constexpr std::size_t longest_body_with_a_tail = 200;
/// About a tenth of a millisecond, beside which a poll costs nothing.
constexpr double work_between_polls = 1 << 18;
/// A loop that is known to do less than this ends within a few tenths of a second.
constexpr double longest_unpolled_work = 1e9;
constexpr std::size_t most_ops_of_a_copied_branch = 32;

/// Whether a short branch compares the index with a bound, as those of a concatenation do. Nearly
/// all vectors then take one side, and are much faster without a mask. `split-ranges` removes such
/// a branch where the loop's length is a constant.
bool changes_sides_once(const ir::Op& branch, const loops::LaneAnalysis& lanes) {
  const ir::Op* test = branch.operands[0]->op;
  if (!test || (test->code != ir::OpCode::lt && test->code != ir::OpCode::le)) return false;
  const ir::Op* loop = branch.block->owner;
  while (loop->code == ir::OpCode::branch) loop = loop->block->owner;
  return ir::lanes_of(*loop) > 0 && !ir::Loop(*loop).constant_count() &&
         lanes.stride(test->operands[0]) && lanes.stride(test->operands[1]) &&
         ir::count_ops(*branch.regions[0]) + ir::count_ops(*branch.regions[1]) <=
             most_ops_of_a_copied_branch;
}

}  // namespace

bool may_run_long(const ir::Op& op) {
  const ir::Loop loop(op);
  bool has_unknown_length = !loop.is_tabulate() && !loop.constant_count();
  bool is_nest = false;
  bool touches_memory = false;
  ir::walk(*loop.body(), [&](const ir::Op& inner) {
    touches_memory |= inner.code == ir::OpCode::index || inner.code == ir::OpCode::store;
    is_nest |= ir::is_loop(inner) || ir::is_call(inner);
    has_unknown_length |=
        ir::is_call(inner) || (ir::is_loop(inner) && !ir::Loop(inner).constant_count());
  });
  if ((is_nest || !touches_memory) && !loop.constant_count()) return true;
  const double work = ir::estimate_work(op);
  return work > longest_unpolled_work ||
         (has_unknown_length && (!loop.constant_count() || work > work_between_polls));
}

Emitter::Values Emitter::build_loop(const Values& initial, const Condition& condition,
                                    const Step& step) {
  llvm::BasicBlock* before = b_.GetInsertBlock();
  auto* header = llvm::BasicBlock::Create(b_.getContext(), "loop", function_);
  auto* body = llvm::BasicBlock::Create(b_.getContext(), "body", function_);
  auto* after = llvm::BasicBlock::Create(b_.getContext(), "done");
  b_.CreateBr(header);
  b_.SetInsertPoint(header);
  Values state;
  for (llvm::Value* value : initial) {
    llvm::PHINode* phi = b_.CreatePHI(value->getType(), 2);
    phi->addIncoming(value, before);
    state.push_back(phi);
  }
  b_.CreateCondBr(condition(state), body, after);
  b_.SetInsertPoint(body);
  const Values next = step(state);
  for (std::size_t k = 0; k < state.size(); ++k) {
    llvm::cast<llvm::PHINode>(state[k])->addIncoming(next[k], b_.GetInsertBlock());
  }
  b_.CreateBr(header);
  after->insertInto(function_);
  b_.SetInsertPoint(after);
  return state;
}

Emitter::Values Emitter::build_interruptible_loop(const ir::Op& op, const Values& initial,
                                                  const Condition& condition, const Step& step) {
  if (!may_run_long(op)) return build_loop(initial, condition, step);
  const auto steps =
      static_cast<std::int64_t>(1 + (work_between_polls / (1 + ir::estimate_work(*op.regions[0]))));
  return build_loop(initial, condition, [&](const Values& before) {
    llvm::Value* pause = b_.CreateNSWAdd(before[0], b_.getInt64(steps));
    const auto goes_on = [&](const Values& state) {
      return b_.CreateAnd(condition(state), b_.CreateICmpSLT(state[0], pause));
    };
    const Values after = build_loop(before, goes_on, step);
    const auto poll = [&] {
      emit_poll(op);
      return Values{};
    };
    build_if(b_.CreateICmpSGE(after[0], pause), poll, [] { return Values{}; }, true);
    return after;
  });
}

Emitter::Values Emitter::build_if(llvm::Value* condition, const std::function<Values()>& if_true,
                                  const std::function<Values()>& if_false, bool is_rare) {
  auto* first = llvm::BasicBlock::Create(b_.getContext(), "then", function_);
  auto* second = llvm::BasicBlock::Create(b_.getContext(), "else", function_);
  auto* after = llvm::BasicBlock::Create(b_.getContext(), "merged");
  b_.CreateCondBr(condition, first, second, is_rare ? rarely_true(b_) : nullptr);
  const auto fill = [&](llvm::BasicBlock*& block, const std::function<Values()>& side) {
    b_.SetInsertPoint(block);
    Values values = side();
    block = b_.GetInsertBlock();
    b_.CreateBr(after);
    return values;
  };
  Values results = fill(first, if_true);
  const Values others = fill(second, if_false);
  after->insertInto(function_);
  b_.SetInsertPoint(after);
  for (std::size_t k = 0; k < results.size(); ++k) {
    llvm::PHINode* phi = b_.CreatePHI(results[k]->getType(), 2);
    phi->addIncoming(results[k], first);
    phi->addIncoming(others[k], second);
    results[k] = phi;
  }
  return results;
}

/// The LLVM loop's state is the index, the IR's state, and each output's running total.
void Emitter::emit_loop(const ir::Op& op) {
  const ir::Loop loop(op);
  Values initial = {b_.getInt64(0)};
  for (std::size_t k = 0; k < loop.state_count(); ++k) {
    initial.push_back(get_as(loop.initial(k), varies(loop.final(k))));
  }
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    const Lanes start{constant(b_, ir::identity(loop.combine(k), loop.output(k)->dtype()))};
    initial.push_back(varies(loop.combined(k)) ? spread(b_, start, width_) : start.value);
  }
  const bool diverges = analysis_ && analysis_->diverges(op);
  llvm::Value* running = nullptr;
  const auto condition = [&](const Values& state) {
    if (loop.is_counted()) {
      running = b_.CreateICmpSLT(diverges ? spread(b_, {state[0]}, width_) : state[0],
                                 get_as(loop.count(), diverges));
    } else {
      running = state[1];
    }
    if (diverges) running = masked(running);
    return any_lane(b_, running);
  };
  // The addresses in the body of a loop over nothing need not make sense.
  const Values last =
      loop.constant_count() == 0
          ? initial
          : build_interruptible_loop(op, initial, condition, [&](const Values& state) {
              if (!diverges) return emit_iteration(loop, state);
              llvm::Value* outer = std::exchange(mask_, running);
              Values next = emit_iteration(loop, state);
              for (std::size_t k = 1; k < next.size(); ++k)
                next[k] = b_.CreateSelect(mask_, next[k], state[k]);
              mask_ = outer;
              return next;
            });
  for (std::size_t k = 0; k < op.results.size(); ++k) scalars_[op.results[k]] = {last[k + 1]};
}

Emitter::Values Emitter::emit_iteration(const ir::Loop& loop, const Values& state) {
  const ir::Block& body = *loop.body();
  for (std::size_t k = 0; k < body.arguments.size(); ++k) scalars_[body.arguments[k]] = {state[k]};
  emit_block(body);
  Values next = {b_.CreateNSWAdd(state[0], b_.getInt64(1))};
  for (std::size_t k = 0; k < body.yields.size(); ++k) {
    llvm::Value* before = state[k + 1];
    llvm::Value* value = get_as(body.yields[k], before->getType()->isVectorTy());
    if (k >= loop.state_count()) {
      value = emit_combine(b_, loop.combine(k - loop.state_count()), body.yields[k]->dtype(),
                           before, value);
    }
    next.push_back(value);
  }
  return next;
}

Emitter::Values Emitter::emit_side(const ir::Op& op, std::size_t side) {
  const ir::Block& block = *op.regions[side];
  emit_block(block);
  Values yields;
  for (std::size_t k = 0; k < op.results.size(); ++k) {
    yields.push_back(get_as(block.yields[k], varies(op.results[k])));
  }
  return yields;
}

Emitter::Values Emitter::emit_both_sides(const ir::Op& op, llvm::Value* condition) {
  const auto skipped = [&] {
    Values zeros;
    for (const ir::Value* result : op.results) {
      zeros.push_back(
          llvm::Constant::getNullValue(shaped_like(condition, register_type(b_, result->dtype()))));
    }
    return zeros;
  };
  const auto under_mask = [&](std::size_t side, llvm::Value* taken) {
    if (op.regions[side]->ops.empty()) return emit_side(op, side);
    llvm::Value* outer = std::exchange(mask_, masked(taken));
    Values values = build_if(any_lane(b_, mask_), [&] { return emit_side(op, side); }, skipped);
    mask_ = outer;
    return values;
  };
  Values results = under_mask(0, condition);
  const Values others = under_mask(1, b_.CreateNot(condition));
  for (std::size_t k = 0; k < results.size(); ++k)
    results[k] = b_.CreateSelect(condition, results[k], others[k]);
  return results;
}

void Emitter::emit_branch(const ir::Op& op) {
  llvm::Value* condition = get(op.operands[0]).value;
  Values results;
  if (analysis_ && ir::is_lane_by_lane(op)) {
    emit_lane_by_lane(*op.regions[0], masked(get_as(op.operands[0], true)));
  } else if (!varies(op.operands[0])) {
    const auto first = [&] { return emit_side(op, 0); };
    const auto second = [&] { return emit_side(op, 1); };
    results = ir::usual_regions(op).size() == 1
                  ? build_if(b_.CreateNot(condition), second, first, true)
                  : build_if(condition, first, second);
  } else if (!mask_ && changes_sides_once(op, *analysis_)) {
    const auto unless_all = [&] {
      return build_if(
          any_lane(b_, condition), [&] { return emit_both_sides(op, condition); },
          [&] { return emit_side(op, 1); }, true);
    };
    results = build_if(b_.CreateAndReduce(condition), [&] { return emit_side(op, 0); }, unless_all);
  } else {
    results = emit_both_sides(op, condition);
  }
  for (std::size_t k = 0; k < results.size(); ++k) scalars_[op.results[k]] = {results[k]};
}

void Emitter::emit_in_lanes(const ir::Op& op) {
  const ir::Loop loop(op);
  const loops::LaneAnalysis analysis(op);
  invariant(!analysis_ && analysis.is_possible() && loop.is_tabulate(),
            "this loop cannot run in lanes");
  llvm::Value* count = longest(loop.count());
  analysis_ = &analysis;
  note_runs(op);
  const std::int64_t lanes = ir::lanes_of(op);
  llvm::Value* whole = b_.CreateSub(count, b_.CreateURem(count, b_.getInt64(lanes)));
  Values totals;
  const bool is_short = ir::Ranges().of(loop.count()).high <= 2 * lanes;
  if (whole != count && is_short && ir::count_ops(*loop.body()) > longest_body_with_a_tail) {
    totals = emit_lane_range(op, b_.getInt64(0), count, lanes, true);
  } else {
    totals = emit_lane_range(op, b_.getInt64(0), whole, lanes, false);
    const Values tail = whole == count ? Values() : emit_tail(op, whole, count);
    for (std::size_t k = 0; k < tail.size(); ++k) {
      totals[k] = emit_combine(b_, loop.combine(k), loop.output(k)->dtype(), totals[k], tail[k]);
    }
  }
  analysis_ = nullptr;
  for (std::size_t k = 0; k < totals.size(); ++k) scalars_[loop.combined(k)] = {totals[k]};
}

/// One narrower step if the loop is known to be short, and otherwise masked steps of one vector.
Emitter::Values Emitter::emit_tail(const ir::Op& op, llvm::Value* first, llvm::Value* end) {
  const unsigned native = loops::native_lanes(op, unit_.machine);
  const std::int64_t count = ir::Loop(op).constant_count().value_or(0);
  const auto rest = static_cast<unsigned>(count % ir::lanes_of(op));
  if (rest == 0 || (rest > native && count >= longest_with_exact_tail * ir::lanes_of(op)))
    return emit_lane_range(op, first, end, native, true);
  const unsigned width =
      rest <= native || loops::can_have_any_width(op) ? rest : std::bit_ceil(rest);
  return emit_lane_range(op, first, end, width, width != rest);
}

Emitter::Values Emitter::emit_lane_range(const ir::Op& op, llvm::Value* first, llvm::Value* end,
                                         unsigned width, bool is_masked) {
  const ir::Loop loop(op);
  width_ = width;
  Values initial = {first};
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    initial.push_back(
        spread(b_, {constant(b_, ir::identity(loop.combine(k), loop.output(k)->dtype()))}, width));
  }
  const auto combiner = [&](std::size_t k) {
    return [&, k](llvm::Value* x, llvm::Value* y) {
      return emit_combine(b_, loop.combine(k), loop.output(k)->dtype(), x, y);
    };
  };
  const auto step = [&](const Values& state) {
    const Lanes index{state[0], 1};
    scalars_[loop.index()] = index;
    if (is_masked)
      mask_ = b_.CreateICmpSLT(spread(b_, index, width), b_.CreateVectorSplat(width, end));
    emit_block(*loop.body());
    Values next = {b_.CreateNSWAdd(state[0], b_.getInt64(width))};
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      llvm::Value* total = combiner(k)(state[k + 1], get_as(loop.output(k), true));
      next.push_back(mask_ ? b_.CreateSelect(mask_, total, state[k + 1]) : total);
    }
    mask_ = nullptr;
    return next;
  };
  const auto remains = [&](const Values& state) { return b_.CreateICmpSLT(state[0], end); };
  const auto* length =
      loop.constant_count() ? llvm::cast<llvm::ConstantInt>(b_.CreateSub(end, first)) : nullptr;
  Values last;
  if (length && length->isZero()) {
    last = initial;
  } else if (length && length->getZExtValue() <= width) {
    last = step(initial);
  } else {
    last = is_masked ? build_loop(initial, remains, step)
                     : build_interruptible_loop(op, initial, remains, step);
  }
  Values totals;
  for (std::size_t k = 0; k < loop.output_count(); ++k)
    totals.push_back(reduce_lanes(b_, last[k + 1], combiner(k)));
  return totals;
}

}  // namespace adjoin::cpu
