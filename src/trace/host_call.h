#pragma once

#include "adjoin/custom_op.h"
#include "trace/array_data.h"

namespace adjoin::trace {

/// Calls native code each time the program gets here. Pure calls can be merged only if they
/// share their `callback`.
Leaves call_host(const std::string& name, Purity purity, const Leaves& arguments,
                 const std::vector<ArrayType>& results,
                 std::shared_ptr<const runtime::Callback> callback);

/// Whether two callbacks that were made apart are known to do the same.
bool are_interchangeable(const runtime::Callback& a, const runtime::Callback& b);

}  // namespace adjoin::trace
