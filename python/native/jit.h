#pragma once

#include "adjoin/jit.h"
#include "convert.h"

namespace adjoin::python {

/// From a list of (argument, axis, name).
std::vector<DynamicAxis> to_dynamic_axes(nb::handle triples);

}  // namespace adjoin::python
