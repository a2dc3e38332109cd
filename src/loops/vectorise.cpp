#include "loops/vectorise.h"

#include <algorithm>

#include "ir/analysis.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffer_ops.h"
#include "loops/loop_costs.h"

namespace adjoin::loops {
namespace {

using namespace ir;

constexpr double max_private_bytes = 256 << 20;
constexpr double cached_private_bytes = 512 << 10;
constexpr std::int64_t max_unrolled_count = 16;
constexpr std::size_t max_unrolled_ops = 96;

using Choices = std::unordered_map<const Op*, int>;

double private_bytes_per_lane(const Op& loop, const LaneAnalysis& lanes) {
  double bytes = 0;
  walk(*loop.regions[0], [&](const Op& op) {
    if (op.code != OpCode::alloc || !lanes.is_private(op.result())) return;
    bytes +=
        estimate_size(op.result()->type) * static_cast<double>(byte_size(op.result()->dtype()));
  });
  return bytes;
}

/// The most work in any stretch of the body that has no loop in it.
double longest_stretch(const Block& block) {
  double here = 0;
  double longest = 0;
  for (const Op* op : block.ops) {
    if (op->regions.empty()) here += info(*op).cost;
    for (const Block* region : op->regions) {
      if (is_loop(*op)) {
        longest = std::max(longest, longest_stretch(*region));
      } else {
        here += longest_stretch(*region);
      }
    }
  }
  return std::max(longest, here);
}

/// Several vectors in flight hide latency and share the uniform work. A long body has enough
/// independent work of its own, and would only spill.
int choose_lanes(const Op& loop, int native, double private_bytes) {
  const double stretch = longest_stretch(*loop.regions[0]);
  int vectors = 1;
  if (stretch <= 300) vectors = 2;
  if (stretch <= 100) vectors = 4;
  while (vectors > 1 && private_bytes * vectors * native > cached_private_bytes) vectors /= 2;
  const std::int64_t lanes = std::int64_t{vectors} * native;
  // A short loop runs as one step, which needs no second copy of the body for a tail.
  const auto count = Loop(loop).constant_count();
  return static_cast<int>(count && *count < std::max<std::int64_t>(2 * lanes, 16) ? *count : lanes);
}

class Planner {
 public:
  explicit Planner(int vector_bytes) : vector_bytes_(vector_bytes) {}

  /// The cost of the best plan for the block.
  double plan(const Block& block) {
    double cost = 0;
    for (Op* op : block.ops) cost += plan(*op);
    return cost;
  }

  Choices choices;

 private:
  double plan(Op& op) {
    if (op.regions.empty()) return estimate_work(op);
    if (op.code == OpCode::branch) return 1 + std::max(plan(*op.regions[0]), plan(*op.regions[1]));
    const double serial = expected_trip_count(op) * (1 + plan(*op.regions[0]));
    if (!op.attributes.independent || expected_trip_count(op) < 2) return serial;
    const LaneAnalysis lanes(op);
    if (!lanes.is_possible()) return serial;
    const int native = native_lanes(op, vector_bytes_);
    const double private_bytes = private_bytes_per_lane(op, lanes);
    const double in_lanes = cost_in_lanes(op, lanes, native);
    if (in_lanes >= serial || private_bytes * native > max_private_bytes) return serial;
    walk(op, [&](const Op& inner) { choices.erase(&inner); });
    choices[&op] = choose_lanes(op, native, private_bytes);
    return in_lanes;
  }

  int vector_bytes_;
};

class Vectoriser : public Cloner {
 public:
  Vectoriser(Builder& builder, const Choices& choices) : Cloner(builder), choices_(choices) {}

 protected:
  Values rewrite(const Op& op) override {
    if (const auto found = choices_.find(&op); found != choices_.end()) {
      return put_in_lanes(op, found->second);
    }
    if (current_ && reads_own_row(op, *current_) && packed_rows_.contains(op.operands[0])) {
      return {builder().index(packed_rows_.at(op.operands[0]), (*this)(op.operands_from(2)))};
    }
    return is_short_fill_or_copy(op) ? unroll(Loop(op)) : copy(op);
  }

 private:
  Values put_in_lanes(const Op& op, int lanes) {
    Builder& b = builder();
    Block* body = b.region({{DType::i64}}, [&](const Values& index) {
      Values rows;
      for (Value* array : arrays_worth_packing(op)) {
        Value* row = rows.emplace_back(b.emit(OpCode::alloc, {}, {}, {array->type.inner()}));
        copy_into(b, row, b.index((*this)(array), index));
        packed_rows_[array] = row;
      }
      current_ = &op;
      Values yields = splice(*op.regions[0], index);
      current_ = nullptr;
      packed_rows_.clear();
      for (; !rows.empty(); rows.pop_back()) b.create(OpCode::release, {rows.back()});
      return yields;
    });
    Attributes attributes = op.attributes;
    attributes.lanes = lanes;
    return b.create(op.code, (*this)(op.operands), attributes, {}, {body});
  }

  /// With only constant indices left, a small buffer can live in registers.
  static bool is_short_fill_or_copy(const Op& op) {
    if (op.code != OpCode::for_loop || !op.results.empty()) return false;
    const std::int64_t count = Loop(op).constant_count().value_or(max_unrolled_count + 1);
    const std::vector<Op*>& ops = op.regions[0]->ops;
    return count <= max_unrolled_count && count * ops.size() <= max_unrolled_ops &&
           std::ranges::all_of(ops, [](const Op* inner) {
             return inner->regions.empty() && info(*inner).cost <= 2;
           });
  }

  Values unroll(const Loop& loop) {
    for (std::int64_t i = 0; i < loop.constant_count(); ++i)
      splice(*loop.body(), {builder().integer(i)});
    return {};
  }

  const Choices& choices_;
  const Op* current_ = nullptr;
  std::unordered_map<const Value*, Value*> packed_rows_;
};

}  // namespace

Function vectorise(const Function& function, int vector_bytes) {
  Planner planner(vector_bytes);
  planner.plan(*function.body());
  return rewrite_with<Vectoriser>(function, planner.choices);
}

}  // namespace adjoin::loops
