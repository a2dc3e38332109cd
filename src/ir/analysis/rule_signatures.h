// The verifier's check that a custom rule has the signatures that `CustomRule` states.
#pragma once

#include <optional>
#include <string>

#include "ir/ir.h"

namespace adjoin::ir {

/// What is wrong with the function's rule, if anything is.
std::optional<std::string> find_fault_in_rule(const Function& function);

}  // namespace adjoin::ir
