#include "loops/buffers/access.h"

#include <algorithm>

#include "ir/analysis/liveness.h"
#include "ir/builder.h"
#include "ir/op_info.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// The same access, in what its array is a view of.
Access behind_its_view(const Access& access) {
  const Op& view = *access.array->op;
  return {view.operands[0],
          view.code == OpCode::index ? concat(view.operands_from(1), access.indices) : Values()};
}

}  // namespace

bool is_access(const Op& op) {
  return op.code == OpCode::store || op.code == OpCode::acc_add ||
         (op.code == OpCode::index && op.result()->type.is_scalar());
}

bool has_only_plain_ops(const Block& block) {
  return std::ranges::all_of(block.ops, [](const Op* op) {
    if (!op->regions.empty())
      return std::ranges::all_of(op->regions,
                                 [](const Block* b) { return has_only_plain_ops(*b); });
    return info(*op).evaluate_scalar || is_access(*op) || is_view(*op) ||
           op->code == OpCode::alloc || op->code == OpCode::release;
  });
}

Access Access::of(const Op& op) {
  return {op.operands[0], op.operands_from(op.code == OpCode::index ? 1 : 2)};
}

Access Access::of(const Op& op, const Block& within) {
  Access access = of(op);
  while (within.contains(access.array->block)) {
    if (!access.array->op || !is_view(*access.array->op)) return {};
    access = behind_its_view(access);
  }
  return access;
}

Access Access::through_rows() const {
  Access access = *this;
  while (access.array->defined_by(OpCode::index)) access = behind_its_view(access);
  return access;
}

}  // namespace adjoin::loops
