#include "loops/schedule/find_independent.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/flat_map.h"
#include "ir/loop.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/position.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Keeps the arithmetic on indices from overflowing.
constexpr std::int64_t largest_coefficient = 1 << 24;
/// Each write is compared with each access to its array, which must not slow compilation.
constexpr std::size_t most_pairs_of_accesses = 1 << 14;

/// An index along one axis, as `step * i + offset` plus terms from outside the loop.
struct Subscript {
  std::int64_t step = 0;
  std::int64_t offset = 0;
  std::map<const Value*, std::int64_t> terms;
};

std::optional<Subscript> as_subscript(const Value* index, const Loop& loop) {
  Position sum = position_in_a_vector(index);
  const auto own = sum.base.multiples.extract(loop.index());
  Subscript subscript{own ? own.mapped() : 0, sum.offset, std::move(sum.base.multiples)};
  const auto varies = [&](const Value* x) { return loop.body()->contains(x->block); };
  const auto is_huge = [](std::int64_t x) {
    return x > largest_coefficient || x < -largest_coefficient;
  };
  if (is_huge(subscript.step) || is_huge(subscript.offset) ||
      std::ranges::any_of(std::views::keys(subscript.terms), varies))
    return std::nullopt;
  return subscript;
}

/// Whether the two differ whenever they come from different iterations.
bool keeps_iterations_apart(const Subscript& a, const Subscript& b, const Loop& loop) {
  if (a.step != b.step || a.terms != b.terms) return false;
  const std::int64_t gap = std::abs(a.offset - b.offset);
  if (a.step == 0) return gap != 0;
  const std::optional<std::int64_t> count = loop.constant_count();
  return gap == 0 || gap % a.step != 0 || (count && gap / std::abs(a.step) >= *count);
}

/// What an access is known to lie within: a buffer, at these indices along its first axes.
struct Place {
  const Value* buffer = nullptr;
  std::vector<std::optional<Subscript>> subscripts;
};

Place place_of(const Op& access, const Loop& loop) {
  const auto [buffer, indices] = Access::of(access, *loop.body()).through_rows();
  Place place{.buffer = buffer};
  for (const Value* index : indices) place.subscripts.push_back(as_subscript(index, loop));
  return place;
}

bool keeps_iterations_apart(const Place& a, const Place& b, const Loop& loop) {
  if (a.buffer != b.buffer) return false;
  for (std::size_t axis = 0; axis < std::min(a.subscripts.size(), b.subscripts.size()); ++axis) {
    const std::optional<Subscript>& first = a.subscripts[axis];
    const std::optional<Subscript>& second = b.subscripts[axis];
    if (first && second && keeps_iterations_apart(*first, *second, loop)) return true;
  }
  return false;
}

/// Of all the accesses that a loop makes to one array from outside it.
bool are_independent(const std::vector<const Op*>& accesses, const Loop& loop) {
  const auto count = [&](OpCode code) {
    return static_cast<std::size_t>(std::ranges::count(accesses, code, &Op::code));
  };
  const std::size_t writes = accesses.size() - count(OpCode::index);
  if (writes == 0) return true;
  // A thread may be given a cleared copy of what it adds to, and a caller may pass one accumulator
  // for two parameters.
  const std::size_t adds = count(OpCode::acc_add);
  if (adds > 0 && (adds < accesses.size() || !root_of(accesses[0]->operands[0])->op)) return false;
  if (writes * accesses.size() > most_pairs_of_accesses) return false;
  std::vector<Place> places;
  places.reserve(accesses.size());
  for (const Op* access : accesses) places.push_back(place_of(*access, loop));
  for (std::size_t k = 0; k < accesses.size(); ++k) {
    const auto is_apart = [&](const Place& other) {
      return keeps_iterations_apart(places[k], other, loop);
    };
    if (is_write(*accesses[k]) && !std::ranges::all_of(places, is_apart)) return false;
  }
  return true;
}

bool only_seems_sequential(const Op& op) {
  return op.code == OpCode::for_loop && !is_independent(op) && Loop(op).is_tabulate() &&
         has_only_plain_ops(*op.regions[0]) && !has_ordered_effects(op) &&
         arrays_with_dependences(Loop(op)).empty();
}

}  // namespace

std::vector<const Value*> arrays_with_dependences(const Loop& loop) {
  FlatMap<const Value*, std::vector<const Op*>> accesses;
  walk(*loop.body(), [&](const Op& inner) {
    const Value* root = is_access(inner) ? root_of(inner.operands[0]) : nullptr;
    if (root && !loop.body()->contains(root->block)) accesses[root].push_back(&inner);
  });
  std::vector<const Value*> arrays;
  for (const auto& [root, own] : accesses) {
    if (!are_independent(own, loop)) arrays.push_back(root);
  }
  return arrays;
}

bool mark_independent_loops(Function& function) {
  bool has_marked = false;
  walk(*function.body(), [&](Op& op) {
    if (only_seems_sequential(op)) has_marked = op.as<LoopAttributes>().independent = true;
  });
  return has_marked;
}

}  // namespace adjoin::loops
