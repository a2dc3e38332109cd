#include "data/csv_delimiter.h"

#include <algorithm>

namespace adjoin::data {
namespace {

constexpr int sampled_rows = 100;

/// What a delimiter makes of the first rows.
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

/// The first line that is not empty, without what it quotes.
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
  // The earlier wins a tie. Commas come late, since they also stand in numbers.
  for (const char each : {'\t', ';', ',', '|'}) {
    if (line.find(each) == std::string::npos) continue;
    if (!best || Fit(reader, each).score() > Fit(reader, *best).score()) best = each;
  }
  if (best || line.find(' ') == std::string::npos) return best;
  // Spaces also set off thousands, so the rows must be numbers only once they are split.
  const Fit split(reader, ' ');
  const bool are_columns = !split.has_text && split.even_rows > 0 && Fit(reader, ',').numbers == 0;
  return are_columns ? std::optional(' ') : std::nullopt;
}

}  // namespace adjoin::data
