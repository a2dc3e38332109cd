// The settings of `debug`, as the tracer and `jit` see them.
#pragma once

#include <unordered_map>

#include "backend/cpu/executable.h"

namespace adjoin::trace {

bool is_jit_disabled();
bool is_checking_nans();
/// Throws ValueError if it is.
void refuse_nan_checks_on_gpu();

/// Throws ValueError if a result holds a NaN. `compiled`, if there is one, spares the interpreter
/// the runs that have none; it is for functions without effects, which can run twice.
ir::Tensors run_without_nans(const ir::Function& function, const cpu::Executable* compiled,
                             const ir::Tensors& arguments, int threads = 0);

/// Warns, once, when a loop in the user's language makes a trace huge.
class UnrollingAlarm {
 public:
  /// While one lives, this thread's calls are the library's own, and say nothing of the user's
  /// loops.
  class InLibrary {
   public:
    InLibrary() { ++depth(); }
    InLibrary(const InLibrary&) = delete;
    InLibrary& operator=(const InLibrary&) = delete;
    InLibrary(InLibrary&&) = delete;
    InLibrary& operator=(InLibrary&&) = delete;
    ~InLibrary() { --depth(); }

    static int& depth();
  };

  void count_call(Location where);

 private:
  std::size_t calls_ = 0;
  std::unordered_map<const char*, std::unordered_map<int, std::size_t>> calls_by_line_;
  bool has_warned_ = false;
};

}  // namespace adjoin::trace
