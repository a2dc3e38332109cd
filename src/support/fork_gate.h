// Keeps work that holds locks from straddling a fork.
//
// A child has only the thread that forked, so a lock that another thread held, ours or LLVM's,
// would stay locked in it for ever. Such work therefore takes a permit, and a fork waits until none
// is out.
#pragma once

#include <cstdint>
#include <mutex>

namespace adjoin {

/// A fork waits for these in order, so each may wait for threads that do a later kind. None may
/// wait for the host, since the thread that forks may hold its locks, such as Python's.
enum class Work : std::uint8_t {
  background,  // A loader's.
  lengthy,     // Compiling, and library kernels.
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

/// For a thread that has a permit for background work. The end of the process waits for that work,
/// and no more of it may start once this is true.
bool is_process_ending();

}  // namespace adjoin
