// The identities that the builder applies. None changes the bits of a result.
#pragma once

#include "ir/builder.h"

namespace adjoin::ir {

/// A value equal to the one result, of type `type`, that `op` would have. Null if there is no
/// simpler form.
Value* fold(Builder& builder, const Op& op, const Type& type);

}  // namespace adjoin::ir
