#include "compiler/text_programs.h"

#include <algorithm>
#include <cstdlib>

#include "driver/compile.h"
#include "driver/pipeline.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/verifier.h"
#include "ir/text/parser.h"

namespace adjoin::testing {

using namespace ir;

std::unique_ptr<Module> module_of(const std::string& functions) {
  setenv("ADJOIN_VERIFY", "1", 0);
  std::unique_ptr<Module> module = parse("adjoin-ir 2" + functions, "in.ir");
  for (const Function& function : module->functions()) verify(function);
  return module;
}

Tensor scalar(double value, DType dtype) { return Tensor(Scalar::from_double(dtype, value)); }

Tensor vector(const Numbers& elements, DType dtype) {
  Tensor tensor(dtype, {std::ssize(elements)});
  for (std::int64_t k = 0; k < tensor.size(); ++k)
    tensor.set(k, Scalar::from_double(dtype, elements[k]));
  return tensor;
}

void expect_results(const Function& function, const Tensors& arguments, const Numbers& want,
                    double tolerance) {
  using interpreter::interpret;
  EXPECT_TRUE(close(numbers(interpret(function, arguments)), want, tolerance)) << "interpreted";
  EXPECT_TRUE(close(numbers(interpret(driver::plan_for_cpu(function), arguments)), want, tolerance))
      << "planned";
  EXPECT_TRUE(close(numbers((*driver::compile(function))(arguments)), want, tolerance))
      << "compiled";
}

std::size_t count_functions(const Module& module, std::string_view prefix, std::string_view part) {
  return std::ranges::count_if(module.with_prefix(prefix), [&](const Function* function) {
    return function->name().find(part) != std::string::npos;
  });
}

}  // namespace adjoin::testing
