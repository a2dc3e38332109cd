// The schedule follows the machine model, and not the processor that the test runs on.
#include "support/machine.h"

#include "driver/pipeline.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "support/arrays.h"
#include "trace/to_ir.h"

namespace adjoin::test {
namespace {

struct ChosenSchedule {
  int lanes = 0;
  bool has_threads = false;
};

ChosenSchedule schedule_for(const Machine& machine) {
  const trace::Traced traced = trace::to_ir([](const Array& x) { return x * x; }, zeros({4096}));
  const ir::Function plan = driver::plan_standalone(traced.function, {.machine = machine}, false);
  ChosenSchedule chosen;
  ir::walk(*plan.body(), [&](const ir::Op& op) {
    chosen.lanes = std::max(chosen.lanes, ir::lanes_of(op));
    chosen.has_threads |= ir::is_threaded(op);
  });
  return chosen;
}

TEST(MachineModel, WiderVectorsGiveMoreLanes) {
  const int narrow = schedule_for({.vector_bytes = 16}).lanes;
  EXPECT_GE(narrow, 2);
  EXPECT_EQ(schedule_for({.vector_bytes = 64}).lanes, 4 * narrow);
}

TEST(MachineModel, AShortLoopGetsThreadsOnlyIfTheyAreCheap) {
  EXPECT_FALSE(schedule_for({}).has_threads);
  EXPECT_TRUE(schedule_for({.costs = {.fork_and_join = 100}}).has_threads);
}

TEST(MachineModel, TheKeyCoversWhatIsReadFromTheTarget) {
  for (const Machine& other :
       {Machine{.vector_bytes = 32}, Machine{.has_fma = false}, Machine{.converts_halves = false}})
    EXPECT_NE(other.key(), Machine().key());
}

}  // namespace
}  // namespace adjoin::test
