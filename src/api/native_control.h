// Control flow that runs as plain C++ loops and branches, for `debug::disable_jit`.
#pragma once

#include "adjoin/control.h"

namespace adjoin::trace::native {

using detail::FlatTree;
using detail::FunctionRef;
using detail::Leaves;

/// Whether `jit` is disabled and values are known here. Under `vmap`, for example, they are not.
bool is_possible();

Leaves fori_loop(const Size& lower, const Size& upper,
                 FunctionRef<FlatTree(const Array&, const Leaves&)> body, FlatTree state);
Leaves while_loop(FunctionRef<Array(const Leaves&)> condition, detail::FlatFunction body,
                  FlatTree state);
/// Nothing unless `is_possible`, or if the scan is empty or ill-formed. Tracing handles those
/// cases.
std::optional<std::int64_t> scan_length(const Leaves& inputs, const ScanOptions& options);
Leaves scan(FunctionRef<detail::Step(const Leaves&, const Leaves&)> step, FlatTree state,
            const Leaves& inputs, std::int64_t length, bool reverse);

}  // namespace adjoin::trace::native
