// A hook on the C++ branches that code takes on `Scalar`s, constant or not.
#pragma once

#include <optional>
#include <utility>

#include "adjoin/detail/record.h"

namespace adjoin::detail {

/// While it lives, it is this thread's watcher.
class BranchWatcher {
 public:
  BranchWatcher() : outer_(std::exchange(cursor.watcher, this)) {}
  BranchWatcher(const BranchWatcher&) = delete;
  BranchWatcher& operator=(const BranchWatcher&) = delete;
  BranchWatcher(BranchWatcher&&) = delete;
  BranchWatcher& operator=(BranchWatcher&&) = delete;
  virtual ~BranchWatcher() { cursor.watcher = outer_; }

  /// May take a branch in place of its values.
  virtual std::optional<bool> choose(Number /*flag*/, Location /*where*/) { return std::nullopt; }
  /// Hears the outcome of any other branch.
  virtual void saw(bool outcome, Location where) = 0;
  /// Hears an integer that was read from a `Scalar`, or the key of a whole path.
  virtual void saw_number(std::uint64_t /*bits*/) {}

 private:
  BranchWatcher* outer_;
};

}  // namespace adjoin::detail
