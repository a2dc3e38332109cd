// Compiled maths against libm's long double, which has 11 more bits than f64.
#pragma once

#include <random>

#include "passes/precision.h"
#include "support/arrays.h"

namespace adjoin::passes {

using Random = std::mt19937_64;

struct AccuracyCase {
  const char* name;
  Array (*ours)(const Array& x, const Array& y);
  long double (*reference)(long double x, long double y);
  /// Null if there is no second argument.
  Numbers (*second)(Random&, const Precision&, Numbers x) = nullptr;
};

extern const std::vector<AccuracyCase> accuracy_cases;

/// Prints the worst errors. There are seven arguments for each draw, times ADJOIN_TEST_SCALE.
void expect_accurate(const AccuracyCase& each, const JitOptions& options, int draws);

}  // namespace adjoin::passes
