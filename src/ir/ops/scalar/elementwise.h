// Shared by the element-wise families.
#pragma once

#include "ir/ops/rules.h"

namespace adjoin::ops {

using Scalars = std::span<const ir::Scalar>;

enum class Domain : std::uint8_t { any, numbers, floats, integers, bits };

/// Checks that the op has `count` operands of one shape, scalars aside, and gives that shape.
ir::Dims common_shape(const ir::Op& op, std::size_t count);
/// The same, and that they have one element type, which lies in `domain`.
ir::Type common_type(const ir::Op& op, std::size_t count, Domain domain);

/// The type rule of an op whose result is like its operands.
template <std::size_t count, Domain domain>
ir::Types like_operands(const ir::Op& op, const ir::Types& /*declared*/) {
  return {common_type(op, count, domain)};
}

constexpr ir::OpInfo row(ir::OpCode code, std::string_view name, decltype(ir::OpInfo::infer) infer,
                         decltype(ir::OpInfo::evaluate_scalar) evaluate,
                         decltype(ir::OpInfo::partial) partial, unsigned traits = 0, int cost = 1) {
  return {.code = code,
          .name = name,
          .traits = traits | ir::elementwise,
          .cost = cost,
          .infer = infer,
          .evaluate_scalar = evaluate,
          .partial = partial};
}

/// The row, for an op that has attributes.
template <class T>
constexpr ir::OpInfo with(ir::OpInfo row) {
  row.attributes = ir::attributes_like<T>;
  return row;
}

/// a < b in the operands' own order.
bool less(ir::Scalar a, ir::Scalar b);

}  // namespace adjoin::ops
