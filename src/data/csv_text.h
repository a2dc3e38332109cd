// The text of a CSV file: its lines, cells and numbers.
#pragma once

#include <optional>
#include <vector>

#include "files/file_io.h"
#include "runtime/scalar.h"

namespace adjoin::data {

using Cells = std::vector<std::string>;

/// The contents as UTF-8, unpacked if they are gzipped.
std::string read_text(const files::InputFile& file, const std::string& encoding);

/// Reads rows as RFC 4180 has them, with any kind of line end.
class CsvReader {
 public:
  CsvReader(const files::InputFile& file, std::string_view text) : file_(&file), rest_(text) {}

  std::string_view rest() const { return rest_; }
  void skip_line();
  /// Whether the next line starts with a hash, as NumPy's comments do.
  bool is_at_hash() const;

  /// Passes over empty lines, and unless `keeps_empty`, over rows of empty cells. False at the end.
  bool next_row(char delimiter, bool keeps_empty = false);
  /// Whether the row is a comment, and not a row of values whose label starts with a hash.
  bool is_comment() const;
  /// The current row's cells, without quotes and surrounding spaces.
  const Cells& cells() const { return cells_; }
  /// Where the row starts, counted from 1.
  std::int64_t line() const { return row_line_; }

 private:
  std::string read_cell(char delimiter);

  const files::InputFile* file_;
  std::string_view rest_;
  Cells cells_;
  bool has_hash_ = false;
  std::int64_t line_ = 1;
  std::int64_t row_line_ = 1;
};

/// Nothing unless the whole cell is a number that `dtype` can hold. TRUE and FALSE count, and
/// thousands separators are allowed.
std::optional<runtime::Scalar> parse_number(std::string cell, char decimal, DType dtype);
/// `value`, unless `dtype` cannot hold it.
std::optional<runtime::Scalar> as_element(double value, DType dtype);
/// The decimal marks under which a cell is a number. "1,234" has both, and so has "12".
std::string possible_marks(const std::string& cell);
bool is_number(const std::string& cell);
bool is_missing(const std::string& cell);
bool is_number_or_missing(const std::string& cell);
bool is_label_of_totals(const std::string& cell);
/// Whether two rows have the same width, apart from empty cells at the end.
bool are_as_wide(const Cells& a, const Cells& b);

}  // namespace adjoin::data
