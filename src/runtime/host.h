// What the host application has asked for, through adjoin/host.h.
#pragma once

#include "adjoin/host.h"

namespace adjoin::runtime {

/// This thread's innermost, or null.
const StopScope* stop_scope();
/// Throws Cancelled.
void stop_if_requested(const StopScope* scope = stop_scope());

}  // namespace adjoin::runtime
