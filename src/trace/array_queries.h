// The types and elements of arrays that may be traced.
#pragma once

#include "array/array_data.h"

namespace adjoin::trace {

// These throw TraceError for a traced array that is used outside its trace.
ir::Type type_of(const Array& array);
ir::Types types_of(const Leaves& arrays);
ElementType element_type(const Array& array);
ElementType common_type(const Leaves& arrays);

/// The elements, dense and on the CPU, and borrowed if the array's are. Throws TraceError, which
/// says that the array was `used_as` something, if they are not known yet.
runtime::Tensor tensor_of(const Array& array, std::string_view used_as = "concrete data");

}  // namespace adjoin::trace
