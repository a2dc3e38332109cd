// What the host application has asked for, through adjoin/host.h.
#pragma once

#include "adjoin/host.h"

namespace adjoin::runtime {

/// This thread's innermost `StopScope`, or null.
const StopScope* stop_scope();
/// Throws Cancelled if the host has requested a stop.
void stop_if_requested(const StopScope* scope = stop_scope());

}  // namespace adjoin::runtime
