#pragma once

#include "library/compose.h"

namespace adjoin::standalone {

bool is_complex_routine(std::string_view name);

/// `plain_routine` for those of kernels/complex_lapack.h.
library::Leaves plain_complex_routine(std::string_view name, const Array& operand,
                                      const library::Leaves& results);

}  // namespace adjoin::standalone
