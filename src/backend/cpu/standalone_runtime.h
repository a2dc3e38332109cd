// The few functions that stand in for the runtime in an object file, as LLVM IR.
//
// Memory comes from the caller's workspace, as a stack of blocks. A tape that grows releases its
// old block out of turn; that one is marked, and reclaimed once it is on top.
#pragma once

#include <string>

#include "backend/cpu/standalone.h"

namespace adjoin::cpu {

/// Defines these, where `call` is a `CallRecord` or null, and `failures` is an array of
/// {i64 status, ptr message}:
///
///   i1  @adjoin.buffers_fit(ptr addresses, ptr byte_counts, i64 first_output, i64 count)
///   i32 @adjoin.refuse(ptr failures, i32 number, ptr call)
///   i32 @adjoin.call(ptr entry, ptr arguments, ptr results, ptr workspace, i64 bytes,
///                    ptr failures, ptr call)
///
/// `adjoin.call` reports failure 0 if it is cancelled before it starts, and failure n for site n.
std::string standalone_runtime(const StandaloneOptions& options);

}  // namespace adjoin::cpu
