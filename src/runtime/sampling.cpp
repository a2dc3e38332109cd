#include "runtime/sampling.h"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "support/errors.h"
#include "support/fork_gate.h"

namespace adjoin::runtime {
namespace {

/// A signal takes some microseconds. The period is odd, so that it keeps no step with a program.
constexpr std::int64_t nanoseconds_between_samples = 997'000;
/// The functions of libm, which generated code calls directly, use fewer words of the stack.
constexpr std::size_t searched_stack_words = 24;
/// Smaller blocks hardly count, and tracking them would slow a program.
constexpr std::int64_t smallest_tracked_block = 4096;

using TallyKey = std::pair<const void*, int>;

struct Session {
  std::map<TallyKey, std::shared_ptr<Tally>> tallies;
  std::vector<timer_t> timers;
  MemoryUse memory;
  std::map<std::string, double> stages;
};

Mutex session_mutex;
/// Never destroyed, since a thread may be sampled while the process ends.
std::shared_ptr<Session>& running_session() {
  static auto& session = *new std::shared_ptr<Session>;
  return session;
}
std::atomic<std::uint64_t> sessions_begun = 0;

/// What a thread shares with its own signal handler.
struct SampledThread {
  std::atomic<Tally*> tally = nullptr;
  std::atomic<const void*> caller = nullptr;
  std::atomic<std::int64_t> last_sample = 0;
};

/// The session that a thread last joined, whose tallies it keeps alive.
struct Membership {
  std::uint64_t number = 0;
  std::shared_ptr<Session> session;
  std::map<TallyKey, Tally*> tallies;
  int open_scopes = 0;
};

constinit thread_local SampledThread sampled_thread;
thread_local Membership membership;

std::int64_t nanoseconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * 1'000'000'000) + now.tv_nsec;
}

/// A return address belongs to the instruction after the call.
std::size_t mark_of_call(const Tally& tally, const void* return_address) {
  return tally.mark_at(reinterpret_cast<std::uintptr_t>(return_address) - 1);
}

[[gnu::no_sanitize("address", "thread")]] std::size_t interrupted_mark(const Tally& tally,
                                                                       const mcontext_t& registers,
                                                                       const void* caller) {
  if (!tally.entry) return 0;
  if (const std::size_t mark = tally.mark_at(registers.gregs[REG_RIP])) return mark;
  const auto* stack = std::bit_cast<const void* const*>(registers.gregs[REG_RSP]);
  for (std::size_t k = 0; k < searched_stack_words; ++k) {
    if (const std::size_t mark = mark_of_call(tally, stack[k])) return mark;
  }
  return mark_of_call(tally, caller);
}

void take_sample(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER) return;
  auto& thread = *static_cast<SampledThread*>(info->si_value.sival_ptr);
  const std::int64_t now = nanoseconds_now();
  const std::int64_t elapsed = now - thread.last_sample.exchange(now);
  Tally* tally = thread.tally;
  if (!tally) return;
  const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
  tally->nanoseconds[interrupted_mark(*tally, registers, thread.caller)] += elapsed;
}

/// A real-time signal that nothing else handles, or zero. Its handler stays, since a last signal
/// may arrive after its timer has gone.
int sampling_signal() {
  static const int number = [] {
    for (int signal = SIGRTMIN + 4; signal < SIGRTMAX; ++signal) {
      struct sigaction action{};
      if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
      action.sa_sigaction = take_sample;
      action.sa_flags = SA_SIGINFO | SA_RESTART;
      if (sigaction(signal, &action, nullptr) == 0) return signal;
    }
    return 0;
  }();
  return number;
}

bool start_timer(Session& session) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = sampling_signal();
  event.sigev_value.sival_ptr = &sampled_thread;
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  timer_t timer{};
  if (event.sigev_signo == 0 || timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return false;
  session.timers.push_back(timer);
  sampled_thread.last_sample = nanoseconds_now();
  const itimerspec period{{0, nanoseconds_between_samples}, {0, nanoseconds_between_samples}};
  return timer_settime(timer, 0, &period, nullptr) == 0;
}

/// Whether this thread is now sampled for the running session. The caller holds the lock.
bool join_session() {
  // A call that began in an earlier session still points into that one.
  if (!running_session() || membership.open_scopes > 0) return false;
  membership = {sessions_begun, running_session()};
  return start_timer(*membership.session);
}

Tally* tally_for(const std::shared_ptr<const CodeMap>& map, const void* entry, Location line) {
  const TallyKey key = map ? TallyKey(map.get(), -1) : TallyKey(line.file, line.line);
  Tally*& known = membership.tallies[key];
  if (known) return known;
  const std::scoped_lock lock(session_mutex);
  std::shared_ptr<Tally>& shared = membership.session->tallies[key];
  if (!shared) {
    shared = std::make_shared<Tally>(
        map ? map : std::make_shared<const CodeMap>(CodeMap{.marks = {{.where = line}}}), entry);
  }
  return known = shared.get();
}

