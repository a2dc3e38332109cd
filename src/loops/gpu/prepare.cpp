#include "loops/gpu/prepare.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/buffers/inliner.h"
#include "loops/gpu/mapping.h"
#include "loops/gpu/solver_calls.h"
#include "loops/linalg/routine_loops.h"
#include "support/machine.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// As on a CPU, a larger callee takes too long to compile at each of its calls.
constexpr double most_inlined_ops = 2000;
/// Or else the host would have to run the loop, one iteration at a time.
constexpr double most_ops_inlined_into_a_loop = 50000;
/// One block does about so many in the time that the host takes to launch an iteration's kernels.
constexpr double products_per_launch = 80000;
/// With fewer dots side by side, a call of cuBLAS for each is faster.
constexpr double fewest_generated_dots = 4;
/// A block does better than a library with a matrix of fewer rows, for each of a large batch.
constexpr double rows_for_each_instance = 8;

/// Knows how many instances of the current op may run side by side.
class InstanceCounter : public loops::BufferInliner {
 public:
  using BufferInliner::BufferInliner;

 protected:
  Values rewrite(const Op& op) override {
    if (!is_independent_loop(op)) return BufferInliner::rewrite(op);
    const double outer = instances_;
    // A loop around nothing but a dot is one batched call of cuBLAS, so it does not count.
    if (!is_batch_of_dots(op)) instances_ *= Mapping::expected_count(Loop(op));
    Values results = copy(op);
    instances_ = outer;
    return results;
  }

  double instances() const { return instances_; }

 private:
  double instances_ = 1;
};

class Inliner : public InstanceCounter {
 public:
  using InstanceCounter::InstanceCounter;

 protected:
  Values rewrite(const Op& op) override {
    const double most_ops = instances() > 1 ? most_ops_inlined_into_a_loop : most_inlined_ops;
    if (op.code == OpCode::call_into && inlined_size(*op.callee()) <= most_ops) return inlined(op);
    if (op.code != OpCode::dot_into || op.operands.size() == 3) return InstanceCounter::rewrite(op);
    Builder& b = builder();
    const Values x = (*this)(op.operands);
    b.create(op.code, {x[0], x[1], x[2]}, op.attributes);
    loops::for_each_independent(b, x[0]->type.dims, [&](const Values& at) {
      b.write(OpCode::acc_add, x[0], b.index(x[3], {at[1]}), at);
    });
    return {};
  }
};

class Preparer : public InstanceCounter {
 public:
  Preparer(Builder& builder, const Tuning& tuning) : InstanceCounter(builder), tuning_(tuning) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code == OpCode::routine_into) {
      const auto emit = suits_library(op) ? call_solver : loops::emit_routine_loops;
      emit(builder(), op.as<RoutineAttributes>(), (*this)(op.operands));
      return {};
    }
    const bool is_generated =
        op.code == OpCode::dot_into && instances() >= fewest_generated_dots &&
        estimate_work(op) < products_per_launch * std::min(instances(), any_gpu.concurrent_blocks);
    if (!is_generated) return InstanceCounter::rewrite(op);
    generate_dot((*this)(op.operands), op.as<DotAttributes>().transposed);
    return {};
  }

 private:
  bool suits_library(const Op& op) const {
    const auto& routine = op.as<RoutineAttributes>();
    if (!has_solver_call(routine)) return false;
    const Dim rows = op.operands[0]->type.dims[1];
    const double beside = routine.reproducible ? 1 : instances();
    const double fewest =
        std::max(static_cast<double>(tuning_.fewest_solver_rows),
                 rows_for_each_instance * std::min(beside, any_gpu.concurrent_blocks));
    const bool is_large = rows.is_constant() ? static_cast<double>(rows.constant()) >= fewest
                                             : instances() == 1 && !routine.reproducible;
    return is_large && tuning_.has_solver();
  }

  void generate_dot(const Values& x, std::array<bool, 2> transposed) {
    Builder& b = builder();
    const auto entry = [&](std::size_t side, Value* row, Value* column) {
      return Expr(
          b, b.index(x[side + 1], transposed[side] ? Values{column, row} : Values{row, column}));
    };
    const Dim depth = x[1]->type.dims[transposed[0] ? 0 : 1];
    loops::for_each_independent(b, x[0]->type.dims, [&](const Values& at) {
      const auto product = [&](const Values& k) -> Value* {
        const Expr left = entry(0, at[0], k[0]);
        return left * entry(1, k[0], at[1]);
      };
      b.write(OpCode::store, x[0], b.tabulate({depth}, product, Combine::sum), at);
    });
  }

  const Tuning& tuning_;
};

}  // namespace

Function inline_for_kernels(const Function& function) { return rewrite_with<Inliner>(function); }

Function prepare_for_kernels(const Function& function, const Tuning& tuning) {
  return rewrite_with<Preparer>(function, tuning);
}

}  // namespace adjoin::gpu
