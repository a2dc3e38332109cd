// A copy of a contended accumulator for each chunk of a nest's iterations, and their sum.
#pragma once

#include "loops/gpu/kernel_writer.h"

namespace adjoin::gpu {

class Copies {
 public:
  /// `accumulators` belong to the source function, and `host` has the host's copies of them. A unit
  /// of the kernel runs one chunk, at one choice of the indices of the levels that keep their adds
  /// apart. This appends the allocations, and clears those that the units cannot.
  Copies(ir::Builder& builder, const Nest& nest, const Contention& contention,
         const ir::Cloner& host, ir::Value* chunks, int team, bool is_aligned);

  /// Runs `unit`, during which `writer` adds to the chunk's copies. `spread` are the unit's
  /// indices, of which the last counts vectors of `width`.
  ir::Values run_unit(KernelWriter& writer, ir::Value* chunk, const ir::Values& spread, int width,
                      const std::function<ir::Values()>& unit) const;

  /// Appends kernels that add the copies to their accumulators, and the releases. Their sum takes
  /// the place of what is in an accumulator that is `uncleared`.
  void add_up(std::int64_t most_chunks, const ir::Values& uncleared) const;

 private:
  enum class Way : std::uint8_t {
    in_scratch,   // The unit has the whole copy, and adds to registers or shared memory.
    one_element,  // The unit has one element of it, which it clears.
    cleared,      // Another kernel has cleared it.
  };

  struct Copy {
    ir::Value* source;
    ir::Value* accumulator;
    ir::Value* chunks;
    Way way;
  };

  ir::Value* flat(ir::Value* buffer, const ir::Dims& leading = {}) const;

  ir::Builder& b_;
  ir::Value* chunks_;
  int team_;
  bool is_aligned_;
  std::vector<Copy> copies_;
};

}  // namespace adjoin::gpu
