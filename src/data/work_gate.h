// Keeps background work from straddling a fork or the end of the process.
//
// A child has only the thread that forked, so any lock that a worker held, such as the memory
// pool's, would stay locked in it for ever. A fork therefore waits for the work in hand.
#pragma once

#include <cstdint>

namespace adjoin::data {

class WorkPermit {
 public:
  /// Waits while the process forks.
  WorkPermit();
  WorkPermit(const WorkPermit&) = delete;
  WorkPermit& operator=(const WorkPermit&) = delete;
  WorkPermit(WorkPermit&&) = delete;
  WorkPermit& operator=(WorkPermit&&) = delete;
  ~WorkPermit();

  /// False once the process is ending.
  bool is_granted() const { return is_granted_; }

 private:
  bool is_granted_;
};

/// Changes in the child of each fork.
std::uint64_t process_generation();

}  // namespace adjoin::data
