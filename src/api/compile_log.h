// Says why a function is compiled, for `debug::log_compiles`.
#pragma once

#include "adjoin/jit.h"
#include "support/fork_gate.h"
#include "trace/dynamic_axes.h"

namespace adjoin::trace {

/// Any number of threads may use it.
class CompileLog {
 public:
  /// Remembers the arguments of a compilation, and logs how they differ from the nearest before.
  void add(Location where, const std::vector<detail::ArgumentNote>& notes,
           const detail::Leaves& leaves, const SizeSlots& slots);

 private:
  struct Argument {
    detail::ArgumentNote note;
    std::vector<std::string> types;
  };
  using Arguments = std::vector<Argument>;

  static std::vector<std::string> changes(const Arguments& before, const Arguments& now);

  Mutex mutex_;
  std::vector<Arguments> earlier_;
  std::size_t count_ = 0;
};

}  // namespace adjoin::trace
