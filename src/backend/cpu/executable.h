#pragma once

#include "backend/cpu/machine_code.h"
#include "kernels/dispatch.h"
#include "support/fork_gate.h"

namespace adjoin::cpu {

/// Machine code for one function. Any number of threads may call it at once.
class Executable {
 public:
  using Compile = std::function<std::shared_ptr<const Executable>()>;

  /// While a profile is taken, calls go to what `with_lines` gives, if there is one.
  explicit Executable(Program program, Compile with_lines = {});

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
  /// As the first, from the arguments' addresses, for a function that has no donated ones.
  ir::Tensors run_on(std::vector<const void*> arguments) const;
  const std::vector<ResultType>& results() const { return program_.results; }

 private:
  const Executable& for_this_call() const;
  template <class Run>
  auto call(const Run& run) const;

  Program program_;
  LoadedCode code_;
  mutable kernels::PackedWeights packed_;
  Compile compile_with_lines_;
  mutable Mutex mutex_;
  mutable std::shared_ptr<const Executable> with_lines_;
};

}  // namespace adjoin::cpu
