#include "support/user_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace adjoin {
namespace {

thread_local Location last_source_line;
/// The last file that was found to be a header.
thread_local const char* last_header = nullptr;

bool is_a_header(std::string_view file) {
  constexpr std::array endings = {".h", ".hpp", ".hxx", ".hh", ".ipp", ".inl", ".tpp", ".tcc"};
  return std::ranges::any_of(endings, [&](const char* ending) { return file.ends_with(ending); });
}

}  // namespace

void note_unless_in_a_header(Location where) {
  if (where.file == last_header) return;
  if (where.file != last_source_line.file && is_a_header(where.file)) {
    last_header = where.file;
  } else {
    last_source_line = where;
  }
}

std::string user_line_behind(Location where) {
  if (!where.file || !last_source_line.file || !is_a_header(where.file)) return "";
  return fmt::format(" (after {}:{})", last_source_line.file, last_source_line.line);
}

}  // namespace adjoin
