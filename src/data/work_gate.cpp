#include "data/work_gate.h"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

namespace adjoin::data {
namespace {

struct Gate {
  std::mutex mutex;
  std::condition_variable changed;
  int permits = 0;
  int forks = 0;
  bool is_ending = false;
};

// Never destroyed. A child gets a new one, since the old one counts waiters that it does not have.
Gate* current_gate = nullptr;
std::atomic<std::uint64_t> generation = 0;

void before_fork() {
  std::unique_lock lock(current_gate->mutex);
  ++current_gate->forks;
  current_gate->changed.wait(lock, [] { return current_gate->permits == 0; });
}

void after_fork_in_parent() {
  const std::scoped_lock lock(current_gate->mutex);
  --current_gate->forks;
  current_gate->changed.notify_all();
}

void after_fork_in_child() {
  current_gate = new Gate;
  ++generation;
}

void before_exit() {
  std::unique_lock lock(current_gate->mutex);
  current_gate->is_ending = true;
  current_gate->changed.wait(lock, [] { return current_gate->permits == 0; });
}

Gate& gate() {
  [[maybe_unused]] static const bool is_installed = [] {
    current_gate = new Gate;
    return pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0 &&
           std::atexit(before_exit) == 0;
  }();
  return *current_gate;
}

bool enter() {
  std::unique_lock lock(gate().mutex);
  gate().changed.wait(lock, [] { return gate().forks == 0; });
  if (gate().is_ending) return false;
  ++gate().permits;
  return true;
}

}  // namespace

WorkPermit::WorkPermit() : is_granted_(enter()) {}

WorkPermit::~WorkPermit() {
  if (!is_granted_) return;
  const std::scoped_lock lock(gate().mutex);
  --gate().permits;
  gate().changed.notify_all();
}

std::uint64_t process_generation() {
  gate();
  return generation;
}

}  // namespace adjoin::data
