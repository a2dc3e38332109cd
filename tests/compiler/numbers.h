// Running derivatives of IR, and comparing what comes out.
#pragma once

#include <gtest/gtest.h>

#include "ir/ir.h"

namespace adjoin::testing {

using Numbers = std::vector<double>;

/// All the elements, one tensor after another.
Numbers numbers(const ir::Tensors& tensors);
ir::Tensors joined(ir::Tensors a, const ir::Tensors& b);
/// point + distance * direction
ir::Tensors moved(const ir::Tensors& point, const ir::Tensors& direction, double distance);

/// The tolerance is relative to the largest number in `want`, or to 1.
::testing::AssertionResult close(const Numbers& got, const Numbers& want, double tolerance = 1e-8);

/// Takes the function's parameters, and gives the product of its transposed Jacobian in
/// `parameters` with `seeds`, which are for its first results.
ir::Function pullback_of(const ir::Function& function, const std::vector<std::size_t>& parameters,
                         const ir::Tensors& seeds);
/// Of the first result, which is a scalar.
ir::Function gradient_of(const ir::Function& function, const std::vector<std::size_t>& parameters);

}  // namespace adjoin::testing
