// The code for all the traces outside `jit` that differ only in their data, sizes and offsets.
//
// Large work is optimised and compiled at once. Small work is interpreted until it has recurred,
// and is then compiled with no optimisation. That code has the interpreter's very bits, so no
// result depends on what has run before.
#pragma once

#include <atomic>

#include "backend/cpu/executable.h"
#include "trace/definitions.h"
#include "trace/eager/lift.h"

namespace adjoin::trace {

/// Any number of threads may run it.
class EagerProgram {
 public:
  enum class Tier : std::uint8_t { interpreted, literal_once_hot, optimised };

  /// With `has_lines`, a profile sees the lines of its ops.
  EagerProgram(ir::Function function, Modules modules, Tier tier, bool has_lines);

  /// `work` is the estimate for these arguments. An error may name the lines of another trace.
  ir::Tensors run(const ir::Tensors& arguments, double work) const;
  /// Null while it is interpreted.
  const cpu::Executable* code() const { return ready_.load(std::memory_order_acquire); }

 private:
  void compile() const;

  std::optional<ir::Function> function_;
  Modules modules_;
  Tier tier_;
  bool has_lines_;
  std::int64_t ops_;
  /// What is left of the time for which it is interpreted.
  mutable std::atomic<std::int64_t> nanoseconds_until_hot_;
  mutable std::atomic<int> runs_ = 0;
  mutable std::atomic<bool> is_being_compiled_ = false;
  mutable std::shared_ptr<const cpu::Executable> code_;
  mutable std::atomic<const cpu::Executable*> ready_ = nullptr;
};

/// Something that is made from a trace and run in its place, such as its gradient.
struct Derivation {
  /// With the trace, it must say all that the result depends on.
  std::string key;
  /// The trace's own parameters start at `first`. The result has the same parameters.
  std::function<ir::Function(const ir::Function& lifted, std::size_t first)> derive;
};

/// A program, with the sizes and the data of one trace.
struct BoundProgram {
  std::shared_ptr<const EagerProgram> program;
  ir::Tensors sizes;
  ir::Tensors data;
  double work = 0;
  /// Whether it was made from this very trace, and so has its lines.
  bool is_new = false;

  ir::Tensors run(const ir::Tensors& arguments) const;
};

/// Finds or makes the program for a repeatable trace, which `modules` keep the callees of.
BoundProgram program_for(const ir::Function& function, const Survey& survey, const Modules& modules,
                         const Derivation* derivation = nullptr);

}  // namespace adjoin::trace
