#pragma once

namespace adjoin::runtime {

/// The lowest address at which this thread should start another call. What lies below is left for
/// that call's own frame, and for host code and the error that it may lead to.
const void* stack_limit();

inline bool is_stack_low() { return __builtin_frame_address(0) < stack_limit(); }

}  // namespace adjoin::runtime
