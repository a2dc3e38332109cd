#include "data/csv_text.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "adjoin/data_types.h"
#include "data/encoding.h"
#include "files/stream.h"

namespace adjoin::data {
namespace {

using runtime::Scalar;

constexpr std::size_t longest_text = std::size_t{1} << 32;
constexpr std::string_view minus_sign = "\u2212";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// Removes the thousands separators, if they are all in the right places.
std::string ungrouped(const std::string& cell, char decimal) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t start = cell.starts_with('-') ? 1 : 0;
  std::size_t at = cell.find_first_not_of(digits, start);
  if (at == start || at > start + 3 || cell[start] == '0') return cell;
  std::string plain = cell.substr(0, at);
  // The last two are non-breaking spaces.
  for (const std::string_view mark : {decimal == '.' ? "," : ".", "'", " ", "\u00a0", "\u202f"}) {
    while (cell.compare(at, mark.size(), mark) == 0) {
      at += mark.size();
      if (std::min(cell.find_first_not_of(digits, at), cell.size()) != at + 3) return cell;
      plain.append(cell, at, 3);
      at += 3;
    }
  }
  return plain.append(cell, at);
}

std::optional<Scalar> as_integer(std::int64_t value, DType dtype) {
  const IntegerInfo range = dtype == DType::boolean ? IntegerInfo{1, 0, 1} : iinfo(dtype);
  if (value < range.min || std::cmp_greater(value, range.max)) return std::nullopt;
  return Scalar::from_int(dtype, value);
}

bool is_one_of(const std::string& cell, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return cell.size() == word.size() && strncasecmp(cell.data(), word.data(), word.size()) == 0;
  });
}

}  // namespace

std::string read_text(const files::InputFile& file, const std::string& encoding) {
  const auto require_within_limit = [&](std::size_t size) {
    if (size <= longest_text) return;
    file.reject("it has more than {} bytes of text; split it, or convert it to .npy", longest_text);
  };
  require_within_limit(file.size());
  files::Stream stream(file);
  std::string bytes;
  std::string piece(std::size_t{1} << 16, '\0');
  while (const std::int64_t count = stream.read_some(std::as_writable_bytes(std::span(piece)))) {
    require_within_limit(bytes.append(piece, 0, count).size());
  }
  return decode_text(std::move(bytes), encoding);
}

void CsvReader::skip_line() {
  rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
  if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  ++line_;
}

bool CsvReader::is_at_hash() const {
  return rest_.starts_with("# ") || rest_.starts_with("#\n") || rest_.starts_with("#\r");
}

bool CsvReader::is_comment() const {
  return has_hash_ && std::none_of(cells_.begin() + 1, cells_.end(), is_number_or_missing);
}

std::string CsvReader::read_cell(char delimiter) {
  std::string cell;
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  // An escaped quote ("") looks like the end of one quoted part and the start of the next.
  for (bool is_first = true; rest_.starts_with('"'); is_first = false) {
    const std::size_t end = rest_.find('"', 1);
    if (end == std::string_view::npos)
      file_->reject("line {} opens a quote that is never closed; close it", line_);
    const std::string_view part = rest_.substr(1, end - 1);
    cell.append(is_first ? "" : "\"").append(part);
    line_ += std::ranges::count(part, '\n');
    rest_.remove_prefix(end + 1);
  }
  const auto* const end = std::ranges::find_if(
      rest_, [&](char letter) { return letter == delimiter || letter == '\n' || letter == '\r'; });
  cell.append(rest_.begin(), end);
  rest_ = {end, rest_.end()};
  return std::string(trimmed(cell));
}

bool CsvReader::next_row(char delimiter, bool keeps_empty) {
  while (!rest_.empty()) {
    row_line_ = line_;
    has_hash_ = is_at_hash();
    const bool starts_quoted = rest_.starts_with('"');
    cells_.assign(1, read_cell(delimiter));
    while (rest_.starts_with(delimiter)) {
      rest_.remove_prefix(1);
      cells_.push_back(read_cell(delimiter));
    }
    skip_line();
    // In a table of one column, a lone "" is a missing value and not an empty line.
    if (cells_.size() == 1 ? starts_quoted : keeps_empty) return true;
    if (!std::ranges::all_of(cells_, &std::string::empty)) return true;
  }
  return false;
}

std::optional<Scalar> as_element(double value, DType dtype) {
  if (is_float(dtype)) {
    const Scalar rounded = Scalar::from_double(dtype, value);
    return std::isinf(rounded.as_double()) == std::isinf(value) ? std::optional(rounded)
                                                                : std::nullopt;
  }
  // Beyond this, a double may have lost the integer's last digits.
  constexpr double exact_limit = 0x1p53;
  if (value != std::trunc(value) || std::abs(value) >= exact_limit) return std::nullopt;
  return as_integer(static_cast<std::int64_t>(value), dtype);
}

std::optional<Scalar> parse_number(std::string cell, char decimal, DType dtype) {
  if (is_one_of(cell, {"true"})) return as_element(1, dtype);
  if (is_one_of(cell, {"false"})) return as_element(0, dtype);
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.erase(0, 1);
  if (cell.starts_with(minus_sign)) cell.replace(0, minus_sign.size(), "-");
  cell = ungrouped(cell, decimal);
  if (decimal != '.') {
    if (cell.find('.') != std::string::npos) return std::nullopt;
    std::ranges::replace(cell, decimal, '.');
  }
  if (const auto natural = dtype == DType::u64 ? parse_whole<std::uint64_t>(cell) : std::nullopt) {
    return Scalar::from_int(dtype, static_cast<std::int64_t>(*natural));
  }
  if (const auto integer = is_float(dtype) ? std::nullopt : parse_whole<std::int64_t>(cell)) {
    return as_integer(*integer, dtype);
  }
  const std::optional<double> value = parse_whole<double>(cell);
  return value ? as_element(*value, dtype) : std::nullopt;
}

std::string possible_marks(const std::string& cell) {
  std::string marks;
  for (const char mark : {'.', ','}) {
    if (!is_missing(cell) && parse_number(cell, mark, DType::f64)) marks += mark;
  }
  return marks;
}

bool is_number(const std::string& cell) { return !possible_marks(cell).empty(); }

bool is_missing(const std::string& cell) {
  if (is_one_of(cell, {"", "na", "n/a", "#n/a", "#n/a n/a", "#na", "<na>", "nat", "null", "none",
                       "missing", "\\n"})) {
    return true;
  }
  // C runtimes print a NaN with its sign, and some with its kind, as in -nan(ind).
  std::string_view rest = cell;
  for (const std::string_view sign : {std::string_view("-"), std::string_view("+"), minus_sign}) {
    if (rest.starts_with(sign)) rest.remove_prefix(sign.size());
  }
  if (rest.starts_with("1.#")) return rest.starts_with("1.#IND") || rest.starts_with("1.#QNAN");
  return (rest.starts_with('n') || rest.starts_with('N')) && parse_whole<double>(rest);
}

bool is_number_or_missing(const std::string& cell) { return is_missing(cell) || is_number(cell); }

bool is_label_of_totals(const std::string& cell) {
  return is_one_of(cell, {"total", "totals", "total:", "grand total", "sum"});
}

bool are_as_wide(const Cells& a, const Cells& b) {
  const std::span longer(a.size() > b.size() ? a : b);
  return std::ranges::all_of(longer.subspan(std::min(a.size(), b.size())), &std::string::empty);
}

}  // namespace adjoin::data
