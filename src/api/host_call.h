#pragma once

#include "adjoin/custom_op.h"
#include "trace/array_queries.h"

namespace adjoin::trace {

/// Calls native code each time the program gets here. Pure calls are merged only if they have the
/// same `callback` object.
Leaves call_host(const std::string& name, Purity purity, const Leaves& arguments,
                 const std::vector<ArrayType>& results,
                 std::shared_ptr<const runtime::Callback> callback);

}  // namespace adjoin::trace
