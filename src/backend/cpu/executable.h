#pragma once

#include "backend/cpu/machine_code.h"
#include "kernels/dispatch.h"

namespace adjoin::cpu {

/// Machine code for one function. Any number of threads may call it at once.
class Executable {
 public:
  explicit Executable(Program program);

  /// The arguments must have the parameters' types. With `threads` = 0, OpenMP decides. A
  /// donated one may be overwritten, if nothing but `arguments` refers to its elements.
  ir::Tensors operator()(const ir::Tensors& arguments, int threads = 0) const;
  /// The same, but if a check fails it gives nothing, and sets `failure` to a hash of the place and
  /// the details. That is much quicker than an exception.
  std::optional<ir::Tensors> attempt(const ir::Tensors& arguments, int threads,
                                     std::uint64_t& failure) const;
  /// As the first, on the caller's memory, for a function with constant shapes. A result that is
  /// built in a donated argument must be given that argument's memory.
  void run_in(std::vector<const void*> arguments, std::span<void* const> results) const;
  const std::vector<ResultType>& results() const { return program_.results; }

 private:
  Program program_;
  LoadedCode code_;
  mutable kernels::PackedWeights packed_;
};

}  // namespace adjoin::cpu
