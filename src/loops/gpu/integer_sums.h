// Reproducible sums of floats that threads add to in any order.
//
// Atomic adds of floats would round differently from run to run, but those of integers do not. So
// the loop runs twice. The first run finds the exponent of each element's largest term. The second
// adds the terms as fixed-point numbers on that scale, which have at least 19 bits more than the
// element's type, in digits that leave room for the carries of 2^39 terms.
#pragma once

#include "loops/gpu/touched_rows.h"

namespace adjoin::gpu {

class IntegerSums {
 public:
  /// Where an add goes. That may be a view of the accumulator, and `part` takes the same view of
  /// another buffer. With touched rows it is the whole accumulator.
  struct Target {
    std::function<ir::Value*(ir::Value* buffer)> part;
    ir::Values indices;
  };

  /// Appends the allocations, and a kernel that clears them.
  IntegerSums(ir::Builder& builder, ir::Value* accumulator, std::optional<TouchedRows> touched);

  bool has_touched_rows() const { return touched_.has_value(); }

  /// These replace an `acc_add`, `measure` in the first run and `add` in the second.
  void measure(const Target& target, ir::Value* term) const;
  void add(const Target& target, ir::Value* term) const;

  /// Appends a kernel that adds the sums to the accumulator, and the releases.
  void finish() const;

 private:
  ir::Values in_scratch(ir::Values indices) const;

  ir::Builder& b_;
  ir::Value* accumulator_;
  std::optional<TouchedRows> touched_;
  ir::Value* exponents_ = nullptr;
  /// The highest first.
  ir::Values digits_;
};

}  // namespace adjoin::gpu
