// Samples from the rows of a CSV file.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/csv_text.h"
#include "data/pipeline.h"

namespace adjoin::data {
namespace {

using files::excerpt;
using runtime::Scalar;
using Cells = std::vector<std::string>;

constexpr std::string_view delimiters = "\t;,|";

/// The decimal marks under which a cell is a number. "1,234" has both, and so has "12".
std::string possible_marks(const std::string& cell) {
  std::string marks;
  for (const char mark : {'.', ','}) {
    if (!is_missing(cell) && parse_number(cell, mark, DType::f64)) marks += mark;
  }
  return marks;
}

bool is_number(const std::string& cell) { return !possible_marks(cell).empty(); }

/// Whether a column's last number is the sum of the others, as a spreadsheet would round it.
bool ends_in_a_total(const runtime::Tensor& array, std::int64_t last_row) {
  const std::int64_t width = array.size() / (last_row + 1);
  for (std::int64_t column = 0; column < width; ++column) {
    const auto at = [&](std::int64_t row) { return array.get((row * width) + column).as_double(); };
    double sum = 0;
    for (std::int64_t row = 0; row < last_row; ++row) sum += at(row);
    if (std::abs(at(last_row) - sum) < 1e-3 * std::abs(sum)) return true;
  }
  return false;
}

class Table {
 public:
  Table(const files::InputFile& file, std::string_view text, const CsvOptions& options)
      : file_(file), options_(options), reader_(file, text) {
    for (std::int64_t k = 0; k < options.skip_lines && !reader_.rest().empty(); ++k)
      reader_.skip_line();
    find_delimiter();
    read_header();
    for (const Columns& columns : options.arrays) positions_.push_back(find_columns(columns));
    survey();
  }

  Pipeline read() {
    Tensors arrays;
    for (std::size_t k = 0; k < positions_.size(); ++k) {
      const Columns& columns = options_.arrays[k];
      const Extents shape =
          columns.is_scalar ? Extents{row_count_} : Extents{row_count_, std::ssize(positions_[k])};
      arrays.emplace_back(columns.dtype, shape, file_.where());
    }
    std::set<std::int64_t> damaged;
    for (std::int64_t row = 0; reader_.next_row(delimiter_); ++row) {
      std::optional<std::string> damage = read_row(row, arrays);
      if (!damage && holds_totals(row, arrays, !damaged.empty()))
        damage = " is the total of the rows above; delete it";
      if (!damage) continue;
      if (!options_.skip_damaged)
        file_.reject("line {}{}, or pass skip_damaged", reader_.line(), *damage);
      damaged.insert(row);
    }
    Pipeline pipeline = rows_of(arrays);
    pipeline.get = [get = pipeline.get, damaged = std::make_shared<const std::set<std::int64_t>>(
                                            std::move(damaged))](const Request& request) {
      return damaged->contains(request.index) ? Item{.rows = 0, .skipped = 1} : get(request);
    };
    return pipeline;
  }

 private:
  /// The first that splits the first row. Commas come late, since they also stand in numbers.
  void find_delimiter() {
    // Excel's own way to say it.
    const std::string_view start = reader_.rest();
    const bool is_stated = start.starts_with("sep=") && start.find_first_of("\r\n") == 5;
    if (is_stated) reader_.skip_line();
    if (options_.delimiter || is_stated) {
      delimiter_ = options_.delimiter ? *options_.delimiter : start[4];
      return;
    }
    const std::string_view rest = reader_.rest();
    std::string unquoted;
    bool is_quoted = false;
    for (const char letter : rest.substr(std::min(rest.find_first_not_of(" \r\n"), rest.size()))) {
      is_quoted ^= letter == '"';
      if (!is_quoted && (letter == '\r' || letter == '\n')) break;
      if (!is_quoted) unquoted += letter;
    }
    const auto* const found = std::ranges::find_if(
        delimiters, [&](char each) { return unquoted.find(each) != std::string::npos; });
    is_delimiter_in_doubt_ = found == delimiters.end();
    delimiter_ = is_delimiter_in_doubt_ ? ',' : *found;
  }

