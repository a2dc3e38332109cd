#include "loops/buffers/pad_scratch.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/position.h"
#include "support/machine.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A multiple of this reaches at most 4 of the 64 sets of an L1 cache.
constexpr std::int64_t clashing_stride_bytes = 1024;
/// Those sets hold so many lines.
constexpr std::int64_t most_lines_without_clashes = 32;

bool clashes(std::int64_t elements, DType dtype) {
  return elements != 0 && elements % (clashing_stride_bytes / byte_size(dtype)) == 0;
}

bool walks_down_a_column(const Op& access) {
  const Op* loop = access.block->owner;
  while (loop && !is_loop(*loop)) loop = loop->block->owner;
  return loop && Loop(*loop).constant_count() > most_lines_without_clashes &&
         clashes(position_of(access).step(*loop).value_or(0), access.operands[0]->dtype());
}

/// Whether the access is part of a copy between whole arrays, which are seen as vectors. Within a
/// loop, such a copy is better left for `rotate-buffers`.
bool is_in_a_flat_copy(const Op& access) {
  const Op* loop = access.block->owner;
  return is_access(access) && loop && is_independent(*loop) && !loop->block->owner &&
         access.block->ops.size() == 2 && loop->results.empty() &&
         access.operands[0]->type.dims == Dims{Loop(*loop).count()} &&
         access.operands.back() == Loop(*loop).index();
}

/// Whether the op would do the same if its first operand had longer rows.
bool ignores_row_lengths(const Op& op) {
  const Value* buffer = op.operands[0];
  if (buffer->defined_by(OpCode::reshape)) return is_in_a_flat_copy(op);
  return op.code == OpCode::index || is_write(op) || op.code == OpCode::release ||
         (op.code == OpCode::reshape && buffer->defined_by(OpCode::alloc));
}

ValueSet scratch_to_pad(const Function& function) {
  ValueSet chosen;
  walk(*function.body(), [&](const Op& op) {
    const Value* root = is_access(op) ? root_of(op.operands[0]) : nullptr;
    if (root && root->defined_by(OpCode::alloc) && root->type.rank() > 1 &&
        root->type.constant_size() && walks_down_a_column(op))
      chosen.insert(root);
  });
  if (chosen.empty()) return chosen;
  FlatMap<const Block*, Dims> copied_shapes;
  walk(*function.body(), [&](const Op& op) {
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      const Value* root = root_of(op.operands[k]);
      if (!chosen.contains(root)) continue;
      const bool differs =
          op.operands[k]->defined_by(OpCode::reshape) &&
          copied_shapes.try_emplace(op.block, root->type.dims).first->second != root->type.dims;
      if (k > 0 || differs || !ignores_row_lengths(op)) chosen.erase(root);
    }
  });
  return chosen;
}

Type padded(Type type) {
  for (std::size_t axis = type.rank() - 1; axis > 0; --axis) {
    if (!clashes(type.inner(axis).constant_size().value_or(0), type.dtype)) continue;
    const std::int64_t row =
        type.inner(axis + 1).constant_size().value_or(1) * byte_size(type.dtype);
    type.dims[axis] =
        type.dims[axis].constant() + ((any_machine.caches.line_bytes + row - 1) / row);
  }
  return type;
}

class Padder : public Cloner {
 public:
  Padder(Builder& builder, const Function& source)
      : Cloner(builder), chosen_(scratch_to_pad(source)) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code == OpCode::alloc && chosen_.contains(op.result()))
      return {builder().emit(OpCode::alloc, {}, {}, {padded(op.result()->type)})};
    if (op.code == OpCode::reshape && chosen_.contains(op.operands[0]))
      return {(*this)(op.operands[0])};
    if (op.code != OpCode::for_loop) return copy(op);
    const std::vector<Op*>& ops = op.regions[0]->ops;
    const auto flat = std::ranges::find_if(ops, [&](const Op* inner) { return is_flat(*inner); });
    if (flat == ops.end()) return copy(op);
    copy_by_rows(Loop(op), root_of((*flat)->operands[0])->type.dims);
    return {};
  }

 private:
  bool is_flat(const Op& op) const {
    return is_access(op) && op.operands[0]->defined_by(OpCode::reshape) &&
           chosen_.contains(root_of(op.operands[0]));
  }

  void copy_by_rows(const Loop& loop, const Dims& dims) {
    for_each_independent(builder(), dims, [&](const Values& at) {
      Expr position(builder(), at[0]);
      for (std::size_t axis = 1; axis < at.size(); ++axis)
        position = (position * dims[axis].constant()) + at[axis];
      bind(loop.index(), position);
      for (const Op* op : loop.body()->ops) {
        if (!is_flat(*op)) {
          copy_op(*op);
          continue;
        }
        Values operands = (*this)(op->operands);
        operands.pop_back();
        bind(op->results, builder().create(op->code, concat(operands, at)));
      }
    });
  }

  ValueSet chosen_;
};

}  // namespace

bool has_scratch_to_pad(const Function& function) { return !scratch_to_pad(function).empty(); }

Function pad_scratch(const Function& function) { return rewrite_with<Padder>(function, function); }

}  // namespace adjoin::loops
