#include "loops/gpu/pressure.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "support/machine.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

int registers_of(const Value* value) {
  if (value->is_constant() || !value->type.is_scalar() || !is_float(value->dtype())) return 0;
  return value->dtype() == DType::f64 ? 2 : 1;
}

/// For the values that the block itself defines.
int most_live_registers(const Block& block) {
  ValueSet seen;
  int live = 0;
  const auto use = [&](const Values& values) {
    for (const Value* x : values)
      live += x->block == &block && seen.insert(x).second ? registers_of(x) : 0;
  };
  use(block.yields);
  int most = live;
  for (const Op* next : std::views::reverse(block.ops)) {
    const Op& op = *next;
    use(free_values(op));
    // A loop's results stand for its running totals.
    for (const Block* region : op.regions)
      most = std::max(most, live + most_live_registers(*region));
    for (const Value* result : op.results) live -= seen.contains(result) ? registers_of(result) : 0;
    most = std::max(most, live);
  }
  return most;
}

}  // namespace

bool overflows_registers(const Op& kernel) {
  return most_live_registers(*kernel.regions[0]) > any_gpu.registers_of_a_thread;
}

}  // namespace adjoin::gpu