  void read_header() {
    CsvReader ahead = reader_;
    if (!ahead.next_row(delimiter_)) file_.reject("it has no rows; check the path");
    names_ = ahead.cells();
    // NumPy writes its header as a comment.
    if (delimiter_ == ' ' && names_.size() > 1 && names_[0] == "#") names_.erase(names_.begin());
    if (!options_.header && std::ranges::any_of(names_, is_number)) {
      file_.reject("line {} has a number, so it may be names or data; set header to true or false",
                   ahead.line());
    }
    header_line_ = ahead.line();
    if (options_.header.value_or(true)) {
      reader_.next_row(delimiter_);
      return;
    }
    for (std::size_t k = 0; k < names_.size(); ++k) names_[k] = std::to_string(k);
  }

  /// Spreadsheets leave empty columns at the edges.
  std::vector<bool> find_blank_columns() const {
    std::vector<bool> is_blank;
    for (const std::string& name : names_)
      is_blank.push_back(name.empty() || !options_.header.value_or(true));
    for (CsvReader ahead = reader_;
         std::ranges::count(is_blank, true) > 0 && ahead.next_row(delimiter_);) {
      for (std::size_t k = 0; k < std::min(names_.size(), ahead.cells().size()); ++k) {
        if (!ahead.cells()[k].empty()) is_blank[k] = false;
      }
    }
    return is_blank;
  }

  std::vector<std::size_t> find_columns(const Columns& columns) const {
    std::vector<std::size_t> positions;
    const std::vector<bool> is_blank =
        columns.names.empty() ? find_blank_columns() : std::vector<bool>();
    for (std::size_t k = 0; k < is_blank.size(); ++k) {
      if (is_blank[k]) continue;
      if (names_[k].empty()) {
        file_.reject(
            "column {} has no name in line {}; choose the columns by name, or pass over a title "
            "with skip_lines",
            k + 1, header_line_);
      }
      positions.push_back(k);
    }
    for (const std::string& name : columns.names) {
      if (const auto count = std::ranges::count(names_, name); count != 1) {
        file_.reject(
            "{} columns are named {}, among {} in line {}; choose a name that one has, or pass "
            "over a title with skip_lines",
            count, excerpt(name), excerpt(fmt::format("{}", fmt::join(names_, ", "))),
            header_line_);
      }
      positions.push_back(std::ranges::find(names_, name) - names_.begin());
    }
    if (columns.is_scalar && positions.size() != 1) {
      reject(ErrorKind::value, "a scalar cannot come from {} columns; name one", positions.size());
    }
    return positions;
  }

  /// Counts the rows. Semicolons are a sign that the decimal mark may be a comma.
  void survey() {
    std::set<char> sure_marks;
    std::string doubt;
    for (CsvReader ahead = reader_; ahead.next_row(delimiter_); ++row_count_) {
      if (options_.decimal || delimiter_ != ';') continue;
      for (const auto& positions : positions_) {
        for (const std::size_t column : positions) {
          const std::string& cell = ahead.cells()[std::min(column, ahead.cells().size() - 1)];
          if (cell.find_first_of(".,") == std::string::npos) continue;
          const std::string marks = possible_marks(cell);
          if (marks.size() == 1) {
            sure_marks.insert(marks[0]);
          } else if (marks.size() == 2 && doubt.empty()) {
            doubt = fmt::format("{} in line {}", excerpt(cell), ahead.line());
          }
        }
      }
    }
    if (sure_marks.size() > 1)
      file_.reject("both . and , stand as decimal marks; set decimal to one");
    if (sure_marks.empty() && !doubt.empty()) {
      file_.reject("{} may be a fraction or thousands; set decimal to the decimal mark", doubt);
    }
    decimal_ = options_.decimal.value_or(sure_marks.contains(',') ? ',' : '.');
  }

