#include "support/perf.h"

#include <fcntl.h>
#include <fmt/os.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "adjoin/files.h"
#include "support/environment.h"
#include "support/fork_gate.h"
#include "support/origin.h"

namespace adjoin {
namespace {

struct PerfState {
  Mutex mutex;
  std::map<std::pair<const char*, int>, std::string> functions;
};

PerfState& perf_state() {
  static auto& state = *new PerfState;
  return state;
}

/// Such as "loss model.py:12 (reverse)". The caller holds the lock.
std::string perf_symbol(const CodeMap::Mark& mark) {
  constexpr std::array phases = {"", " (forward)", " (reverse)", " (reverse)"};
  const Location where = mark.where;
  std::string_view function = mark.function.empty() ? std::string_view("jit") : mark.function;
  const auto named = perf_state().functions.find({where.file, where.line});
  if (named != perf_state().functions.end()) function = named->second;
  const std::string_view path = where.file ? where.file : "unknown";
  std::string symbol =
      fmt::format("{} {}:{}{}", function, path.substr(path.rfind('/') + 1), where.line,
                  phases.at(static_cast<std::size_t>(phase_of(where))));
  // The map has a line for each symbol, and `perf` prints it to a terminal.
  std::ranges::replace_if(symbol, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return symbol;
}

}  // namespace

bool detail::is_perf_on() {
  static const bool is_on = is_switched_on("ADJOIN_PERF");
  return is_on;
}

Location detail::in_foreign_reverse(Location where) {
  return in_phase(where, Phase::foreign_cotangent);
}

void detail::name_function_at(Location where, std::string_view name) {
  const std::scoped_lock lock(perf_state().mutex);
  perf_state().functions[{where.file, where.line}] = name;
}

void add_to_perf_map(const void* entry, const CodeMap& code) {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const std::scoped_lock lock(perf_state().mutex);
  try {
    auto map = fmt::output_file(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    for (const auto& [offset, bytes, mark] : code.ranges) {
      map.print("{:x} {:x} {}\n", reinterpret_cast<std::intptr_t>(entry) + offset, bytes,
                perf_symbol(code.marks[mark]));
    }
    map.close();
  } catch (const std::system_error& error) {
    throw FileError({}, fmt::format("cannot write {}: {}; remove it, or unset ADJOIN_PERF", path,
                                    error.code().message()));
  }
}

}  // namespace adjoin
