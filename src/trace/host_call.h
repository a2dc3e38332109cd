#pragma once

#include "adjoin/custom_op.h"
#include "trace/array_data.h"

namespace adjoin::trace {

/// Calls native code each time the program gets here. Each argument's size must be a constant.
Leaves call_host(const std::string& name, Purity purity, const Leaves& arguments,
                 const std::vector<ArrayType>& results, runtime::Callback callback);

}  // namespace adjoin::trace
