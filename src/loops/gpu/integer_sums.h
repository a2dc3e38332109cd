// Reproducible sums of floats that threads add to in any order.
//
// Atomic adds of floats would round differently from run to run, but those of integers do not. So
// the loop runs twice. The first run finds the exponent of each element's largest term. The second
// adds the terms as fixed-point numbers on that scale, which have at least 19 bits more than the
// element's type, in digits that leave room for the carries of 2^39 terms.
#pragma once

#include "ir/builder.h"

namespace adjoin::gpu {

class IntegerSums {
 public:
  /// An add may go to a view of the accumulator. This takes the same view of another buffer.
  using SamePart = std::function<ir::Value*(ir::Value* buffer)>;

  /// Appends the allocations, and a kernel that clears them.
  IntegerSums(ir::Builder& builder, ir::Value* accumulator);

  /// These replace an `acc_add`, `measure` in the first run and `add` in the second.
  void measure(const SamePart& part, ir::Value* term, const ir::Values& indices) const;
  void add(const SamePart& part, ir::Value* term, const ir::Values& indices) const;

  /// Appends a kernel that adds the sums to the accumulator, and the releases.
  void finish() const;

 private:
  ir::Builder& b_;
  ir::Value* accumulator_;
  ir::Value* exponents_ = nullptr;
  /// The highest first.
  ir::Values digits_;
};

}  // namespace adjoin::gpu
