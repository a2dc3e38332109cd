// Slices, transposes, reshapes and broadcasts outside `jit`, which share their source's memory.
#pragma once

#include "array/array_data.h"

namespace adjoin::trace {

/// Where the elements of a view lie, counted in elements from its source's first.
struct Layout {
  std::int64_t offset = 0;
  runtime::Extents shape;
  runtime::Extents strides;
};

struct ViewOf {
  /// A parameter or an array constant.
  const ir::Value* source = nullptr;
  Layout layout;
};

/// The function's results, if it does nothing but take views of arrays.
std::optional<std::vector<ViewOf>> views_in(const ir::Function& function);

/// The source must own its elements. One element, or a few of a large source, are copied, so that
/// they do not keep it alive.
Array view_of(const runtime::Tensor& source, Layout&& layout, bool weak);

}  // namespace adjoin::trace
