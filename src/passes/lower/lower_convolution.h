// A convolution as plain loops, for the element types and sizes that oneDNN does not suit.
#pragma once

#include "ir/builder.h"

namespace adjoin::passes {

ir::Value* lower_convolution(ir::Builder& builder, const ir::Convolution& convolution,
                             ir::Guards guards, const ir::Values& operands, const ir::Type& result);

}  // namespace adjoin::passes
