// Programs written as IR text, for tests that run them.
#pragma once

#include <memory>
#include <string>

#include "compiler/numbers.h"
#include "ir/module.h"

namespace adjoin::testing {

/// Parses and verifies, and turns on the verifier after every pass. `functions` starts with a line
/// end, so that its first function is on line 2 of "in.ir".
std::unique_ptr<ir::Module> module_of(const std::string& functions);

ir::Tensor scalar(double value, DType dtype = DType::f64);
ir::Tensor vector(const Numbers& elements, DType dtype = DType::f64);

/// Expects these results from the interpreter, before and after planning, and from machine code.
void expect_results(const ir::Function& function, const ir::Tensors& arguments, const Numbers& want,
                    double tolerance = 1e-12);

/// How many of the module's functions have a name with this prefix and `part` in it.
std::size_t count_functions(const ir::Module& module, std::string_view prefix,
                            std::string_view part = "");

}  // namespace adjoin::testing
