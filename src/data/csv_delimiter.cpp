#include "data/csv_delimiter.h"

#include <algorithm>

namespace adjoin::data {
namespace {

constexpr int sampled_rows = 100;

/// Measures how well a candidate delimiter splits the first rows.
struct Fit {
  Fit(CsvReader reader, char delimiter) {
    try {
      if (!reader.next_row(delimiter)) return;
      const Cells first = reader.cells();
      for (int k = 0; k < sampled_rows && reader.next_row(delimiter); ++k) {
        if (reader.is_comment()) continue;
        const Cells& cells = reader.cells();
        even_rows += are_as_wide(cells, first) ? 1 : 0;
        numbers += std::ranges::count_if(cells, is_number);
        has_text |= !std::ranges::all_of(cells, is_number_or_missing);
      }
    } catch (const ValueError&) {
      // The wrong delimiter can take a closing quote for an opening one.
      has_text = true;
    }
  }

  std::pair<std::int64_t, std::int64_t> score() const { return {even_rows, numbers}; }

  std::int64_t even_rows = 0;
  std::int64_t numbers = 0;
  bool has_text = false;
};

/// The first line that is not empty, with its quoted parts removed.
std::string unquoted_line(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \r\n"), text.size()));
  std::string line;
  bool is_quoted = false;
  for (const char letter : text) {
    is_quoted ^= letter == '"';
    if (!is_quoted && (letter == '\r' || letter == '\n')) break;
    if (!is_quoted) line += letter;
  }
  return line;
}

}  // namespace

std::optional<char> find_delimiter(CsvReader reader) {
  while (reader.is_at_hash()) reader.skip_line();
  const std::string line = unquoted_line(reader.rest());
  std::optional<char> best;
  // The earlier candidate wins a tie. The comma comes late, since it also occurs inside numbers.
  for (const char each : {'\t', ';', ',', '|'}) {
    if (line.find(each) == std::string::npos) continue;
    if (!best || Fit(reader, each).score() > Fit(reader, *best).score()) best = each;
  }
  if (best || line.find(' ') == std::string::npos) return best;
  // A space may also separate thousands, so it is the delimiter only if the rows are numbers when
  // split at spaces and are not numbers otherwise.
  const Fit split(reader, ' ');
  const bool are_columns = !split.has_text && split.even_rows > 0 && Fit(reader, ',').numbers == 0;
  return are_columns ? std::optional(' ') : std::nullopt;
}

}  // namespace adjoin::data
