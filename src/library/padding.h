#pragma once

#include "adjoin/manipulation.h"

namespace adjoin::library {

/// Maps positions beyond the ends of an axis to those that the padding mode copies from.
Array folded(const Array& position, const Size& count, PadMode mode);

}  // namespace adjoin::library
