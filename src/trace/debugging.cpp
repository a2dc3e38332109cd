#include "trace/debugging.h"

#include <algorithm>

#include "adjoin/debug.h"
#include "array/location.h"
#include "interpreter/nan_tracker.h"
#include "runtime/interrupt.h"
#include "support/environment.h"
#include "support/fork_gate.h"

namespace adjoin {
namespace {

/// Tracing and compiling this many calls takes about a second.
constexpr std::size_t huge_trace = 10'000;
constexpr std::size_t many_calls_from_one_line = 500;

thread_local bool jit_is_disabled = false;
thread_local bool nans_are_checked = false;
thread_local bool compiles_are_logged = is_switched_on("ADJOIN_LOG_COMPILES");

Mutex handler_mutex;

/// Never destroyed, since the handler may belong to a host, such as Python, that has shut down by
/// then.
debug::WarningHandler& warning_handler() {
  static auto* const handler = new debug::WarningHandler;
  return *handler;
}

void warn(Location where, const std::string& message) {
  debug::WarningHandler handler;
  {
    const std::scoped_lock lock(handler_mutex);
    handler = warning_handler();
  }
  if (handler) {
    handler(where, message);
  } else {
    fmt::print(stderr, "{}:{}: warning: {}\n", where.file, where.line, message);
  }
}

}  // namespace

bool detail::set_jit_disabled(bool is_disabled) {
  return std::exchange(jit_is_disabled, is_disabled);
}
bool detail::set_checking_nans(bool is_checking) {
  return std::exchange(nans_are_checked, is_checking);
}
bool detail::set_logging_compiles(bool is_logging) {
  return std::exchange(compiles_are_logged, is_logging);
}
void detail::set_interrupt_check(void (*check)()) { runtime::set_interrupt_check(check); }

debug::WarningHandler debug::set_warning_handler(WarningHandler handler) {
  const std::scoped_lock lock(handler_mutex);
  return std::exchange(warning_handler(), std::move(handler));
}

bool trace::is_jit_disabled() { return jit_is_disabled; }
bool trace::is_checking_nans() { return nans_are_checked; }

bool trace::is_logging_compiles() { return compiles_are_logged; }

void trace::log_compilation(Location where, std::string_view message) {
  if (!compiles_are_logged) return;
  const std::string place = where.file ? fmt::format("{}:{}: ", where.file, where.line) : "";
  fmt::print(stderr, "adjoin: {}{}\n", place, message);
}

void trace::refuse_nan_checks_on_gpu() {
  if (!nans_are_checked) return;
  reject(ErrorKind::value,
         "aj::debug::nans needs the interpreter, which the device \"cuda\" lacks; look for the NaN "
         "on \"cpu\"");
}

ir::Tensors trace::run_without_nans(const ir::Function& function, const cpu::Executable* compiled,
                                    const ir::Tensors& arguments, int threads) {
  if (!compiled) return interpreter::interpret_without_nans(function, arguments);
  ir::Tensors results = (*compiled)(arguments, threads);
  if (std::ranges::none_of(results, interpreter::holds_nan)) return results;
  interpreter::interpret_without_nans(function, arguments);
  fail(ErrorKind::value, {},
       "a result holds a NaN that does not arise when sums are added up in order; it comes from "
       "rounding or overflow in one of them");
}

int& trace::UnrollingAlarm::InLibrary::depth() {
  thread_local int count = 0;
  return count;
}

void trace::UnrollingAlarm::count_call(Location where) {
  if (has_warned_ || !where.file) return;
  ++calls_;
  if (InLibrary::depth() > 0) return;
  const std::size_t from_here = ++calls_by_line_[where.file][where.line];
  if (calls_ < huge_trace || from_here < many_calls_from_one_line) return;
  has_warned_ = true;
  warn(where,
       fmt::format("this line has been traced {} times, into a program that will be slow to "
                   "compile; write its loop with fori_loop, scan or vmap. Their body is "
                   "traced once, so what it draws from a generator such as std::mt19937 would be "
                   "frozen: use adjoin's random keys there",
                   from_here));
}

}  // namespace adjoin
