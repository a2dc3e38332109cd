#pragma once

namespace adjoin::runtime {

/// The lowest stack address at which this thread should start another call. The space below is
/// reserved for that call's frame, for callbacks, and for throwing an error.
const void* stack_limit();

inline bool is_stack_low() { return __builtin_frame_address(0) < stack_limit(); }

}  // namespace adjoin::runtime
