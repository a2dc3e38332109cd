#include "support/fork_gate.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>

namespace adjoin {
namespace {

constexpr std::size_t kinds = static_cast<std::size_t>(Work::brief) + 1;

/// For each kind of work, the count of threads that are doing it, and of forks that wait for them.
std::array<std::atomic<int>, kinds> workers{};
std::array<std::atomic<int>, kinds> forks{};
thread_local std::array<int, kinds> own_permits{};

std::atomic<std::uint64_t> generation = 0;
std::atomic<bool> is_ending = false;

/// OpenMP resets the affinity of a fork's child to all cores, so we save the mask and restore it.
thread_local std::optional<cpu_set_t> cores_at_fork;

/// Polls, since a fork could leave a condition variable in a bad state. Forks are rare.
void wait_until_at_most(const std::atomic<int>& count, int most) {
  while (count > most) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

int own_share(std::size_t kind) { return own_permits[kind] > 0 ? 1 : 0; }

void before_fork() {
  if (sched_getaffinity(0, sizeof(cpu_set_t), &cores_at_fork.emplace()) != 0) cores_at_fork.reset();
  for (std::size_t kind = 0; kind < kinds; ++kind) {
    ++forks[kind];
    wait_until_at_most(workers[kind], own_share(kind));
  }
}

void after_fork_in_parent() {
  for (std::atomic<int>& count : forks) --count;
}

void after_fork_in_child() {
  for (std::size_t kind = 0; kind < kinds; ++kind) {
    forks[kind] = 0;
    workers[kind] = own_share(kind);
  }
  ++generation;
  if (cores_at_fork) sched_setaffinity(0, sizeof(cpu_set_t), &*cores_at_fork);
}

void before_exit() {
  constexpr auto kind = static_cast<std::size_t>(Work::background);
  is_ending = true;
  wait_until_at_most(workers[kind], own_share(kind));
}

int install() {
  // OpenMP's fork handler takes a lock that running work needs, so it must run after ours. Handlers
  // run in reverse order of registration, so initialise OpenMP first.
  omp_get_max_threads();
  return pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

[[maybe_unused]] const int installed = install();

}  // namespace

void take_permit(Work work) {
  const auto kind = static_cast<std::size_t>(work);
  if (own_permits[kind]++ > 0) return;
  const bool is_awaited = std::any_of(own_permits.begin() + kind + 1, own_permits.end(),
                                      [](int permits) { return permits > 0; });
  ++workers[kind];
  while (forks[kind] > 0 && !is_awaited) {
    --workers[kind];
    wait_until_at_most(forks[kind], 0);
    ++workers[kind];
  }
}

void return_permit(Work work) {
  const auto kind = static_cast<std::size_t>(work);
  if (--own_permits[kind] == 0) --workers[kind];
}

bool has_permit() {
  return std::ranges::any_of(own_permits, [](int permits) { return permits > 0; });
}

std::uint64_t process_generation() { return generation; }

bool is_process_ending() {
  // Registered late, so that it runs before the destructors of the statics that background work
  // uses.
  [[maybe_unused]] static const int registered = std::atexit(before_exit);
  return is_ending;
}

}  // namespace adjoin
