// Looking inside compiled and differentiated code.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "adjoin/detail/differentiation.h"

namespace adjoin {
namespace debug {

struct CheckGradsOptions {
  int order = 1;
  bool forward = true;
  bool reverse = true;
  /// The tolerance is relative. With 0, each is chosen to suit the narrowest float among the
  /// arguments and results.
  double step = 0;
  double tolerance = 0;
};

}  // namespace debug

namespace detail {

void print(std::string_view format, const Leaves& arguments, Location where);
void check_grads(FlatFunction function, const Leaves& arguments,
                 const debug::CheckGradsOptions& options, Location where);

/// A string and its caller's line, since no default argument can follow a parameter pack.
struct LocatedText {
  template <std::convertible_to<std::string_view> Text>
  LocatedText(const Text& given, Location at = Location::current()) : text(given), where(at) {}

  std::string_view text;
  Location where;
};

/// These apply to this thread, and return the previous setting.
bool set_jit_disabled(bool is_disabled);
bool set_checking_nans(bool is_checking);
bool set_logging_compiles(bool is_logging);

template <bool (*Set)(bool)>
class [[nodiscard]] Setting {
 public:
  explicit Setting(bool value = true) : earlier_(Set(value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  Setting(Setting&&) = delete;
  Setting& operator=(Setting&&) = delete;
  ~Setting() { Set(earlier_); }

 private:
  bool earlier_;
};

/// A long call runs `check` on the calling thread ten times a second. `check` throws to stop it.
void set_interrupt_check(void (*check)());

}  // namespace detail

namespace debug {

/// Writes a line to standard output each time the program gets here. Each "{}" stands for the next
/// array, and "{{" and "}}" for braces.
template <class... Arguments>
void print(detail::LocatedText format, const Arguments&... arguments) {
  detail::print(format.text, {Array(arguments)...}, format.where);
}

/// Throws ValueError with `message` if the program gets here and any of `condition` is false.
void check(const Operand& condition, std::string_view message);

/// Compares the derivatives of `f` with finite differences in random directions, and throws
/// ValueError if they differ. A `std::tuple` is several arguments.
template <class F, class Arguments>
void check_grads(F f, const Arguments& arguments, const CheckGradsOptions& options = {},
                 Location where = Location::current()) {
  auto inputs = detail::as_arguments(arguments);
  const detail::Leaves leaves = detail::take_leaves(inputs).leaves;
  const auto function = [&](const detail::Leaves& values) {
    return detail::flatten(detail::apply_lifted(f, detail::with_leaves(inputs, values)));
  };
  detail::check_grads(function, leaves, options, where);
}

/// While the returned guard lives, `jit` just calls its function, and `cond`, `switch_` and the
/// loops with state run as plain C++, so that every value can be inspected.
inline auto disable_jit(bool disable = true) {
  return detail::Setting<detail::set_jit_disabled>(disable);
}

/// While the returned guard lives, a NaN in a result throws ValueError at the op that made it.
inline auto nans(bool enable = true) { return detail::Setting<detail::set_checking_nans>(enable); }

/// While the returned guard lives, each compilation writes a line to standard error. If a function
/// is compiled again, the line names the argument that changed. ADJOIN_LOG_COMPILES=1 does the
/// same.
inline auto log_compiles(bool enable = true) {
  return detail::Setting<detail::set_logging_compiles>(enable);
}

/// Warnings go to standard error unless there is a handler. Returns the previous handler.
using WarningHandler = std::function<void(Location where, const std::string& message)>;
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace debug
}  // namespace adjoin
