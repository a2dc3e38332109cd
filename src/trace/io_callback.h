// What other files need to know about the host functions that `io_callback` makes.
#pragma once

#include <functional>

#include "adjoin/tree.h"
#include "runtime/tensor.h"

namespace adjoin::trace {

/// Whether two separately made callbacks are known to do the same.
bool are_interchangeable(const runtime::Callback& a, const runtime::Callback& b);

/// A `pure_callback` of the library's own. Messages call it by this name.
detail::Leaves named_pure_callback(const char* name,
                                   std::function<detail::FlatTree(const detail::Leaves&)> callback,
                                   const detail::Leaves& result_like,
                                   const detail::Leaves& arguments);

}  // namespace adjoin::trace
