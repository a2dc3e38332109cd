#pragma once

#include <cstdlib>
#include <string>

namespace adjoin::test {

/// A count for the quick run, times ADJOIN_TEST_SCALE for a long one.
inline int scaled(int count) {
  const char* scale = std::getenv("ADJOIN_TEST_SCALE");
  return scale ? count * std::stoi(scale) : count;
}

}  // namespace adjoin::test
