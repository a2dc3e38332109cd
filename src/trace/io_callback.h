// What other files need to know about the host functions that `io_callback` makes.
#pragma once

#include "runtime/tensor.h"

namespace adjoin::trace {

/// Whether two separately made callbacks are known to do the same.
bool are_interchangeable(const runtime::Callback& a, const runtime::Callback& b);

}  // namespace adjoin::trace