  /// Says what is wrong, if anything is.
  std::optional<std::string> read_row(std::int64_t row, const Tensors& arrays) const {
    const Cells& cells = reader_.cells();
    const auto is_unnamed_or_empty = [&](const Cells& longer, std::size_t from) {
      return std::ranges::all_of(std::span(longer).subspan(from), &std::string::empty);
    };
    if (!is_unnamed_or_empty(cells.size() > names_.size() ? cells : names_,
                             std::min(cells.size(), names_.size()))) {
      return fmt::format(
          " has {} cells, and line {} has {}; repair it, set delimiter or skip_lines", cells.size(),
          header_line_, names_.size());
    }
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      std::int64_t flat = row * std::ssize(positions_[k]);
      for (const std::size_t column : positions_[k]) {
        const std::string& cell = column < cells.size() ? cells[column] : nothing_;
        const std::optional<Scalar> value = value_of(cell, arrays[k].dtype());
        if (!value) return describe_damage(cell, column, arrays[k].dtype());
        arrays[k].set(flat++, *value);
      }
    }
    return std::nullopt;
  }

  /// With rows missing there is no sum to compare, so the label decides.
  bool holds_totals(std::int64_t row, const Tensors& arrays, bool has_gaps) const {
    if (row < 2 || row + 1 < row_count_) return false;
    const auto adds_up = [&](const auto& array) { return ends_in_a_total(array, row); };
    return std::ranges::any_of(reader_.cells(), is_label_of_totals) &&
           (has_gaps || std::ranges::any_of(arrays, adds_up));
  }

  std::optional<Scalar> value_of(const std::string& cell, DType dtype) const {
    if (is_missing(cell))
      return options_.missing ? as_element(*options_.missing, dtype) : std::nullopt;
    if (may_be_several(cell)) return std::nullopt;
    // A mark that was only inferred is not enough to make a thousand of what may be a fraction.
    if (!options_.decimal && has_other_mark(cell) && possible_marks(cell).size() == 2)
      return std::nullopt;
    return parse_number(cell, decimal_, dtype);
  }

  /// Spaces set off thousands, but also the columns of a file that has no other delimiter.
  bool may_be_several(const std::string& cell) const {
    const std::size_t space = is_delimiter_in_doubt_ ? cell.find(' ') : std::string::npos;
    return space != std::string::npos && is_number(cell.substr(0, space));
  }

  bool has_other_mark(const std::string& cell) const {
    return cell.find(decimal_ == '.' ? ',' : '.') != std::string::npos;
  }

  std::string describe_damage(const std::string& cell, std::size_t column, DType dtype) const {
    const std::string place = fmt::format(", column {}", excerpt(names_[column]));
    if (is_missing(cell))
      return fmt::format("{} has no value; set missing to a number that {} can hold", place, dtype);
    if (may_be_several(cell)) {
      return fmt::format("{} has {}; set delimiter to ' ' if those are columns, or else to ','",
                         place, excerpt(cell));
    }
    if (!options_.decimal && has_other_mark(cell) && is_number(cell)) {
      return fmt::format("{} has {}, whose decimal mark is in doubt; set decimal", place,
                         excerpt(cell));
    }
    return fmt::format(
        "{} has {}, which is not a number that {} can hold; repair it, choose other columns", place,
        excerpt(cell), dtype);
  }

  const files::InputFile& file_;
  const CsvOptions& options_;
  const std::string nothing_;
  CsvReader reader_;
  char delimiter_ = ',';
  bool is_delimiter_in_doubt_ = false;
  char decimal_ = '.';
  Cells names_;
  std::int64_t header_line_ = 1;
  std::int64_t row_count_ = 0;
  /// For each array, its columns.
  std::vector<std::vector<std::size_t>> positions_;
};

}  // namespace

Dataset from_csv(const std::filesystem::path& file, const CsvOptions& options, Location where) {
  detail::note(where);
  if (options.skip_lines < 0)
    reject(ErrorKind::value, "skip_lines is negative; give a count of lines");
  if (options.decimal.value_or('.') != '.' && options.decimal != ',') {
    reject(ErrorKind::value, "decimal is {:?}; give '.' or ','", *options.decimal);
  }
  if (options.delimiter &&
      std::string_view("\"\r\n").find(*options.delimiter) != std::string_view::npos) {
    reject(ErrorKind::value, "the delimiter cannot be {:?}; give another, such as ',' or a tab",
           *options.delimiter);
  }
  const files::InputFile input(file, trace::here());
  const std::string text = read_text(input);
  return Dataset(Table(input, text, options).read());
}

}  // namespace adjoin::data
