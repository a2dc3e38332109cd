// First derivatives of a live record, as numbers, by a sweep over its entries.
//
// An entry that the seeds do not reach, such as the side of a `max` that lost, is skipped, so an
// infinite slope there does no harm. One that is reached is multiplied through even by a zero.
#pragma once

#include "trace/record/record.h"

namespace adjoin::record {

/// The linear map from the entries at `inputs` to those at `outputs`. Place zero is a constant.
struct Linearisation {
  std::shared_ptr<const Record> record;
  std::vector<Place> inputs;
  std::vector<Place> outputs;

  std::vector<double> push(std::span<const double> tangents) const;
  std::vector<double> pull(std::span<const double> cotangents) const;
  /// Row-major, by whichever mode needs fewer sweeps.
  std::vector<double> jacobian() const;
};

}  // namespace adjoin::record
