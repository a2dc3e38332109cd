// What `jit` keeps for a function that branches on `Scalar`s: code for each path that recurs.
//
// The code of a path checks every branch, so it either gives the right answer or fails. After a
// failure it tries the path that followed the same failure last time. If none fits, the function
// itself runs, as it would without `jit`, and a path that has run like that often enough is
// compiled.
#pragma once

#include "adjoin/jit.h"
#include "backend/cpu/executable.h"
#include "support/fork_gate.h"
#include "trace/record/watcher.h"
#include "trace/to_ir.h"

namespace adjoin::trace {

/// Hashes the branches that this thread takes while it lives. The hash only counts paths, so two
/// that share one cost time and nothing else.
class PathKey final : public detail::BranchWatcher {
 public:
  std::uint64_t value() const { return value_; }

  void saw(bool outcome, Location /*where*/) override { saw_number(outcome ? 1 : 2); }
  void saw_number(std::uint64_t bits) override;

 private:
  std::uint64_t value_ = 1;
};

struct PathCode {
  std::shared_ptr<const cpu::Executable> executable;
  std::shared_ptr<const void> result_pattern;
  Forms result_forms;
  /// A measure of the memory that it holds.
  std::size_t ops = 0;
};

/// The leaves of a compiled function's results.
Leaves result_leaves(ir::Tensors outputs, const Forms& forms);

/// Any number of threads may call it.
class Paths {
 public:
  using Code = std::shared_ptr<const PathCode>;

  struct Call {
    const ir::Tensors& arguments;
    int threads = 0;
    detail::FunctionRef<detail::ErasedTree()> run_eagerly;
    /// Gives null if the arguments' path cannot be compiled.
    detail::FunctionRef<Code()> compile;
  };

  detail::ErasedTree run(const Call& call);
  /// With null, the path is never compiled.
  void add(std::uint64_t key, Code code);

 private:
  struct Path {
    Code code;
    /// Without code, how often it has run. It is negative once that no longer counts.
    std::int64_t runs = 0;
    std::uint64_t last_call = 0;
  };

  Code code_for(std::uint64_t key);
  std::uint64_t first_to_try();
  std::uint64_t next_to_try(std::uint64_t failure);
  void note_success(std::uint64_t key);
  /// Says whether the path is now to be compiled.
  bool note_eager_run(std::uint64_t key, std::span<const std::uint64_t> failures);
  void evict();

  Mutex mutex_;
  std::unordered_map<std::uint64_t, Path> paths_;
  /// For a path and the way that it failed, the path that the call turned out to take.
  std::unordered_map<std::uint64_t, std::uint64_t> successors_;
  std::uint64_t first_ = 0;
  std::uint64_t latest_ = 0;
  std::size_t streak_ = 0;
  std::size_t misses_ = 0;
  std::uint64_t calls_ = 0;
  std::int64_t compilations_ = 0;
};

}  // namespace adjoin::trace
