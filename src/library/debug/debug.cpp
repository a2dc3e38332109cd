// `debug::print` and `debug::check`, which are callbacks.
#include "adjoin/debug.h"

#include <cstdio>
#include <sstream>

#include "adjoin/control.h"
#include "adjoin/reductions.h"
#include "array/array_data.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

/// The text before, between and after the "{}" placeholders.
std::vector<std::string> split_at_places(std::string_view format) {
  std::vector<std::string> pieces(1);
  for (std::size_t k = 0; k < format.size(); ++k) {
    const std::string_view pair = format.substr(k, 2);
    if (pair == "{}") {
      pieces.emplace_back();
    } else if (pair == "{{" || pair == "}}" || (pair[0] != '{' && pair[0] != '}')) {
      pieces.back() += pair[0];
    } else {
      trace::reject(ErrorKind::value,
                    "debug::print has a lone '{}' in its text; write {{}} for an array, and double "
                    "any other brace",
                    pair[0]);
    }
    if (pair[0] == '{' || pair[0] == '}') ++k;
  }
  return pieces;
}

}  // namespace

void detail::print(std::string_view format, const Leaves& arguments, Location where) {
  note(where);
  const std::vector<std::string> pieces = split_at_places(format);
  if (pieces.size() != arguments.size() + 1) {
    trace::reject(ErrorKind::value,
                  "debug::print has {} arrays and {} places for them; write {{}} for each",
                  arguments.size(), pieces.size() - 1);
  }
  const auto write_line = [pieces](const Leaves& values) {
    std::ostringstream line;
    for (std::size_t k = 0; k < values.size(); ++k) line << pieces[k] << values[k];
    fmt::print("{}{}\n", line.str(), pieces.back());
    std::fflush(stdout);
    return FlatTree();
  };
  detail::io_callback(write_line, {}, arguments, where, "debug.print", std::string(format));
}

void debug::check(const Operand& condition, std::string_view message) {
  if (condition.dtype() != DType::boolean) {
    trace::reject(ErrorKind::type, "the condition of debug::check must be bool, not {}; compare it",
                  condition.dtype());
  }
  const Array holds = all(condition);
  trace::apply(false, [&](trace::Trace& trace) {
    trace.expect_effects();
    ir::Value* value = trace.value(holds);
    return trace.builder().emit(
        ir::OpCode::require, {value, value},
        ir::RequireAttributes{.message = std::string(message), .is_assertion = true});
  });
}

}  // namespace adjoin
