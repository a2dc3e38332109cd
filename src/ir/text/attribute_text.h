// The text form of an op's attributes, such as `<axes=[0, 2], centred>`. It follows from the
// `fields` of their struct (ir/attributes.h).
#pragma once

#include <string>

#include "ir/ir.h"
#include "ir/text/lexer.h"

namespace adjoin::ir {

/// With a space before it. A field that has its default value is left out, unless it is an enum,
/// and the text is empty if all are left out.
std::string print_attributes(const Attributes& attributes);

/// Reads the list if one comes next. Throws ValueError.
Attributes parse_attributes(Lexer& lexer, OpCode code);

}  // namespace adjoin::ir
