#include "support/machine.h"

#include <fmt/format.h>

namespace adjoin {

std::string Machine::key() const {
  // What is assumed changes only with the build.
  return fmt::format("{}_{}_{}_{}_{}", vector_bytes, vector_registers, has_fma, converts_halves,
                     divides_slowly);
}

}  // namespace adjoin
