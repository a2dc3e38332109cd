#include "loops/linalg/generate_routines.h"

#include <algorithm>
#include <bit>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/linalg/routine_loops.h"
#include "loops/linalg/systems.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// With fewer right-hand sides, most lanes would be idle.
constexpr std::int64_t fewest_sides_in_lanes = 4;
/// With less work, LAPACK's few microseconds are not worth the time that the loops take to compile.
constexpr double least_products = 1 << 13;
constexpr std::int64_t largest_generated_qr = 2048;
/// With four vectors of right-hand sides these hide the latency of a multiply-add. More would
/// lengthen the code of a tile's own triangle, which grows with their square.
constexpr int unknowns_in_a_tile = 4;

/// Solves for `count` unknowns from `first` on, and gives the last. Their sums share the loads of
/// the earlier unknowns.
Value* substitute_tile(const Triangle& triangle, Value* x, Expr first, int count) {
  Builder& b = first.builder();
  const auto known = [&](Expr step) { return step.wrap(b.index(x, {triangle.place(step)})); };
  Values rests;
  for (int r = 0; r < count; ++r) rests.push_back(known(first + r));
  rests = b.for_loop(first, rests, {}, [&](Value* k, Values totals) {
    const Expr earlier = -known(first.wrap(k));
    for (int r = 0; r < count; ++r)
      totals[r] = fma(triangle.entry(first + r, first.wrap(k)), earlier, totals[r]);
    return totals;
  });
  for (int r = 0; r < count; ++r) {
    Expr unknown(b, rests[r]);
    for (int k = 0; k < r; ++k)
      unknown = fma(-triangle.entry(first + r, first + k), rests[k], unknown);
    if (!triangle.has_unit_diagonal) unknown = unknown * (1 / triangle.entry(first + r, first + r));
    b.write(OpCode::store, x, rests[r] = unknown, {triangle.place(first + r)});
  }
  return rests.back();
}

/// Gives the last unknown, to which any inf or NaN has spread.
Value* substitute_in_tiles(Builder& b, const Triangle& triangle, Value* x) {
  const std::int64_t side = x->type.dims[0].constant();
  const Expr odd(b, b.integer(side % unknowns_in_a_tile));
  if (side % unknowns_in_a_tile != 0)
    substitute_tile(triangle, x, odd.like(0), static_cast<int>(side % unknowns_in_a_tile));
  b.for_each({side / unknowns_in_a_tile}, [&](const Values& tile) {
    substitute_tile(triangle, x, odd.wrap(tile[0]) * unknowns_in_a_tile + odd, unknowns_in_a_tile);
  });
  return b.index(x, {triangle.place(odd.wrap(b.integer(side - 1)))});
}

/// Whether LAPACK's many calls would take longer than their work, and it runs often enough to be
/// worth compiling.
bool is_small_qr_in_a_loop(const Op& op) {
  const auto& routine = op.as<RoutineAttributes>();
  const auto is_small = [](const Value* x) {
    return x->type.constant_size().value_or(largest_generated_qr + 1) <= largest_generated_qr;
  };
  return routine.name == "qr" && !routine.reproducible && op.block->owner &&
         std::ranges::all_of(op.operands, is_small);
}

class RoutineGenerator : public Cloner {
 public:
  RoutineGenerator(Builder& builder, const Machine& machine, bool has_lapack)
      : Cloner(builder), machine_(machine), has_lapack_(has_lapack) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::routine_into) return copy(op);
    if (suits_tiles(op)) {
      // The tiles have no guards, and the inverse of a pivot can overflow where a quotient does
      // not.
      if_nan(builder(), solve_in_tiles(op), [&] { emit_plainly(op); });
    } else {
      emit_plainly(op);
    }
    return {};
  }

 private:
  bool suits_tiles(const Op& op) const {
    const auto& routine = op.as<RoutineAttributes>();
    const Type& solutions = op.operands[0]->type;
    if (!is_solve(routine) || !solutions.constant_size()) return false;
    const auto side = static_cast<double>(solutions.dims[1].constant());
    return !routine.reproducible && solutions.dims[0].constant() >= fewest_sides_in_lanes &&
           side * estimate_size(solutions) >= least_products;
  }

  /// Gives NaN unless all solutions are finite.
  Value* solve_in_tiles(const Op& op) {
    Builder& b = builder();
    const Values x = (*this)(op.operands);
    const std::int64_t sides = x[0]->type.dims[0].constant();
    const std::int64_t native = machine_.vector_bytes / byte_size(x[0]->dtype());
    const auto lanes = std::min<std::int64_t>(native * machine_.vector_registers / 8,
                                              std::bit_ceil<std::uint64_t>(sides));
    const auto solve = [&](Value* k) -> Value* {
      const Expr last(b, emit_solution(b, op.as<RoutineAttributes>(), x, k,
                                       std::bind_front(substitute_in_tiles, std::ref(b))));
      return last - last;
    };
    return sum_independent(b, b.integer(sides), solve, static_cast<int>(lanes));
  }

  void emit_plainly(const Op& op) {
    if ((has_lapack_ && !is_small_qr_in_a_loop(op)) || !has_loops(op.as<RoutineAttributes>())) {
      copy(op);
    } else {
      emit_routine_loops(builder(), op.as<RoutineAttributes>(), (*this)(op.operands));
    }
  }

  const Machine& machine_;
  bool has_lapack_;
};

}  // namespace

Function generate_routines(const Function& function, const Machine& machine, bool has_lapack) {
  return rewrite_with<RoutineGenerator>(function, machine, has_lapack);
}

}  // namespace adjoin::loops
