// Each tape gets a tally of its writes: their count, and the sum of their positions.
#include "check_tapes.h"

#include <unordered_map>
#include <utility>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "trace/shapes.h"

namespace adjoin::cli {
namespace {

bool is_tape(const ir::Value* value) { return value->type.kind == ir::Kind::tape; }

class Tallies {
 public:
  explicit Tallies(ir::Function& function) {
    for (const ir::Value* parameter : ir::Values(function.parameters())) {
      if (!is_tape(parameter)) continue;
      tallies_[parameter] =
          function.add_argument(function.body(), type_.with(ir::Kind::accumulator));
    }
  }

  /// Emits the tally's ops, in front of `op`.
  void follow(ir::Builder& builder, ir::Op& op) {
    switch (op.code) {
      case ir::OpCode::tape_open:
        tallies_[op.result()] = builder.emit(ir::OpCode::acc_open, {builder.zeros(type_)});
        break;
      case ir::OpCode::tape_write: count_write(builder, op); break;
      case ir::OpCode::tape_close: check_count(builder, op); break;
      default: pass_on(op);
    }
  }

 private:
  void count_write(ir::Builder& builder, ir::Op& op) {
    // More than any memory holds, and far from wrapping round.
    constexpr std::int64_t most_entries = std::int64_t{1} << 48;
    const ir::Expr position(builder, op.operands[2]);
    op.operands[2] = trace::require(
        builder, position, (position.like(0) <= position) & (position < most_entries),
        {ErrorKind::index, "position {} is out of range for a tape; count from 0", {position}});
    ir::Value* tally = tallies_.at(op.operands[0]);
    builder.write(ir::OpCode::acc_add, tally, builder.integer(1), {builder.integer(0)});
    builder.write(ir::OpCode::acc_add, tally, op.operands[2], {builder.integer(1)});
  }

  void check_count(ir::Builder& builder, ir::Op& op) {
    ir::Value* tally = builder.emit(ir::OpCode::acc_close, {tallies_.at(op.operands[0])});
    const ir::Expr writes(builder, builder.index(tally, {builder.integer(0)}));
    const ir::Expr total(builder, builder.index(tally, {builder.integer(1)}));
    const ir::Expr holds = equal(writes, op.operands[1]) & equal(total * 2, writes * (writes - 1));
    ir::Value* start = trace::require(
        builder, builder.integer(0), holds,
        {ErrorKind::index,
         "a tape is closed with {} entries after {} writes; write each of its positions once",
         {op.operands[1], writes}});
    // The op becomes a view that depends on the check, so that its users need no change.
    const std::size_t rank = op.result()->type.rank();
    op.operands = {builder.emit(ir::OpCode::tape_close, op.operands), start};
    op.operands.resize(1 + rank, builder.integer(0));
    op.code = ir::OpCode::view;
    op.attributes = ir::ViewAttributes::keeping_axes(rank);
  }

  void pass_on(ir::Op& op) const {
    for (const ir::Value* operand : ir::Values(op.operands)) {
      if (!is_tape(operand)) continue;
      if (op.code != ir::OpCode::call)
        fail(ErrorKind::value, op.where, "a closure's tape cannot be checked; use `call`");
      op.operands.push_back(tallies_.at(operand));
    }
  }

  ir::Type type_{DType::i64, {2}};
  std::unordered_map<const ir::Value*, ir::Value*> tallies_;
};

}  // namespace

void check_tapes(ir::Module& module) {
  for (ir::Function& function : module.functions()) {
    Tallies tallies(function);
    std::vector<ir::Op*> ops;
    ir::walk(*function.body(), [&](ir::Op& op) { ops.push_back(&op); });
    for (ir::Op* op : ops) {
      ir::Builder builder(function, op->where);
      const ir::Builder::Scope scope(builder, op->block, op);
      tallies.follow(builder, *op);
    }
  }
}

}  // namespace adjoin::cli
