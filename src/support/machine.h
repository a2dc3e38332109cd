// The machine model: what the passes know of the processor that they make code for.
//
// Its vectors, registers and instructions are read from the host or the export target
// (backend/cpu/target.h). Its caches and costs are assumed. They decide lanes and chunks, and so
// the order of a sum, and the cores of one processor can have caches of different sizes: bits would
// then change from run to run.
#pragma once

#include <cstdint>
#include <string>

namespace adjoin {

struct Machine {
  /// One core's share, on a small server processor.
  struct Caches {
    std::int64_t line_bytes = 64;
    std::int64_t l1_bytes = 32 << 10;
    std::int64_t l2_bytes = 1 << 20;
  };

  /// In rough cycles, where an addition takes one. The op table gives each op its cost in these
  /// units (`OpInfo::cost`).
  struct Costs {
    /// A function such as `exp` that is expanded in place, and so runs in lanes.
    int polynomial = 20;
    /// Cycles for each unit of an op's cost: in scalar code, in lanes, and where each op waits for
    /// the one before it.
    double in_scalar_code = 0.7;
    double in_lanes = 0.12;
    double in_a_chain = 3.5;
    /// Storing an element and loading it again soon.
    double cached_element = 1.5;
    /// For each lane of a gather or a scatter.
    double gathered_lane = 1.25;
    /// Combining the lanes of a vector into one value.
    double horizontal_reduction = 6;
    /// Making the mask of a loop's last step.
    double masked_tail = 6;
    /// Storing an element of an array that does not fit the L1 cache, and loading it later.
    double uncached_element = 24;
    /// How many times longer a sweep takes once its arrays have left the L2 cache.
    double memory_slowdown = 4;
    /// The same for the L1 cache, in a loop that also computes.
    double l2_slowdown = 1.2;
    /// Two multiply-adds of vectors start in a cycle.
    double multiply_add = 0.5;
    /// What the loads of a product's tile add to that, as measured on an Ice Lake.
    double load = 0.05;
    double broadcast = 0.3;
    /// Until the next multiply-add can use the result.
    double multiply_add_latency = 4;
    /// How fast vectors stream from the L2 cache.
    double l2_bytes_per_cycle = 32;
    /// The mispredicted branch at the end of a loop.
    double loop_exit = 15;
    /// Calling a routine of LAPACK, apart from its work.
    double lapack_call = 1000;
    /// Starting threads and waiting for them, at the slow end of one to twenty microseconds.
    double fork_and_join = 60000;

    // A matrix kernel does many multiply-adds in a cycle, so these two count multiply-adds.
    /// Calling such a kernel, which packs its operands.
    double kernel_call = 24 * 24 * 24;
    /// Waking a thread for it.
    double kernel_thread = 1 << 19;
  };

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = true;
  /// Whether it has instructions that convert between f16 and f32.
  bool converts_halves = true;
  /// Whether dividing a vector takes as long as thirty other instructions.
  bool divides_slowly = false;

  Caches caches;
  Costs costs;

  /// Differs between any two machines of this build, for the keys of caches of compiled code.
  std::string key() const;
};

/// For the choices that are made before the target is known, and whose results all targets share.
/// These may use only what is assumed.
inline constexpr Machine any_machine;

/// The same for NVIDIA's GPUs, all of it assumed.
struct GpuMachine {
  /// In instructions of one thread, which take about four cycles each.
  struct Costs {
    /// A load or a store, when the threads of a warp touch neighbouring elements.
    double access = 4;
    /// When they each touch a different cache line.
    double strided_access = 32;
    double warp_sync = 10;
    double block_sync = 40;
    double launch = 2000;
  };

  /// About as many as a large GPU needs to keep all its lanes busy.
  double saturating_threads = 1 << 16;
  /// About one for each multiprocessor.
  double concurrent_blocks = 100;
  double l2_bytes = 32 << 20;
  int registers_of_a_thread = 255;
  Costs costs;
};

inline constexpr GpuMachine any_gpu;

}  // namespace adjoin