void track_block(const void* block, std::vector<MemoryUse::Share> shares) {
  const std::scoped_lock lock(session_mutex);
  if (running_session()) running_session()->memory.add(block, std::move(shares));
}

}  // namespace

std::atomic<bool> profile_is_running = false;

std::size_t Tally::mark_at(std::uintptr_t address) const {
  const auto offset = static_cast<std::int64_t>(address - reinterpret_cast<std::uintptr_t>(entry));
  auto range = std::ranges::upper_bound(map->ranges, offset, {}, &CodeMap::Range::offset);
  if (range == map->ranges.begin()) return 0;
  --range;
  return offset < range->offset + range->bytes ? range->mark : 0;
}

void start_sampling(Location where) {
  const std::scoped_lock lock(session_mutex);
  if (running_session())
    fail(ErrorKind::value, where, "a profile is being taken already; finish that one first");
  running_session() = std::make_shared<Session>();
  ++sessions_begun;
  if (!join_session()) {
    running_session() = nullptr;
    fail(ErrorKind::value, where,
         "this thread cannot have a timer for a profile; start it outside any callback, and leave "
         "a real-time signal free");
  }
  profile_is_running = true;
}

Samples stop_sampling() {
  const std::scoped_lock lock(session_mutex);
  profile_is_running = false;
  const std::shared_ptr<Session> session = std::exchange(running_session(), nullptr);
  for (timer_t timer : session->timers) timer_delete(timer);
  Samples samples{.memory = session->memory.peak(), .stages = session->stages};
  for (const auto& [key, tally] : session->tallies) samples.tallies.push_back(tally);
  return samples;
}

void add_compile_time(std::string_view stage, double seconds) {
  const std::scoped_lock lock(session_mutex);
  if (running_session()) running_session()->stages[std::string(stage)] += seconds;
}

double compile_time_so_far() {
  const std::scoped_lock lock(session_mutex);
  double total = 0;
  for (const auto& [stage, seconds] : running_session()->stages) total += seconds;
  return total;
}

void Sampled::enter(const std::shared_ptr<const CodeMap>& map, const void* entry, Location line) {
  if (membership.number != sessions_begun) {
    const std::scoped_lock lock(session_mutex);
    if (!join_session()) return;
  }
  Tally* tally = map || line.file ? tally_for(map, entry, line) : nullptr;
  outer_ = sampled_thread.tally.load(std::memory_order_relaxed);
  outer_caller_ = sampled_thread.caller.load(std::memory_order_relaxed);
  sampled_thread.caller.store(nullptr, std::memory_order_relaxed);
  sampled_thread.tally.store(tally, std::memory_order_release);
  ++membership.open_scopes;
  has_entered_ = true;
}

void Sampled::leave() {
  sampled_thread.tally.store(outer_, std::memory_order_release);
  sampled_thread.caller.store(outer_caller_, std::memory_order_relaxed);
  --membership.open_scopes;
}

const Tally* Sampled::current() { return sampled_thread.tally; }

const void* CalledFrom::exchange(const void* caller) {
  const void* outer = sampled_thread.caller.load(std::memory_order_relaxed);
  sampled_thread.caller.store(caller, std::memory_order_relaxed);
  return outer;
}

void note_allocation(const void* block, std::int64_t bytes, const Tally& program,
                     const void* return_address) {
  if (bytes < smallest_tracked_block) return;
  const std::vector<CodeMap::Mark>& marks = program.map->marks;
  const CodeMap::Mark& mark = marks[mark_of_call(program, return_address)];
  std::vector<MemoryUse::Share> shares;
  for (const auto& [part, size] : mark.parts)
    shares.push_back({{marks[part].where.file, marks[part].where.line, marks[part].is_tape}, size});
  if (shares.empty()) shares.push_back({{mark.where.file, mark.where.line, mark.is_tape}, bytes});
  track_block(block, std::move(shares));
}

void note_allocation(const void* block, std::int64_t bytes, Location where) {
  if (bytes < smallest_tracked_block) return;
  if (const Tally* tally = Sampled::current(); tally && (!tally->entry || !where.file))
    where = tally->map->marks.front().where;
  track_block(block, {{{where.file, where.line, false}, bytes}});
}

void note_release(const void* block, std::int64_t bytes) {
  if (bytes < smallest_tracked_block) return;
  const std::scoped_lock lock(session_mutex);
  if (running_session()) running_session()->memory.remove(block);
}

}  // namespace adjoin::runtime
