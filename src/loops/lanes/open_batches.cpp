#include "loops/lanes/open_batches.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "kernels/routines.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/buffers/inliner.h"
#include "loops/lanes/vectorise.h"
#include "loops/linalg/routine_loops.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// For all the calls of one batch. Beyond this, compiling takes seconds.
constexpr double most_inlined_ops = 20000;
/// The lanes' copies of a larger matrix would not fit the L2 cache.
constexpr std::int64_t largest_opened_matrix = 88 * 88;

bool keeps_lanes_away(const Op& op) {
  return op.code == OpCode::call_into || op.code == OpCode::dot_into ||
         op.code == OpCode::routine_into;
}

bool has_calls(const Block& block) {
  bool found = false;
  walk(block, [&](const Op& op) { found |= keeps_lanes_away(op); });
  return found;
}

bool has_small_matrices(const Op& op) {
  return std::ranges::all_of(op.operands, [](const Value* x) {
    return x->type.constant_size().value_or(largest_opened_matrix + 1) <= largest_opened_matrix;
  });
}

/// Copies one batch with everything in it opened.
class Opener : public BufferInliner {
 public:
  using BufferInliner::BufferInliner;

  bool can_open(const Block& body) {
    const auto stays = [](const Op& op) {
      if (op.code == OpCode::dot_into)
        return is_reproducible(op.attributes) || !has_small_matrices(op);
      return op.code == OpCode::routine_into && !has_small_matrices(op);
    };
    double size = 0;
    bool can = true;
    walk(body, [&](const Op& op) {
      if (op.code == OpCode::call_into) size += inlined_size(*op.callee());
      can = can && size <= most_inlined_ops && !stays(op) &&
            (op.code != OpCode::call_into || !leads_to(*op.callee(), stays));
    });
    return can;
  }

  /// Gives the copy, which it appends.
  Op* open(const Op& batch, const Cloner& outside) {
    const Values captures = free_values(batch);
    bind(captures, outside(captures));
    Block* body = builder().region({{DType::i64}}, [&](const Values& index) {
      body_ = builder().block();
      return splice(*batch.regions[0], index);
    });
    return builder().append(batch.code, (*this)(batch.operands), batch.attributes, {}, {body});
  }

 protected:
  Values rewrite(const Op& op) override {
    if (op.code == OpCode::call_into) return inlined(op);
    if (!keeps_lanes_away(op)) return BufferInliner::rewrite(op);
    const auto is_a_far_row = [&](const Value* x) {
      return body_->contains(x->block) && !body_->contains(root_of(x)->block);
    };
    if (op.code == OpCode::dot_into) {
      on_copies(op, 1, is_a_far_row, [&](const Values& x) { emit_dot(op.as<DotAttributes>(), x); });
      return {};
    }
    const auto& routine = op.as<RoutineAttributes>();
    const std::size_t results =
        kernels::routines()[kernels::routine_number(routine.name).value()].result_count;
    if (has_loops(routine) && !routine.reproducible) {
      on_copies(op, results, is_a_far_row,
                std::bind_front(emit_routine_loops, std::ref(builder()), routine));
      return {};
    }
    Block* call = builder().region({}, [&](const Values& /*arguments*/) {
      const auto is_local = [&](const Value* x) { return body_->contains(root_of(x)->block); };
      on_copies(op, results, is_local,
                [&](const Values& x) { builder().create(op.code, x, routine); });
      return Values{};
    });
    builder().append(
        OpCode::branch, {builder().constant(Scalar::from_bool(true))},
        BranchAttributes{.lane_by_lane = true}, {},
        {call, builder().region({}, [](const Values& /*arguments*/) { return Values{}; })});
    return {};
  }

 private:
  /// Gives `emit` the op's operands, with scratch in place of those that need a copy. The first few
  /// are its results.
  void on_copies(const Op& op, std::size_t results,
                 const std::function<bool(const Value*)>& needs_copy,
                 const std::function<void(const Values&)>& emit) {
    const Values given = (*this)(op.operands);
    Values used = given;
    for (std::size_t k = 0; k < given.size(); ++k) {
      if (!needs_copy(given[k])) continue;
      used[k] = builder().emit(OpCode::alloc, {}, {}, {given[k]->type.with(Kind::buffer)});
      if (k >= results) copy_into(builder(), used[k], given[k]);
    }
    emit(used);
    for (std::size_t k = given.size(); k-- > 0;) {
      if (used[k] == given[k]) continue;
      if (k < results) copy_into(builder(), given[k], used[k]);
      builder().create(OpCode::release, {used[k]});
    }
  }

  void emit_dot(const DotAttributes& dot, const Values& x) {
    Builder& b = builder();
    const auto entry = [&](std::size_t side, Value* row, Value* column) {
      return b.index(x[side + 1],
                     dot.transposed.at(side) ? Values{column, row} : Values{row, column});
    };
    for_each_independent(b, x[0]->type.dims, [&](const Values& at) {
      Value* depth = b.size(x[1]->type.dims[dot.transposed[0] ? 0 : 1]);
      Expr sum(b, sum_independent(b, depth, [&](Value* k) {
                 Value* left = entry(0, at[0], k);
                 return b.product(left, entry(1, k, at[1]), dot.guards);
               }));
      if (x.size() > 3) sum = sum + b.index(x[3], {at[1]});
      b.write(OpCode::store, x[0], sum, at);
    });
  }

  /// Of the copy.
  const Block* body_ = nullptr;
};

/// Emits each batch both ways, and keeps the faster.
class BatchChooser : public Cloner {
 public:
  BatchChooser(Builder& builder, const Machine& machine) : Cloner(builder), machine_(machine) {}

 protected:
  Values rewrite(const Op& op) override {
    if (!is_independent(op) || !has_calls(*op.regions[0]) || Loop(op).constant_count() == 1)
      return copy(op);
    Opener opener(builder());
    if (!opener.can_open(*op.regions[0])) return copy(op);
    const bool was_opened = std::exchange(has_opened_, false);
    Op* closed = builder().append(op.code, (*this)(op.operands), op.attributes, {},
                                  {copy_region(*op.regions[0])});
    // If an inner batch has been opened, this one is left to `vectorise`.
    const bool is_inner_open = std::exchange(has_opened_, has_opened_ || was_opened);
    if (is_inner_open) return closed->results;
    Op* opened = opener.open(op, *this);
    const bool pays = gains_from_lanes(*opened, *closed, machine_);
    std::erase(builder().block()->ops, pays ? closed : opened);
    has_opened_ |= pays;
    return (pays ? opened : closed)->results;
  }

 private:
  const Machine& machine_;
  bool has_opened_ = false;
};

}  // namespace

bool has_calls_in_batches(const Function& function) {
  bool found = false;
  walk(*function.body(),
       [&](const Op& op) { found = found || (is_independent(op) && has_calls(*op.regions[0])); });
  return found;
}

Function open_batches(const Function& function, const Machine& machine) {
  return rewrite_with<BatchChooser>(function, machine);
}

}  // namespace adjoin::loops
