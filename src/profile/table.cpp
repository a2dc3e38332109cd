// A profile as text for a terminal.
#include <algorithm>
#include <ostream>
#include <span>

#include "profile/wording.h"

namespace adjoin {
namespace {

template <class T>
std::span<const T> first_of(const std::vector<T>& all, std::size_t most) {
  return std::span(all).first(std::min(all.size(), most));
}

/// A terminal would act on control characters in a name or in source text.
void add_row(std::string& table, std::string row) {
  std::ranges::replace(row, '\t', ' ');
  std::ranges::replace_if(row, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  table += row.substr(0, row.find_last_not_of(' ') + 1) + '\n';
}

}  // namespace

std::string Profile::table(std::size_t most_lines) const {
  using namespace profiling;
  constexpr auto columns = "{:>7} {:>9} {:>9} {:>9}  {}";
  const auto source = [&](const Place& place) {
    return short_name(place) + "  " + excerpt(*this, place);
  };
  std::string text = headline(*this) + '\n';
  if (!lines.empty()) {
    text += '\n';
    add_row(text, fmt::format(columns, "share", "forward", "reverse", "replayed", "line"));
  }
  for (const Line& line : first_of(lines, most_lines)) {
    add_row(text, fmt::format(columns, share_text(*this, line.seconds()),
                              duration_text(line.forward), duration_text(line.reverse),
                              duration_text(line.replayed), source(line.place)));
  }
  if (!findings.empty()) text += "\nWhy:\n";
  for (const Finding& finding : findings) {
    add_row(text, fmt::format("{:>7}  {}  {}", share_text(*this, finding.seconds),
                              short_name(finding.place), finding.text));
  }
  if (!holders.empty()) text += '\n' + memory_headline(*this) + '\n';
  for (const Holder& holder : first_of(holders, most_listed_holders)) {
    add_row(text, fmt::format("{:>9} {:5} {}", bytes_text(holder.bytes),
                              holder.is_tape ? "tape" : "", source(holder.place)));
  }
  if (!compile_stages.empty()) text += '\n' + compile_summary(*this) + '\n';
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Profile& profile) {
  return stream << profile.table();
}

}  // namespace adjoin
