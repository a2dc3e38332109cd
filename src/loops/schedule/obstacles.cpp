#include "loops/schedule/obstacles.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/lane_analysis.h"
#include "loops/lanes/loop_costs.h"
#include "loops/schedule/contention.h"
#include "support/origin.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A loop that is this short cannot fill a vector.
constexpr double fewest_iterations_for_lanes = 4;

const Op* find_within(const Op& loop, const std::function<bool(const Op&)>& is_sought) {
  const Op* found = nullptr;
  walk(*loop.regions[0], [&](const Op& op) {
    if (!found && is_sought(op)) found = &op;
  });
  return found;
}

std::string at_its_line(std::string_view what, const Op& op) {
  if (!op.where.file) return std::string(what);
  const std::string_view path = op.where.file;
  return fmt::format("{} at {}:{}", what, path.substr(path.rfind('/') + 1), op.where.line);
}

/// For a loop whose iterations must run in order.
std::string why_in_order(const Op& loop) {
  const auto has = [&](OpCode code) {
    return find_within(loop, [&](const Op& op) { return op.code == code; });
  };
  if (const Op* callback = has(OpCode::callback_into))
    return at_its_line("it has a callback or a print", *callback);
  if (const Op* collective = has(OpCode::collective_into))
    return at_its_line("it waits for other ranks", *collective);
  if (loop.code == OpCode::while_loop) return "each step decides whether there is another";
  if (is_in_reverse(loop.where)) return "it reverses steps that depend on each other";
  return "each step needs the result of the one before";
}

bool is_read(const Op& op) {
  return (op.code == OpCode::index && op.result()->type.is_scalar()) ||
         op.code == OpCode::dot_into || op.code == OpCode::convolve_into ||
         op.code == OpCode::routine_into;
}

}  // namespace

std::string obstacle_to_lanes(const Op& loop) {
  if (!is_independent(loop)) return why_in_order(loop);
  const LaneAnalysis lanes(loop);
  if (!lanes.is_possible()) {
    if (const Op* call = find_within(loop, is_call))
      return at_its_line("it calls a function that is too large or recursive to inline", *call);
    const auto is_routine = [](const Op& op) { return op.code == OpCode::routine_into; };
    if (const Op* routine = find_within(loop, is_routine))
      return at_its_line("it calls the routine " + routine->as<RoutineAttributes>().name, *routine);
    const auto has_lanes = [](const Op& op) {
      return lanes_of(op) > 0 || op.code == OpCode::dot_into || op.code == OpCode::convolve_into;
    };
    if (const Op* inner = find_within(loop, has_lanes))
      return at_its_line("the lanes went to the work within it", *inner);
    return "its iterations need arrays of different sizes";
  }
  if (expected_trip_count(loop) < fewest_iterations_for_lanes) return "it is too short";
  const auto is_scattered = [&](const Op& op) {
    const bool is_element = op.code == OpCode::index ? op.result()->type.is_scalar() : is_write(op);
    return is_element && std::abs(lanes.access_stride(op).value_or(2)) > 1;
  };
  if (const Op* access = find_within(loop, is_scattered))
    return at_its_line("it would gain nothing, as it uses elements that lie far apart", *access);
  return "it would gain nothing, as it is mostly integer division or branches";
}

std::string obstacle_to_threads(const Op& loop) {
  if (!is_independent(loop)) return why_in_order(loop);
  const Contention contention = find_contention(Loop(loop));
  if (contention.is_hidden || !contention.accumulators.empty())
    return "its iterations add to the same array, which each thread would have to copy";
  return "it is too little work to share";
}

bool is_copy(const Op& loop) {
  const std::vector<Op*>& ops = loop.regions[0]->ops;
  const auto only_moves = [](const Op* op) {
    if (op->code == OpCode::store) return op->operands[1]->defined_by(OpCode::index) != nullptr;
    return op->code == OpCode::index || op->code == OpCode::reshape ||
           (info(*op).has(elementwise) && op->result()->dtype() == DType::i64);
  };
  return loop.results.empty() && std::ranges::all_of(ops, only_moves) &&
         std::ranges::count(ops, OpCode::store, &Op::code) > 0;
}

ValueSet kept_for_reverse(const Function& plan) {
  ValueSet kept;
  walk(*plan.body(), [&](const Op& op) {
    if (op.code == OpCode::tape_open) kept.insert(op.result());
    if (!is_read(op) || (phase_of(op.where) != Phase::cotangent && !is_replayed(op.where))) return;
    for (const Value* operand : op.operands) {
      const Value* root = root_of(operand);
      if (root->defined_by(OpCode::alloc) && phase_of(root->op->where) != Phase::cotangent &&
          !is_replayed(root->op->where))
        kept.insert(root);
    }
  });
  return kept;
}

}  // namespace adjoin::loops
