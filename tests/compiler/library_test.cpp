// The function library: names, and that what is derived is made once.
#include <gmock/gmock.h>

#include <cmath>

#include "compiler/text_programs.h"
#include "driver/compile.h"
#include "driver/pipeline.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/queries.h"

namespace adjoin::testing {
namespace {

using namespace ir;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<std::string> names_with_prefix(const Module& module, std::string_view prefix) {
  std::vector<std::string> names;
  for (const Function* function : module.with_prefix(prefix)) names.push_back(function->name());
  return names;
}

TEST(Library, FindsByNameAndByPrefix) {
  Module module;
  for (const char* name : {"loss.b", "lose", "loss", "m", "loss.a"}) module.add(Function(name));
  EXPECT_EQ(module.find("loss"), &module.functions()[2]);
  EXPECT_EQ(module.find("los"), nullptr);
  EXPECT_THAT(names_with_prefix(module, "loss"), ElementsAre("loss", "loss.a", "loss.b"));
  EXPECT_THAT(names_with_prefix(module, "z"), IsEmpty());
  EXPECT_EQ(module.with_prefix("").size(), 5);
}

TEST(Library, NeverRebindsAName) {
  Module module;
  const Function& first = module.add(Function("f"));
  module.add(Function("f.1"));
  EXPECT_THROW(module.add(Function("f")), ValueError);
  Function& second = module.declare("f");
  Module::define(second, Function("f"));
  EXPECT_EQ(second.name(), "f.2");
  EXPECT_EQ(module.find("f"), &first);
  EXPECT_THROW(Module::define(second, Function()), InternalError);
}

/// @main calls @step so many times in a row. Each call multiplies by 1.00001^30.
std::unique_ptr<Module> repeated_calls(int count) {
  std::string text = "\nfunc @step(%x0: f64) <pure> {\n";
  for (int k = 0; k < 30; ++k) {
    text += fmt::format("%y{0}: f64 = mul %x{0}, 1.00001\n%x{1}: f64 = abs %y{0}\n", k, k + 1);
  }
  text += "return %x30\n}\nfunc @main(%x0: f64) {\n";
  for (int k = 0; k < count; ++k) text += fmt::format("%x{}: f64 = call @step %x{}\n", k + 1, k);
  return module_of(text + fmt::format("return %x{}\n}}", count));
}

TEST(Library, AFunctionCalledAThousandTimesIsDifferentiatedAndCompiledOnce) {
  const auto derived_for = [](const Module& module, int calls) {
    const Function gradient = gradient_of(*module.find("main"), {0});
    const Numbers slope = numbers((*driver::compile(gradient))({scalar(2)}));
    EXPECT_TRUE(close(slope, {std::pow(1.00001, 30 * calls)}));
    EXPECT_LT(count_ops(*driver::plan_for_cpu(gradient).body()), 3 * calls);
    return names_with_prefix(module, "step.");
  };
  const auto module = repeated_calls(1000);
  const std::vector<std::string> derived = derived_for(*module, 1000);
  // The machine code is of the function and of its reverse, and of nothing else.
  EXPECT_EQ(count_functions(*module, "step.", ".code"), 2);
  EXPECT_EQ(derived, derived_for(*repeated_calls(50), 50));
  driver::plan_for_cpu(gradient_of(*module->find("main"), {0}));
  EXPECT_EQ(names_with_prefix(*module, "step."), derived) << "something was derived again";
}

/// Each function calls the next from both sides of a branch. The last gives its argument back.
std::unique_ptr<Module> chain_of_branches(int length) {
  std::string text;
  for (int k = 0; k < length; ++k) {
    text += fmt::format(R"(
func @f{0}(%x: f64) <pure> {{
  %negative: bool = lt %x, 0.0
  %y: f64 = if %negative {{
    %t: f64 = mul %x, -1.0001
    %given: f64 = call @f{1} %t
    yield %given
  }} {{
    %t: f64 = neg %x
    %given: f64 = call @f{1} %t
    yield %given
  }}
  return %y
}})",
                        k, k + 1);
  }
  return module_of(text + fmt::format("\nfunc @f{}(%x: f64) <pure> {{ return %x }}", length));
}

TEST(Library, TheGradientOfALongChainIsLinearInItsLength) {
  struct Size {
    double functions = 0;
    double ops = 0;
  };
  const auto size_for_each_link = [](int length) {
    const auto module = chain_of_branches(length);
    const Function gradient = gradient_of(*module->find("f0"), {0});
    if (length <= 500) {
      EXPECT_TRUE(close(numbers(interpreter::interpret(gradient, {scalar(1)})),
                        {std::pow(1.0001, length / 2)}));
    }
    Size size;
    for (const Function& function : module->functions()) {
      size.functions += 1.0 / length;
      size.ops += static_cast<double>(count_ops(*function.body())) / length;
    }
    return size;
  };
  const Size small = size_for_each_link(500);
  const Size large = size_for_each_link(10000);
  EXPECT_LT(large.functions, 1.05 * small.functions);
  EXPECT_LT(large.ops, 1.05 * small.ops);
  // Inlining each link twice into the one before it would leave thousands.
  EXPECT_LT(large.ops, 400);
}

}  // namespace
}  // namespace adjoin::testing
