#include "ir/convolution.h"

#include "ir/expr.h"

namespace adjoin::ir {

Value* Stepping::source(Builder& builder, Value* window, Value* tap) const {
  return Expr(builder, window) * stride + (Expr(builder, tap) * dilation - padding);
}

Convolution Convolution::of(const Op& op) {
  const std::vector<std::int64_t>& ints = op.attributes.ints;
  Convolution result{static_cast<Part>(ints[0]), ints[1]};
  for (std::size_t k = 2; k + 2 < ints.size(); k += 3)
    result.axes.push_back({ints[k], ints[k + 1], ints[k + 2]});
  return result;
}

Attributes Convolution::attributes() const {
  Attributes result{.ints = {part, groups}};
  for (const Stepping& axis : axes)
    result.ints.insert(result.ints.end(), {axis.stride, axis.dilation, axis.padding});
  return result;
}

}  // namespace adjoin::ir
