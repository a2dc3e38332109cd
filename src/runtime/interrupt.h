// Lets the host stop a long call, as Python does for Ctrl-C.
#pragma once

namespace adjoin::runtime {

/// A function of the host's, which throws to stop the call.
using InterruptCheck = void (*)();
void set_interrupt_check(InterruptCheck check);

/// Long loops call this every few microseconds. It looks at this thread's `StopScope`, and now and
/// then runs the `InterruptCheck`.
void poll_for_interrupt();

}  // namespace adjoin::runtime
