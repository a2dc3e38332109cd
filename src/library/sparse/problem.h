// A function whose sparse Jacobian is wanted, in the one form that the rest of this folder knows.
#pragma once

#include "autodiff/derivative.h"
#include "ir/builder.h"
#include "sparsity/dependence.h"

namespace adjoin::library {

struct SparseProblem {
  /// An optimised function from a vector, and perhaps other parameters, to a vector. For a Hessian
  /// it is the gradient.
  ir::Function function;
  bool is_symmetric = false;
  sparsity::Dependence dependence;
  Location where;

  autodiff::DerivativeRequest request() const { return {.parameters = {0}, .results = {0}}; }
};

/// The entries that are wanted, in order.
struct Entries {
  std::span<const std::int32_t> rows;
  std::span<const std::int32_t> columns;
};

/// A constant vector of i32.
ir::Value* table(ir::Builder& builder, std::span<const std::int32_t> elements);

/// A function with the parameters of the problem's, and the one result that `body` gives.
ir::Function function_of_arguments(
    const SparseProblem& problem,
    const std::function<ir::Value*(ir::Builder&, const ir::Values& arguments)>& body);

}  // namespace adjoin::library
