// Migrates IR text of version 1. It differs only in its attributes: all ops shared one set of them,
// and most kept their numbers in a list called `ints`.
#pragma once

#include "ir/ir.h"
#include "ir/text/lexer.h"

namespace adjoin::ir {

/// Reads the list if one comes next. What meant nothing to this op is dropped. Throws ValueError.
Attributes parse_version_1_attributes(Lexer& lexer, OpCode code);

}  // namespace adjoin::ir
