// Closure resolution: what it makes, and what it refuses.
#include <gmock/gmock.h>

#include "compiler/text_programs.h"
#include "driver/differentiate.h"
#include "ir/analysis/queries.h"
#include "passes/calls/resolve_closures.h"

namespace adjoin::testing {
namespace {

using namespace ir;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Puts these after `functions`, where `MAP` stands for the type of a function of a scalar.
std::unique_ptr<Module> with_helpers(std::string functions) {
  functions += R"(
func @times(%a: f64, %x: f64) <pure> {
  %y: f64 = mul %a, %x
  return %y
}
func @plus(%a: f64, %x: f64) <pure> {
  %y: f64 = add %a, %x
  return %y
}
func @compose(%f: MAP, %g: MAP, %x: f64) {
  %y: f64 = apply %g, %x
  %z: f64 = apply %f, %y
  return %z
})";
  for (auto at = functions.find("MAP"); at != std::string::npos; at = functions.find("MAP"))
    functions.replace(at, 3, "closure (f64) -> (f64)");
  return module_of(functions);
}

void expect_unresolved(const std::string& functions, const std::string& message) {
  const auto module = with_helpers(functions);
  EXPECT_THAT([&] { passes::resolve_closures(*module->find("main")); },
              ThrowsMessage<Error>(HasSubstr(message)));
}

TEST(Closures, ARecursiveHigherOrderFunctionIsCopiedOnceForEachKindOfClosure) {
  const auto module = with_helpers(R"(
func @main(%a: f64, %x: f64) {
  %f: MAP = partial_apply @times %a
  %g: MAP = partial_apply @times 2.0
  %h: MAP = partial_apply @plus %a
  %y: f64 = call @repeat 3, %f, %x
  %z: f64 = call @repeat 2, %g, %y
  %w: f64 = call @repeat 5, %h, %z
  return %w
}
func @repeat(%n: i64, %f: MAP, %x: f64) {
  %more: bool = lt 0, %n
  %y: f64 = if %more {
    %m: i64 = sub %n, 1
    %next: f64 = apply %f, %x
    %rest: f64 = call @repeat %m, %f, %next
    yield %rest
  } { yield %x }
  return %y
})");
  const Function& main = *module->find("main");
  passes::resolve_closures(main);
  const Function resolved = passes::resolve_closures(main);
  EXPECT_EQ(count_functions(*module, "repeat."), 2);
  for (const Function* callee : callees(resolved)) EXPECT_TRUE(callee->properties().is_pure);
  for (const Function* function : reachable_functions(resolved))
    EXPECT_FALSE(passes::uses_closures(*function));
  // 4 a^3 x + 5 a
  expect_results(resolved, {scalar(2), scalar(3)}, {106});
  expect_results(gradient_of(main, {0, 1}), {scalar(2), scalar(3)}, {149, 32});
}

TEST(Closures, CompositionsNestToAnyDepth) {
  std::string text = "\nfunc @main(%a: f64) {\n%f0: MAP = partial_apply @plus %a\n";
  for (int k = 0; k < 40; ++k)
    text += fmt::format("%f{}: MAP = partial_apply @compose %f{}, %f0\n", k + 1, k);
  const auto module = with_helpers(text + "%y: f64 = apply %f40, 1.0\nreturn %y\n}");
  expect_results(gradient_of(*module->find("main"), {0}), {scalar(2)}, {41});
}

TEST(Closures, ABranchChoosesBetweenFunctions) {
  const auto module = with_helpers(R"(
func @main(%a: f64, %x: f64) {
  %negative: bool = lt %a, 0.0
  %f: MAP = if %negative {
    %square: f64 = mul %a, %a
    %g: MAP = partial_apply @times %square
    yield %g
  } {
    %g: MAP = partial_apply @plus %a
    yield %g
  }
  %y: f64 = call @compose %f, %f, %x
  return %y
})");
  const Function gradient = gradient_of(*module->find("main"), {0, 1});
  expect_results(gradient, {scalar(-2), scalar(3)}, {-96, 16});
  expect_results(gradient, {scalar(2), scalar(3)}, {2, 1});
}

TEST(Closures, ALoopCarriesWhatAClosureBinds) {
  const auto module = with_helpers(R"(
func @main(%a: f64) {
  %first: MAP = partial_apply @times %a
  %last: MAP = for 4, %first (%i: i64, %f: MAP) {
    %early: bool = lt %i, 2
    %next: MAP = if %early {
      %b: f64 = apply %f, %a
      %g: MAP = partial_apply @times %b
      yield %g
    } { yield %f }
    yield %next
  }
  %y: f64 = apply %last, 5.0
  return %y
})");
  // 5 a^3
  expect_results(gradient_of(*module->find("main"), {0}), {scalar(2)}, {60});
}

TEST(Closures, AHigherOrderFunctionKeepsItsCustomRules) {
  const auto module = with_helpers(R"(
func @main(%x: f64) {
  %f: MAP = partial_apply @times 7.0
  %y: f64 = call @odd %f, %x
  return %y
}
func @odd(%f: MAP, %x: f64) <jvp=@jvp, forward=@save, backward=@back, first_covered=1> {
  %y: f64 = apply %f, %x
  return %y
}
func @jvp(%f: MAP, %x: f64, %dx: f64) {
  %y: f64 = call @odd %f, %x
  %dy: f64 = call @compose %f, %f, %dx
  return %y, %dy
}
func @save(%f: MAP, %x: f64) {
  %y: f64 = apply %f, %x
  return %y, %x
}
func @back(%f: MAP, %x: f64, %dy: f64) {
  %dx: f64 = apply %f, %x
  %scaled: f64 = mul %dx, %dy
  return %scaled
})");
  const Function& main = *module->find("main");
  expect_results(driver::differentiate_forward(main, {{0}, {0}}), {scalar(3), scalar(1)}, {21, 49});
  expect_results(gradient_of(main, {0}), {scalar(3)}, {21});
}

TEST(Closures, RefusesClosuresThatKeepGrowing) {
  expect_unresolved(R"(
func @grow(%f: MAP) {
  %g: MAP = partial_apply @compose %f, %f
  call @grow %g
}
func @main() {
  %f: MAP = partial_apply @plus 1.0
  call @grow %f
})",
                    "in.ir:4: 'grow' passes itself a new function at each level of its recursion, "
                    "still so after 10 levels");
}

