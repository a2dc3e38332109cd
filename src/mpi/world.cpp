#include "mpi/world.h"

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "mpi/cores.h"
#include "mpi/hash.h"
#include "runtime/interrupt.h"
#include "runtime/threads.h"
#include "support/errors.h"
#include "support/fork_gate.h"

namespace adjoin::mpi {
namespace {

using namespace runtime;

using namespace std::chrono_literals;

constexpr auto longest_spin = 5ms;
constexpr auto longest_sleep = 1ms;
/// A launcher drops the output that it has not yet passed on when the job ends.
constexpr auto time_to_flush_output = 200ms;

/// What one rank tells the others when they disagree.
struct Report {
  std::uint64_t hash;
  std::array<char, 504> text;
};

std::string excerpt(std::string_view text) {
  constexpr std::size_t length = 300;
  return text.size() <= length ? std::string(text) : fmt::format("{}...", text.substr(0, length));
}

std::string describe_uncaught() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
    return "std::terminate was called";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of an unknown type";
  }
}

}  // namespace

World& World::get(Location where) {
  try {
    // Never destroyed, since it still communicates while the process exits.
    static auto* const world = new World;
    return *world;
  } catch (const ValueError& error) {
    throw ValueError(where, error.what());
  }
}

World::World() : generation_(process_generation()) {
  const std::optional<Launcher> launcher = find_launcher();
  const bool may_have_company =
      launcher ? !launcher->is_size_exact || launcher->size > 1 : is_library_named();
  if (may_have_company || is_started_by_host()) join(launcher);
}

void World::join(const std::optional<Launcher>& launcher) {
  mpi_ = load_api(launcher);
  int flag = 0;
  check(mpi_.finalized(&flag));
  if (flag != 0) fail(ErrorKind::value, {}, "MPI has been finalised; use the ranks before that");
  check(mpi_.initialized(&flag));
  has_started_mpi_ = flag == 0;
  int level = 0;
  check(has_started_mpi_ ? mpi_.init_thread(nullptr, nullptr, mpi_.thread_serialized, &level)
                         : mpi_.query_thread(&level));
  allows_any_thread_ = level >= mpi_.thread_serialized;
  check(mpi_.comm_rank(mpi_.world, &rank_));
  check(mpi_.comm_size(mpi_.world, &size_));
  if (launcher && !launcher->allows(size_)) {
    fail(ErrorKind::value, {},
         "a launcher started this program with {}, but MPI counts {} among the ranks; this library "
         "is not the launcher's: {}; set ADJOIN_MPI_LIBRARY to the one that is",
         launcher->evidence, size_, mpi_.description);
  }
  if (launcher && launcher->rank.value_or(rank_) != rank_) {
    fail(ErrorKind::value, {},
         "a launcher started this program with {}={}, but MPI calls it rank {}; this library is "
         "not the launcher's: {}; set ADJOIN_MPI_LIBRARY to the one that is",
         launcher->rank_variable, launcher->rank.value_or(0), rank_, mpi_.description);
  }
  // A private communicator, so that our messages cannot be confused with the host's.
  check(mpi_.comm_dup(mpi_.world, &communicator_));
  if (size_ > 1) share_the_cores();
  watch_for_the_end();
}

void World::share_the_cores() const {
  const Cores own = Cores::of_this_process();
  std::vector<Cores> all(size_);
  Handle request = 0;
  check(mpi_.iallgather(&own, sizeof own, mpi_.byte, all.data(), sizeof own, mpi_.byte,
                        communicator_, &request));
  wait(request);
  if (!std::getenv("OMP_NUM_THREADS")) limit_default_threads(own.share_among(all));
}

void World::watch_for_the_end() {
  static World* world = this;
  // MPI_Finalize, whoever calls it, first deletes the attributes of MPI_COMM_SELF. So an
  // attribute's destructor serves as a hook.
  const auto never_copy = [](Handle, int, void*, void*, void*, int* is_copied) {
    return *is_copied = 0;
  };
  const auto on_delete = [](Handle, int, void*, void*) {
    world->on_finalize();
    return 0;
  };
  int key = 0;
  check(mpi_.comm_create_keyval(never_copy, on_delete, &key, nullptr));
  check(mpi_.comm_set_attr(mpi_.self, key, nullptr));
  ::on_exit([](int status, void*) { world->on_exit(status); }, nullptr);
  if (size_ == 1) return;
  static const std::terminate_handler earlier = std::set_terminate([] {
    if (world->is_running()) world->end_job(describe_uncaught());
    earlier();
  });
}

