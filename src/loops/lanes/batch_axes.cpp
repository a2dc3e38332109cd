#include "loops/lanes/batch_axes.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/loop_costs.h"
#include "loops/lanes/position.h"
#include "loops/schedule/obstacles.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Fewer instances do not fill a vector.
constexpr std::int64_t fewest_instances = 16;
/// A result that is built in another layout takes a copy, and twice the memory.
constexpr double fewest_accesses_to_a_result = 16;

/// For each axis, the number of accesses that want it last.
using Votes = std::vector<double>;

bool could_hold_a_batch(const Value* root) {
  return (root->defined_by(OpCode::alloc) || root->defined_by(OpCode::result)) &&
         root->type.rank() > 1 && root->type.constant_size() > fewest_instances;
}

/// How many of its first axes a reshape leaves as they are.
std::size_t axes_kept_by(const Op& reshape) {
  const Dims& dims = reshape.result()->type.dims;
  return std::ranges::mismatch(dims, reshape.operands[0]->type.dims).in1 - dims.begin();
}

/// The access's indices along the first axes of its root.
Values indices_in_root(const Op& op) {
  Access access = Access::of(op).through_rows();
  while (access.array->op && is_view(*access.array->op)) {
    const Op& reshape = *access.array->op;
    access.indices.resize(std::min(access.indices.size(), axes_kept_by(reshape)));
    access = Access{reshape.operands[0], access.indices}.through_rows();
  }
  return access.indices;
}

bool follows(const Value* index, const Op& loop) {
  return position_in_a_vector(index).base.multiples.contains(Loop(loop).index());
}

/// The axis that the innermost long loop walks along, and otherwise the last. A loop that only
/// fills or copies rows takes about as long in any layout, and so has no wish.
std::optional<std::size_t> wanted_last(const Op& access) {
  const Values indices = indices_in_root(access);
  for (const Op* loop = access.block->owner; loop; loop = loop->block->owner) {
    if (!is_independent(*loop) || expected_trip_count(*loop) < fewest_instances) continue;
    const bool is_along_a_row = follows(access.operands.back(), *loop);
    if (is_along_a_row && (is_copy(*loop) || loop->regions[0]->ops.size() == 1))
      return std::nullopt;
    if (is_along_a_row) break;
    const auto walked =
        std::ranges::find_if(indices, [&](const Value* index) { return follows(index, *loop); });
    if (walked != indices.end()) return walked - indices.begin();
  }
  return root_of(access.operands[0])->type.rank() - 1;
}

FlatMap<const Value*, Votes> count_votes(const Function& function) {
  FlatMap<const Value*, Votes> votes;
  walk(*function.body(), [&](const Op& op) {
    const Value* root = is_access(op) ? root_of(op.operands[0]) : nullptr;
    if (!root || !could_hold_a_batch(root)) return;
    Votes& own = votes.try_emplace(root, root->type.rank()).first->second;
    if (const auto axis = wanted_last(op)) own[*axis] += expected_runs(op);
  });
  return votes;
}

std::optional<std::size_t> count_batch_axes(const Value* root, const Votes& votes) {
  const std::size_t axis = std::ranges::max_element(votes) - votes.begin();
  const double needed = root->defined_by(OpCode::result)
                            ? fewest_accesses_to_a_result * estimate_size(root->type)
                            : 0;
  const bool gains = votes[axis] > needed && size_of_axes(root, axis + 1, votes.size()) > 1;
  return gains ? std::optional(axis + 1) : std::nullopt;
}

}  // namespace

BatchAxes::BatchAxes(const Function& function) {
  const FlatMap<const Value*, Votes> votes = count_votes(function);
  std::vector<std::pair<Dims, std::size_t>> shapes;
  for (const auto& [root, own] : votes) {
    const std::optional<std::size_t> count = count_batch_axes(root, own);
    if (!count) continue;
    counts_[root] = *count;
    if (std::ranges::count(shapes, std::pair(root->type.dims, *count)) == 0)
      shapes.emplace_back(root->type.dims, *count);
  }
  if (empty()) return;
  // Scratch that is only filled and copied follows the others of its shape.
  for (const auto& [root, own] : votes) {
    const auto like = std::ranges::find(shapes, root->type.dims, [](auto& x) { return x.first; });
    if (like != shapes.end() && std::ranges::max(own) == 0 && root->defined_by(OpCode::alloc))
      counts_[root] = like->second;
  }
  walk(*function.body(), [&](const Op& op) {
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      if (has(op.operands[k]) && (k > 0 || !suits_any_layout(op)))
        counts_.erase(root_of(op.operands[k]));
    }
  });
}

bool BatchAxes::has(const Value* view) const { return counts_.contains(root_of(view)); }

std::int64_t BatchAxes::batch_size(const Value* view) const {
  return size_of_axes(root_of(view), 0, counts_.at(root_of(view)));
}

std::optional<std::size_t> BatchAxes::count_in(const Value* view) const {
  if (!is_view(*view->op)) return counts_.at(view);
  const Value* source = view->op->operands[0];
  const std::size_t count = count_in(source).value();
  if (view->defined_by(OpCode::index))
    return count - std::min(count, view->op->operands.size() - 1);
  for (std::size_t own = 0; own <= view->type.rank(); ++own) {
    if (size_of_axes(view, 0, own) == size_of_axes(source, 0, count)) return own;
  }
  return std::nullopt;
}

/// Adds are not allowed, since the passes for threads and for sums read their indices.
bool BatchAxes::suits_any_layout(const Op& op) const {
  if (!count_in(op.operands[0])) return op.block->owner && is_flat_copy(*op.block->owner);
  if (op.code == OpCode::reshape) return is_view(op) && op.result()->type.constant_size();
  return op.code == OpCode::index || op.code == OpCode::store || op.code == OpCode::release;
}

std::int64_t size_of_axes(const Value* value, std::size_t first, std::size_t end) {
  std::int64_t size = 1;
  for (std::size_t axis = first; axis < end; ++axis) size *= value->type.dims[axis].constant();
  return size;
}

bool is_flat_copy(const Op& op) {
  const std::optional<WholeCopy> copy = as_whole_copy(op);
  return copy && copy->source->type.rank() == 1;
}

}  // namespace adjoin::loops
