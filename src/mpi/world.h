// This process's rank and its connection to the others, from first use until exit.
//
// A mismatch between the ranks is an error and never a deadlock. Before each collective the ranks
// compare a hash of its description, and the end of a program counts as a collective too. A rank
// that fails ends the job.
#pragma once

#include <atomic>
#include <functional>
#include <string_view>

#include "adjoin/error.h"
#include "mpi/api.h"

namespace adjoin::mpi {

class World {
 public:
  /// The first call connects to the other ranks, if there are any. Throws ValueError if a launcher
  /// started several and they cannot be reached.
  static World& get(Location where);

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Runs `transfer` once every rank has called this with the same `purpose`. If the purposes
  /// differ, it throws ValueError on all ranks. This and all that follows need more than one rank.
  void meet(const std::string& purpose, Location where, const std::function<void()>& transfer);

  const Api& api() const { return mpi_; }
  Handle communicator() const { return communicator_; }
  /// Ends the job unless a call's `status` is success, since MPI cannot go on after a failure.
  void check(int status) const;
  /// A transfer makes progress only inside calls of MPI, so `for_transfer` spins, while the other
  /// two may sleep. `for_ranks` can be interrupted.
  enum class Wait : std::uint8_t { for_transfer, for_ranks, for_the_end };
  void wait(Handle request, Wait kind = Wait::for_transfer) const;

  /// Reports the cause with this rank's number, and ends every rank.
  [[noreturn]] void end_job(std::string_view cause, int status = 1) const;

 private:
  World();
  void join(const std::optional<Launcher>& launcher);
  /// Limits the default number of threads to this rank's share of the cores, unless the user set
  /// it.
  void share_the_cores() const;
  void watch_for_the_end();
  void require_usable(Location where) const;
  bool agree(const std::string& purpose, Wait kind);
  /// Gathers every rank's purpose, and describes the lowest rank whose purpose differs from ours.
  std::string describe_mismatch(const std::string& purpose, Location where) const;
  void on_finalize();
  void on_exit(int status) const;
  bool is_running() const;

  int rank_ = 0;
  int size_ = 1;
  Api mpi_{};
  Handle communicator_ = 0;
  bool has_started_mpi_ = false;
  bool allows_any_thread_ = true;
  std::uint64_t generation_ = 0;
  std::atomic<bool> is_busy_ = false;
  /// Set by an interrupted wait: the other ranks are still in a collective that this one has left.
  bool is_out_of_step_ = false;
  /// A member and not a local, since MPI may still write it after an interrupted wait.
  std::uint64_t sum_of_hashes_ = 0;
};

}  // namespace adjoin::mpi
