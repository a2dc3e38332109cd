// Samples from the rows of a CSV file.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/csv_delimiter.h"
#include "data/encoding.h"
#include "data/pipeline.h"

namespace adjoin::data {
namespace {

using files::excerpt;
using runtime::Scalar;

/// Whether a cell shows a wrong encoding. Text has no null bytes, but UTF-16 read as bytes does.
bool is_garbled(const std::string& cell) {
  return cell.find(undecodable) != std::string::npos || cell.find('\0') != std::string::npos;
}

/// Whether a row looks like a header: cells may be empty, but none is a number or a missing value.
bool are_names(const Cells& cells) {
  const auto is_value = [](const std::string& cell) {
    return !cell.empty() && is_number_or_missing(cell);
  };
  return std::ranges::none_of(cells, is_value) && !std::ranges::all_of(cells, &std::string::empty);
}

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
    choose_delimiter();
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
    for (std::int64_t row = 0; next_sample(reader_); ++row) {
      std::optional<std::string> damage = read_row(row, arrays);
      if (!damage && holds_totals(row, arrays, !damaged.empty()))
        damage = " is the total of the rows above; delete it";
      if (!damage) continue;
      if (!options_.skip_damaged)
        file_.reject("line {}{}, or pass skip_damaged", reader_.line(), *damage);
      damaged.insert(row);
    }
    Pipeline pipeline = rows_of(arrays);
    pipeline.may_skip = !damaged.empty();
    pipeline.get = [get = pipeline.get, damaged = std::make_shared<const std::set<std::int64_t>>(
                                            std::move(damaged))](const Request& request) {
      return damaged->contains(request.index) ? Item{.rows = 0, .skipped = 1} : get(request);
    };
    return pipeline;
  }

 private:
  bool has_header() const { return options_.header.value_or(true); }

  [[noreturn]] void reject_garbled(std::string_view place) const {
    file_.reject(
        "{} is not text in {}; set encoding to that of the file, such as \"windows-1252\" for "
        "Excel's CSV or \"utf-16\" for its Unicode text, or save it as CSV in UTF-8",
        place, options_.encoding);
  }

  void choose_delimiter() {
    // Excel states the delimiter in a first line such as "sep=;".
    const std::string_view start = reader_.rest();
    const bool is_stated = start.starts_with("sep=") && start.find_first_of("\r\n") == 5;
    if (is_stated) reader_.skip_line();
    std::optional<char> found = options_.delimiter;
    if (!found) found = is_stated ? start[4] : find_delimiter(reader_);
    is_delimiter_in_doubt_ = !found;
    delimiter_ = found.value_or(',');
  }

  /// A row of empty cells is a sample if the option `missing` is set, and is skipped as spacing
  /// otherwise.
  bool next_sample(CsvReader& reader) const {
    while (reader.next_row(delimiter_, options_.missing && delimiter_ != ' ')) {
      const bool is_stray = reader.cells().size() < names_.size() &&
                            std::ranges::all_of(reader.cells(), &std::string::empty);
      if (!is_stray && !reader.is_comment()) return true;
    }
    return false;
  }

  /// NumPy writes its header as the last of the comments at the top.
  bool read_commented_header() {
    std::optional<CsvReader> last;
    for (; reader_.is_at_hash(); reader_.skip_line()) last = reader_;
    if (!last) return false;
    last->next_row(delimiter_);
    Cells names = last->cells();
    const std::string first = names[0];
    names[0].erase(0, first.find_first_not_of("# "));
    if (delimiter_ == ' ') names.erase(names.begin());
    if (CsvReader ahead = reader_; next_sample(ahead)) {
      if (are_names(ahead.cells()) || !are_as_wide(ahead.cells(), names)) return false;
    }
    if (std::ranges::all_of(names, &std::string::empty)) return false;
    names_ = std::move(names);
    name_with_hash_ = first;
    header_line_ = last->line();
    // The row may be a sample whose label starts with a hash.
    if (!options_.header && std::any_of(names_.begin() + 1, names_.end(), is_number))
      reject_doubtful_header();
    return true;
  }

  /// pandas writes the header ",0,1,2" for a frame whose index and columns have no names.
  bool is_numbered_by_pandas() const {
    for (std::size_t k = 0; k < names_.size(); ++k) {
      if (names_[k] != (k == 0 ? "" : std::to_string(k - 1))) return false;
    }
    CsvReader ahead = reader_;
    return ahead.next_row(delimiter_) && ahead.cells()[0] == "0";
  }

  [[noreturn]] void reject_doubtful_header() const {
    file_.reject(
        "line {} has a number or a missing value, so it may be names or data; set header to true "
        "or false",
        header_line_);
  }

