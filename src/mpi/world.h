// This process's place among the ranks, from its first question to its end.
//
// No rank is left waiting for one that will not come. Before each collective the ranks compare a
// hash of it, and the end of a program counts as a collective too. A rank that fails ends the job.
#pragma once

#include <atomic>
#include <functional>
#include <string_view>

#include "adjoin/error.h"
#include "mpi/api.h"

namespace adjoin::mpi {

class World {
 public:
  /// The first call joins the other ranks, if there are any. Throws ValueError if there should be
  /// and it cannot.
  static World& get(Location where);

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Runs `transfer` once every rank has come with the same `purpose`. Otherwise it throws
  /// ValueError on all of them. Only for a world of several ranks, as is all that follows.
  void meet(const std::string& purpose, Location where, const std::function<void()>& transfer);

  const Api& api() const { return mpi_; }
  Handle communicator() const { return communicator_; }
  /// Ends the job unless a call's `status` is success, since MPI cannot go on after a failure.
  void check(int status) const;
  /// A transfer moves on only while MPI is being called, so only the other waits ever sleep. That
  /// for the ranks can be interrupted.
  enum class Wait : std::uint8_t { for_transfer, for_ranks, for_the_end };
  void wait(Handle request, Wait kind = Wait::for_transfer) const;

  /// Reports the cause with this rank's number, and ends every rank.
  [[noreturn]] void end_job(std::string_view cause, int status = 1) const;

 private:
  World();
  void join(const std::optional<Launcher>& launcher);
  /// Unless the user has chosen a number of threads.
  void share_the_cores() const;
  void watch_for_the_end();
  void require_usable(Location where) const;
  bool agree(const std::string& purpose, Wait kind);
  /// Gathers what each rank came for, and gives the lowest rank's that differs from this one's.
  std::string find_dissent(const std::string& purpose, Location where) const;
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
  /// After an interrupted wait, the other ranks are at a meeting that this one has left.
  bool is_out_of_step_ = false;
  /// MPI may write here after such a wait.
  std::uint64_t sum_of_hashes_ = 0;
};

}  // namespace adjoin::mpi
