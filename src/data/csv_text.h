// The text of a CSV file: its lines, cells and numbers.
#pragma once

#include <optional>
#include <vector>

#include "files/file_io.h"
#include "runtime/scalar.h"

namespace adjoin::data {

/// The contents, unpacked if they are gzipped, as UTF-8 if they are UTF-16, and without a mark.
std::string read_text(const files::InputFile& file);

/// Reads rows as RFC 4180 has them, with any kind of line end.
class CsvReader {
 public:
  CsvReader(const files::InputFile& file, std::string_view text) : file_(&file), rest_(text) {}

  std::string_view rest() const { return rest_; }
  void skip_line();

  /// Passes over rows whose cells are all empty, except a lone "". False at the end.
  bool next_row(char delimiter);
  /// Without their quotes, and the spaces around them.
  const std::vector<std::string>& cells() const { return cells_; }
  /// Where the row starts, counted from 1.
  std::int64_t line() const { return row_line_; }

 private:
  std::string read_cell(char delimiter);

  const files::InputFile* file_;
  std::string_view rest_;
  std::vector<std::string> cells_;
  std::int64_t line_ = 1;
  std::int64_t row_line_ = 1;
};

/// Nothing unless the whole cell is a number that `dtype` can hold. TRUE and FALSE count, and
/// thousands may be set off.
std::optional<runtime::Scalar> parse_number(std::string cell, char decimal, DType dtype);
/// `value`, unless `dtype` cannot hold it.
std::optional<runtime::Scalar> as_element(double value, DType dtype);
bool is_missing(const std::string& cell);
bool is_label_of_totals(const std::string& cell);

}  // namespace adjoin::data
