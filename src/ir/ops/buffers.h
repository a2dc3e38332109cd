// The attributes of `result`.
#pragma once

#include <cstddef>

namespace adjoin::ir {

struct ResultAttributes {
  /// Among the function's results.
  std::size_t position = 0;

  void fields(auto& field) { field("position", position); }
  bool operator==(const ResultAttributes&) const = default;
};

}  // namespace adjoin::ir
