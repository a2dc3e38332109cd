#pragma once

#include <functional>
#include <memory>
#include <string>

#include "ir/ir.h"

namespace adjoin::cpu {

/// Machine code for one function. Any number of threads may call it at once.
class Executable {
 public:
  /// Compiles a function whose buffers are assigned. `dump`, if set, is given the LLVM IR and the
  /// assembly, each under a title.
  using Dump = std::function<void(const std::string& title, const std::string& text)>;
  explicit Executable(const ir::Function& function, const Dump& dump = {});
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  Executable(Executable&&) = delete;
  Executable& operator=(Executable&&) = delete;
  ~Executable();

  /// The arguments must have the parameters' types. With `threads` = 0, OpenMP decides.
  ir::Tensors operator()(const ir::Tensors& arguments, int threads = 0) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The width of this processor's vectors, or ADJOIN_VECTOR_BITS if that is narrower.
int vector_bytes();

}  // namespace adjoin::cpu
