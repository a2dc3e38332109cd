#include "runtime/faults.h"

#include <algorithm>
#include <bit>

namespace adjoin::runtime {

void raise_stack_exhausted(Location where) {
  raise(ErrorKind::memory, where,
        "calls are nested too deeply for this thread's stack; check that the recursion ends, write "
        "it as a while_loop, or raise the stack's limit (ulimit -s)");
}

void raise_division_by_zero(Location where) {
  raise(ErrorKind::value, where,
        "integer division by zero; test the divisor with cond, or divide floats");
}

void raise_bad_index(Location where, std::int64_t index, std::int64_t size) {
  fail(ErrorKind::index, where,
       "index {} is out of range for an axis of size {}; guard the access with cond, or read with "
       "x.at(i).get(fill) (where evaluates both sides, so it does not guard)",
       index, size);
}

std::string with_details(std::string_view text, std::span<const std::int64_t> details) {
  std::string message;
  for (const std::int64_t detail : details) {
    const std::size_t gap = std::min(text.find("{}"), text.find("{:g}"));
    if (gap == std::string_view::npos) break;
    const bool is_float = text[gap + 1] == ':';
    message.append(text.substr(0, gap))
        .append(is_float ? fmt::format("{:.9g}", std::bit_cast<double>(detail))
                         : std::to_string(detail));
    text.remove_prefix(text.find('}', gap) + 1);
  }
  return message.append(text);
}

void raise_requirement(ErrorKind kind, Location where, std::string_view text,
                       std::span<const std::int64_t> details) {
  raise(kind, where, with_details(text, details));
}

}  // namespace adjoin::runtime
