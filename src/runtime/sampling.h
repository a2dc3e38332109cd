// Samples where generated code spends its time.
//
// While a profile is taken, each thread that calls such code gets a timer. Its signal charges the
// time since the last one to the mark of the instruction that it interrupted. A caller takes its
// share of every threaded loop and then waits for the rest, so workers need no timer, and the times
// are those of a clock on the wall.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "runtime/memory_use.h"
#include "support/code_map.h"

namespace adjoin::runtime {

extern std::atomic<bool> profile_is_running;
inline bool is_profiling() { return profile_is_running.load(std::memory_order_relaxed); }

/// The samples of one program, or of what one line runs outside `jit`.
struct Tally {
  Tally(std::shared_ptr<const CodeMap> code, const void* first_byte)
      : map(std::move(code)), entry(first_byte), nanoseconds(map->marks.size()) {}

  /// Zero, the call as a whole, for an address outside the program.
  std::size_t mark_at(std::uintptr_t address) const;

  std::shared_ptr<const CodeMap> map;
  /// Null for a line.
  const void* entry;
  std::vector<std::atomic<std::int64_t>> nanoseconds;
};

struct Samples {
  std::vector<std::shared_ptr<const Tally>> tallies;
  MemoryUse::Peak memory;
  /// The seconds of each stage of compiling.
  std::map<std::string, double> stages;
};

/// Throws ValueError at `where` if a profile is being taken already.
void start_sampling(Location where);
Samples stop_sampling();
void add_compile_time(std::string_view stage, double seconds);
double compile_time_so_far();

/// While it lives, this thread's time goes to a program or to a line. With neither, to nothing.
class Sampled {
 public:
  Sampled() {
    if (is_profiling()) enter(nullptr, nullptr, {});
  }
  Sampled(const std::shared_ptr<const CodeMap>& map, const void* entry) {
    if (is_profiling() && map) enter(map, entry, {});
  }
  explicit Sampled(Location line) {
    if (is_profiling()) enter(nullptr, nullptr, line.file ? line : Location{"", 0});
  }
  Sampled(const Sampled&) = delete;
  Sampled& operator=(const Sampled&) = delete;
  Sampled(Sampled&&) = delete;
  Sampled& operator=(Sampled&&) = delete;
  ~Sampled() {
    if (has_entered_) leave();
  }

  /// Null if this thread's time goes to nothing.
  static const Tally* current();

 private:
  void enter(const std::shared_ptr<const CodeMap>& map, const void* entry, Location line);
  void leave();

  bool has_entered_ = false;
  Tally* outer_ = nullptr;
  const void* outer_caller_ = nullptr;
};

/// While it lives, time outside generated code goes to the instruction that called out of it.
class CalledFrom {
 public:
  explicit CalledFrom(const void* return_address) {
    if (is_active_) outer_ = exchange(return_address);
  }
  CalledFrom(const CalledFrom&) = delete;
  CalledFrom& operator=(const CalledFrom&) = delete;
  CalledFrom(CalledFrom&&) = delete;
  CalledFrom& operator=(CalledFrom&&) = delete;
  ~CalledFrom() {
    if (is_active_) exchange(outer_);
  }

 private:
  static const void* exchange(const void* caller);

  bool is_active_ = is_profiling();
  const void* outer_ = nullptr;
};

// These three are for a profile that is being taken. A block is charged to the instruction that
// asked for it, or to `where` unless the thread is working for one line.
void note_allocation(const void* block, std::int64_t bytes, const Tally& program,
                     const void* return_address);
void note_allocation(const void* block, std::int64_t bytes, Location where);
void note_release(const void* block, std::int64_t bytes);

}  // namespace adjoin::runtime
