#include "loops/gpu/prepare.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/buffers/inliner.h"
#include "loops/gpu/mapping.h"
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

class Preparer : public loops::BufferInliner {
 public:
  using BufferInliner::BufferInliner;

 protected:
  Values rewrite(const Op& op) override {
    if (op.code == OpCode::call_into && should_inline(*op.callee())) return inlined(op);
    if (op.code == OpCode::dot_into) return dot(op);
    if (!is_independent_loop(op)) return BufferInliner::rewrite(op);
    const double outer = instances_;
    // A loop around nothing but a dot is one batched call of cuBLAS, so it does not count.
    if (!is_batch_of_dots(op)) instances_ *= Mapping::expected_count(Loop(op));
    Values results = copy(op);
    instances_ = outer;
    return results;
  }

 private:
  bool should_inline(const Function& callee) {
    return inlined_size(callee) <=
           (instances_ > 1 ? most_ops_inlined_into_a_loop : most_inlined_ops);
  }

  Values dot(const Op& op) {
    Builder& b = builder();
    const Values x = (*this)(op.operands);
    const bool is_generated =
        instances_ >= fewest_generated_dots &&
        estimate_work(op) < products_per_launch * std::min(instances_, any_gpu.concurrent_blocks);
    if (is_generated) {
      generate_dot(x, op.as<DotAttributes>().transposed);
    } else {
      b.create(op.code, {x[0], x[1], x[2]}, op.attributes);
    }
    if (x.size() == 4) {
      loops::for_each_independent(b, x[0]->type.dims, [&](const Values& at) {
        b.write(OpCode::acc_add, x[0], b.index(x[3], {at[1]}), at);
      });
    }
    return {};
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

  /// The product of the lengths of the independent loops around the current op.
  double instances_ = 1;
};

}  // namespace

Function prepare_for_kernels(const Function& function) { return rewrite_with<Preparer>(function); }

}  // namespace adjoin::gpu
