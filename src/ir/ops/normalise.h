// The attributes of `normalise`.
#pragma once

#include <cstdint>
#include <vector>

namespace adjoin::ir {

struct NormaliseAttributes {
  /// In increasing order, and at least one.
  std::vector<std::int64_t> axes;
  /// If not, the mean is taken to be zero.
  bool centred = false;

  void fields(auto& field) {
    field("axes", axes);
    field("centred", centred);
  }
  bool operator==(const NormaliseAttributes&) const = default;
};

}  // namespace adjoin::ir
