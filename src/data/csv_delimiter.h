// Finds what separates the cells of a CSV file.
#pragma once

#include "data/csv_text.h"

namespace adjoin::data {

/// The delimiter that best splits the rows that `reader` has yet to read. Nothing if there seems to
/// be one column.
std::optional<char> find_delimiter(CsvReader reader);

}  // namespace adjoin::data