bool World::is_running() const {
  if (generation_ != process_generation()) return false;
  int has_ended = 0;
  mpi_.finalized(&has_ended);
  return has_ended == 0;
}

void World::on_exit(int status) const {
  if (!is_running()) return;
  if (status != 0 && size_ > 1) end_job(fmt::format("it exited with status {}", status), status);
  if (has_started_mpi_) mpi_.finalize();
}

void World::on_finalize() {
  if (size_ == 1) return;
  if (is_out_of_step_ || is_busy_) end_job("it ended in the middle of a collective");
  // A rank that calls a collective meanwhile gets an error. It may catch that and go on, so repeat.
  const std::string purpose = "the end of its program";
  while (!agree(purpose, Wait::for_the_end)) describe_mismatch(purpose, {});
}

void World::end_job(std::string_view cause, int status) const {
  std::fflush(nullptr);
  fmt::print(stderr, "adjoin: rank {} of {} ends the job: {}\n", rank_, size_, cause);
  std::this_thread::sleep_for(time_to_flush_output);
  if (mpi_.abort && is_running()) mpi_.abort(mpi_.world, status);
  std::_Exit(status);
}

void World::check(int status) const {
  if (status != 0) end_job(fmt::format("a call of MPI failed with the code {}", status));
}

void World::wait(Handle request, Wait kind) const {
  const auto start = std::chrono::steady_clock::now();
  for (int is_done = 0;;) {
    check(mpi_.test(&request, &is_done, mpi_.status_ignore));
    if (is_done != 0) return;
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited < longest_spin || kind == Wait::for_transfer) {
      std::this_thread::yield();
    } else {
      if (kind == Wait::for_ranks) poll_for_interrupt();
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 256, longest_sleep));
    }
  }
}

bool World::agree(const std::string& purpose, Wait kind) {
  const std::uint64_t hash = sum_of_hashes_ = hash_of(purpose);
  Handle request = 0;
  check(mpi_.iallreduce(std::bit_cast<const void*>(mpi_.in_place), &sum_of_hashes_, 1, mpi_.u64,
                        mpi_.sum, communicator_, &request));
  is_out_of_step_ = true;
  wait(request, kind);
  is_out_of_step_ = false;
  return sum_of_hashes_ == hash * size_;
}

std::string World::describe_mismatch(const std::string& purpose, Location where) const {
  Report own{.hash = hash_of(purpose), .text = {}};
  std::string text = excerpt(purpose);
  if (where.file) text += fmt::format(" ({}:{})", where.file, where.line);
  text.copy(own.text.data(), own.text.size() - 1);
  std::vector<Report> all(size_);
  Handle request = 0;
  check(mpi_.iallgather(&own, sizeof own, mpi_.byte, all.data(), sizeof own, mpi_.byte,
                        communicator_, &request));
  wait(request);
  const auto other =
      std::ranges::find_if(all, [&](const Report& each) { return each.hash != own.hash; });
  invariant(other != all.end(), "the ranks disagree, and all say the same");
  return fmt::format("rank {} is at {}", other - all.begin(), other->text.data());
}

void World::require_usable(Location where) const {
  if (generation_ != process_generation())
    fail(ErrorKind::value, where, "the child of a fork is not a rank; communicate in its parent");
  if (!is_running())
    fail(ErrorKind::value, where, "MPI has been finalised; use the ranks before that");
  if (is_out_of_step_) {
    fail(ErrorKind::value, where,
         "an earlier collective was interrupted, so this rank is out of step; end the program");
  }
  int is_main = 1;
  if (!allows_any_thread_) check(mpi_.is_thread_main(&is_main));
  if (is_main == 0) {
    fail(ErrorKind::value, where,
         "this MPI allows calls from its main thread only; initialise it with "
         "MPI_THREAD_SERIALIZED");
  }
}

void World::meet(const std::string& purpose, Location where,
                 const std::function<void()>& transfer) {
  if (is_busy_.exchange(true)) {
    fail(ErrorKind::value, where,
         "two threads of rank {} are in collectives at once, so they have no order; use one",
         rank_);
  }
  const auto leave = [](std::atomic<bool>* is_busy) { *is_busy = false; };
  const std::unique_ptr<std::atomic<bool>, decltype(leave)> turn(&is_busy_);
  require_usable(where);
  if (!agree(purpose, Wait::for_ranks)) {
    fail(ErrorKind::value, where,
         "the ranks disagree: rank {} is at {}, but {}; every rank must reach the same "
         "collectives in the same order, with the same types and shapes",
         rank_, excerpt(purpose), describe_mismatch(purpose, where));
  }
  transfer();
}

}  // namespace adjoin::mpi
