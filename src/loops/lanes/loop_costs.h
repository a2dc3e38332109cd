// Estimates, in rough cycles, of running loops one iteration at a time or in SIMD lanes.
#pragma once

#include "loops/lanes/lane_analysis.h"
#include "support/machine.h"

namespace adjoin::loops {

double expected_trip_count(const ir::Op& loop);
/// How often the op runs in one run of a block around it, by default the function's body.
double expected_runs(const ir::Op& op, const ir::Block* within = nullptr);

/// The arrays whose row i the loop reads over and over in iteration i. Lanes would have to gather
/// each element every time, so the row is first copied to a private buffer.
ir::Values arrays_worth_packing(const ir::Op& loop);
bool reads_own_row(const ir::Op& op, const ir::Op& loop);

/// How many elements of the widest float type in the body one vector holds.
int native_lanes(const ir::Op& loop, const Machine& machine);
/// How many vectors a loop's lanes make.
int vectors_of(const ir::Op& loop, const Machine& machine);

/// Whether the body is one basic block, and so may have any number of lanes. LLVM takes a vector
/// apart where it passes between blocks, unless it fits one register or its width is a power of
/// two.
bool can_have_any_width(const ir::Op& loop);

/// The cost of all iterations, run one vector of them at a time.
double cost_in_lanes(const ir::Op& loop, const LaneAnalysis& lanes, const Machine& machine);

/// The cost of an op without regions, where a product or a solve has the lanes of its kernel.
double kernel_cost(const ir::Op& op, const Machine& machine);

/// The cost of an op, with the lanes that its loops have been given.
double planned_cost(const ir::Op& op, const Machine& machine);
/// One iteration's share of a loop's `planned_cost`.
double iteration_cost(const ir::Op& loop, const Machine& machine);
/// The cycles that an iteration waits for memory, if the loop's arrays do not fit the L2 cache.
double streaming_cost(const ir::Op& loop, const Machine& machine);

}  // namespace adjoin::loops
