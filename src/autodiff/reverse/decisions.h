// Makes reverse mode take the branches that the value took.
//
// It runs code again, and that copy may add up a sum in another order. A decision on the sum, such
// as a comparison, could then go the other way. Most decisions are saved (recording.h), but not
// those in a callee, or in a loop of varying length under `tabulate`. The sums that lead to those
// are given one order here, which no later pass changes.
#pragma once

#include "ir/ir.h"

namespace adjoin::autodiff {

/// Whether the last bit of a float operand can make the result jump.
bool is_decision(const ir::Op& op);
/// The op's results that are sums of floats in no fixed order.
ir::Values sums_of(const ir::Op& op);

/// Gives nothing if no sum needs an order. Needs scalar loops, in the callees too.
std::optional<ir::Function> fix_order_of_sums(const ir::Function& function);

}  // namespace adjoin::autodiff
