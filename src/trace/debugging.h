// The settings of `debug`, as the tracer and `jit` see them.
#pragma once

#include <unordered_map>

#include "backend/cpu/executable.h"

namespace adjoin::trace {

bool is_jit_disabled();
bool is_checking_nans();
/// Throws ValueError if NaNs are being checked.
void refuse_nan_checks_on_gpu();

bool is_logging_compiles();
/// Does nothing unless that is so.
void log_compilation(Location where, std::string_view message);

/// Runs a function, and throws ValueError if a result holds a NaN. If `compiled` is given it runs
/// first, and the interpreter only if there is a NaN. So pass it only for a function without
/// effects.
ir::Tensors run_without_nans(const ir::Function& function, const cpu::Executable* compiled,
                             const ir::Tensors& arguments, int threads = 0);

/// Warns, once, when a loop in the user's language makes a trace huge.
class UnrollingAlarm {
 public:
  /// While one lives, this thread's calls are Adjoin's own, and do not count as iterations of a
  /// user's loop.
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
