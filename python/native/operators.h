// The operators of `Array`, its indexing and `T`. They are slots, which Python calls directly.
#pragma once

#include <vector>

#include "runtime.h"

namespace adjoin::python {

std::vector<PyType_Slot> operator_slots();

}  // namespace adjoin::python
