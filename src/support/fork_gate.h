// Delays a fork until no other thread holds a lock.
//
// A child has only the thread that forked, so a lock that another thread held, ours or LLVM's,
// would stay locked in the child for ever. Work that takes locks therefore first takes a permit,
// and a fork waits until all permits are returned.
#pragma once

#include <cstdint>
#include <mutex>

namespace adjoin {

/// A fork waits for these kinds in order, so work of one kind may wait for work of a later kind. No
/// work may wait for the host, since the forking thread may hold the host's locks, such as the GIL.
enum class Work : std::uint8_t {
  background,  // A data loader's threads.
  lengthy,     // Compiling, and BLAS and oneDNN kernels.
  brief,
};

/// Waits while the process forks, unless this thread has a permit of this kind or a later one.
void take_permit(Work work);
void return_permit(Work work);
bool has_permit();

class Permit {
 public:
  explicit Permit(Work work) : work_(work) { take_permit(work); }
  Permit(const Permit&) = delete;
  Permit& operator=(const Permit&) = delete;
  Permit(Permit&&) = delete;
  Permit& operator=(Permit&&) = delete;
  ~Permit() { return_permit(work_); }

 private:
  Work work_;
};

/// A mutex that is never held when the process forks.
template <class Base, Work work = Work::brief>
class ForkSafe {
 public:
  void lock() {
    take_permit(work);
    base_.lock();
  }
  void unlock() {
    base_.unlock();
    return_permit(work);
  }
  void lock_shared() {
    take_permit(work);
    base_.lock_shared();
  }
  void unlock_shared() {
    base_.unlock_shared();
    return_permit(work);
  }

 private:
  Base base_;
};

using Mutex = ForkSafe<std::mutex>;

/// Changes in the child of each fork.
std::uint64_t process_generation();

/// For a thread that holds a permit for background work. Exit waits for such work, and none may
/// start once this is true.
bool is_process_ending();

}  // namespace adjoin