TEST(Closures, RefusesRecursionThatReturnsAFunction) {
  expect_unresolved(R"(
func @make() {
  %f: MAP = call @make
  return %f
}
func @main() {
  %f: MAP = call @make
})",
                    "in.ir:3: 'make' is recursive and returns a function");
}

TEST(Closures, RefusesLoopStateThatBecomesAnotherFunction) {
  expect_unresolved(R"(
func @main(%n: i64) {
  %first: MAP = partial_apply @plus 1.0
  %last: MAP = for %n, %first (%i: i64, %f: MAP) {
    %g: MAP = partial_apply @compose %f, %f
    yield %g
  }
})",
                    "in.ir:4: a function in this loop's state becomes a different function");
}

TEST(Closures, RefusesASizeThatWouldLeaveItsBranch) {
  expect_unresolved(R"(
func @main(%n: i64, %c: bool) {
  %f: MAP = if %c {
    %m: i64 = add %n, 1
    %v: f64[%m] = for %m <outputs=[stack]> (%i: i64) { yield 1.0 }
    %g: MAP = partial_apply @holding %m, %v
    yield %g
  } {
    %g: MAP = partial_apply @plus 1.0
    yield %g
  }
}
func @holding(%n: i64, %v: f64[%n], %x: f64) { return %x })",
                    "in.ir:3: a function that this branch gives holds an array whose size");
}

TEST(Closures, RefusesAnEntryPointThatTakesOne) {
  expect_unresolved("\nfunc @main(%f: MAP) {}", "'main' takes or returns a function");
}

}  // namespace
}  // namespace adjoin::testing
