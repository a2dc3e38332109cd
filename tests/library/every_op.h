// The fixture that takes a function through every transform. Its tests are in every_op_test.cpp.
#pragma once

#include "support/arrays.h"

namespace adjoin::test {

/// Empty, one element, and either side of one, four and eight vectors of four lanes.
inline const std::vector<int> vector_sizes = {0, 1, 3, 4, 5, 17, 33};

/// A function of one vector.
struct Case {
  const char* name;
  Array (*f)(const Array&);
  int least_size = 0;
  std::vector<int> sizes = vector_sizes;
  double f32_tolerance = 1e-4;
};

extern const std::vector<Case> float_cases;
/// These take any element type.
extern const std::vector<Case> generic_cases;
extern const std::vector<Case> integer_cases;

class EveryFloatOp : public ::testing::TestWithParam<Case> {};

}  // namespace adjoin::test