  void read_header() {
    if (has_header() && read_commented_header()) return;
    CsvReader ahead = reader_;
    if (!(has_header() ? ahead.next_row(delimiter_) : next_sample(ahead)))
      file_.reject("it has no rows; check the path");
    names_ = ahead.cells();
    header_line_ = ahead.line();
    if (!has_header()) {
      for (std::size_t k = 0; k < names_.size(); ++k) names_[k] = std::to_string(k);
      return;
    }
    reader_ = ahead;
    const bool may_be_data =
        std::ranges::any_of(names_, is_number) || std::ranges::all_of(names_, is_missing);
    if (!options_.header && may_be_data && !is_numbered_by_pandas()) reject_doubtful_header();
  }

  /// Spreadsheets leave empty columns at the edges, and pandas and R give row labels no name.
  std::vector<bool> find_columns_without_data() const {
    std::vector<bool> is_blank;
    for (const std::string& name : names_)
      is_blank.push_back(has_header() ? name.empty() : !options_.missing);
    const std::size_t labels =
        std::ranges::find_if_not(names_, &std::string::empty) - names_.begin();
    const auto has_blanks = [&] {
      return std::count(is_blank.begin() + labels, is_blank.end(), true);
    };
    for (CsvReader ahead = reader_; has_blanks() > 0 && next_sample(ahead);) {
      for (std::size_t k = labels; k < std::min(names_.size(), ahead.cells().size()); ++k) {
        if (!ahead.cells()[k].empty()) is_blank[k] = false;
      }
    }
    return is_blank;
  }

  void require_readable_names() const {
    if (std::ranges::any_of(names_, is_garbled))
      reject_garbled(fmt::format("line {}", header_line_));
  }

  std::size_t find_column(const std::string& name) const {
    const auto count = std::ranges::count(names_, name);
    if (count == 1) return std::ranges::find(names_, name) - names_.begin();
    if (count == 0 && (name == name_with_hash_ || names_[0] == "#" + name)) return 0;
    if (count == 0) require_readable_names();
    file_.reject(
        "{} columns are named {}, among {} in line {}; choose a name that one has, or pass over a "
        "title with skip_lines",
        count, excerpt(name), excerpt(fmt::format("{}", fmt::join(names_, ", "))), header_line_);
  }

  std::vector<std::size_t> find_all_columns() const {
    require_readable_names();
    std::vector<std::size_t> positions;
    const std::vector<bool> is_blank = find_columns_without_data();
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
    if (positions.empty())
      file_.reject("line {} names no column; set header to false, or skip_lines", header_line_);
    return positions;
  }

  std::vector<std::size_t> find_columns(const Columns& columns) const {
    std::vector<std::size_t> positions;
    if (columns.names.empty()) positions = find_all_columns();
    for (const std::string& name : columns.names) positions.push_back(find_column(name));
    if (columns.is_scalar && positions.size() != 1) {
      reject(ErrorKind::value, "a scalar cannot come from {} columns; name one", positions.size());
    }
    return positions;
  }

  /// Counts the rows, and infers the decimal mark. A file with semicolons may well use a comma.
  void survey() {
    std::set<char> sure_marks;
    std::string doubt;
    for (CsvReader ahead = reader_; next_sample(ahead); ++row_count_) {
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

  /// Reads the current row into `arrays`. Returns a description of the problem if it cannot.
  std::optional<std::string> read_row(std::int64_t row, const Tensors& arrays) const {
    const Cells& cells = reader_.cells();
    if (!are_as_wide(cells, names_)) {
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

  /// Whether this is a spreadsheet's last row of totals. If rows were skipped (`has_gaps`) the sum
  /// cannot be checked, so the label alone decides.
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
    // "1,234" may be a thousand or a fraction. An inferred decimal mark is not enough to decide.
    if (!options_.decimal && has_other_mark(cell) && possible_marks(cell).size() == 2)
      return std::nullopt;
    return parse_number(cell, decimal_, dtype);
  }

  /// "1 234" may be one number with a thousands separator, or two columns separated by a space.
  bool may_be_several(const std::string& cell) const {
    const std::size_t space = is_delimiter_in_doubt_ ? cell.find(' ') : std::string::npos;
    return space != std::string::npos && is_number(cell.substr(0, space));
  }

  bool has_other_mark(const std::string& cell) const {
    return cell.find(decimal_ == '.' ? ',' : '.') != std::string::npos;
  }

  std::string describe_damage(const std::string& cell, std::size_t column, DType dtype) const {
    const std::string place = fmt::format(", column {}", excerpt(names_[column]));
    // This is an error even when damaged rows are skipped, since the `encoding` option may be
    // wrong.
    if (is_garbled(cell)) reject_garbled(fmt::format("line {}{}", reader_.line(), place));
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
  /// The first column's name as written, if it starts with a hash.
  std::optional<std::string> name_with_hash_;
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
  const std::string text = read_text(input, options.encoding);
  return Dataset(Table(input, text, options).read());
}

}  // namespace adjoin::data
