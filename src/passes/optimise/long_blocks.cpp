#include "passes/optimise/long_blocks.h"

#include <algorithm>

#include "ir/loop.h"

namespace adjoin::passes {
namespace {

using namespace ir;

constexpr std::ptrdiff_t most_fused_sweeps = 1500;
/// In elements. With fewer, a call costs as much as the sweep.
constexpr std::int64_t shortest_sweep = 128;
constexpr std::int64_t longest_short_sweep = 16384;

std::int64_t elements_of(const Op& op) {
  if (op.code != OpCode::for_loop || !Loop(op).is_tabulate()) return 0;
  std::int64_t row = 1;
  for (const Op* inner : op.regions[0]->ops) row = std::max(row, elements_of(*inner));
  const std::int64_t count = Loop(op).constant_count().value_or(shortest_sweep);
  return std::min(std::clamp<std::int64_t>(count, 0, 2 * longest_short_sweep) * row,
                  2 * longest_short_sweep);
}

}  // namespace

bool is_short_sweep(const Op& op) {
  const std::int64_t elements = elements_of(op);
  return elements >= shortest_sweep && elements <= longest_short_sweep;
}

bool has_too_many_sweeps(const Block& block) {
  return std::ssize(block.ops) > most_fused_sweeps &&
         std::ranges::count_if(block.ops, [](const Op* op) { return is_short_sweep(*op); }) >
             most_fused_sweeps;
}

}  // namespace adjoin::passes
