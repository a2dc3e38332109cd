#include "ir/analysis/verifier.h"

#include <gmock/gmock.h>

#include "ir/text/parser.h"

namespace adjoin::ir {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// The body starts on line 3.
std::unique_ptr<Module> with_body(std::string_view body) {
  return parse(
      fmt::format("adjoin-ir 2\nfunc @main(%x: f64, %n: i64, %v: f64[%n]) {{\n{}\n}}\n"
                  "func @same(%n: i64, %v: f64[%n]) {{ return %v }}\n"
                  "func @first(%a: T0, %b: T0) <type_parameters=1> {{ return %a }}\n"
                  "func @add_to(%n: i64, %a: accumulator f64[%n]) {{\nacc_add %a, 1.0, 0\n}}",
                  body),
      "in.ir");
}

void expect_refused(const Function& function, const std::string& message) {
  EXPECT_THAT([&] { verify(function); }, ThrowsMessage<Error>(HasSubstr(message)));
}

void expect_refused(std::string_view body, const std::string& message) {
  SCOPED_TRACE(body);
  expect_refused(with_body(body)->functions()[0], message);
}

std::unique_ptr<Module> module_of(const std::string& functions) {
  return parse("adjoin-ir 2\n" + functions, "in.ir");
}

void expect_module_refused(const std::string& functions, const std::string& message) {
  SCOPED_TRACE(functions);
  expect_refused(module_of(functions)->functions()[0], message);
}

void expect_valid(std::string_view body) {
  EXPECT_NO_THROW(verify(with_body(body)->functions()[0])) << body;
}

TEST(Verifier, ChecksTypes) {
  expect_refused("%y: f32 = neg %x",
                 "in.ir:3: invalid `neg` in @main: its results have the types (f32), but should "
                 "have (f64)");
  expect_refused("neg %x", "should have (f64)");
  expect_refused("%y: f64 = add %x, %n", "in.ir:3: ");
  expect_refused("%m: i64 = add %n, 1\n%y: f64[%m] = neg %v", "name the wrong run-time sizes");
  expect_refused("%y: f64[%x] = ghost", "a size has the type f64, but should be an i64");
}

TEST(Verifier, ChecksDominance) {
  expect_refused("%y: f64 = neg %y", "an operand of type f64 does not dominate its use");
  expect_refused("for %n (%i: i64) {}\n%j: i64 = neg %i", "in.ir:4: invalid `neg`");
  expect_refused("for %n (%i: i64) {}\nreturn %i", "a yielded value of type i64 does not dominate");
  expect_refused("for %n (%i: i64) {}\n%y: f64[%i] = ghost",
                 "a size of type i64 does not dominate");
  expect_refused("%y: f64 = if true { yield %y } { yield %x }", "does not dominate");
}

TEST(Verifier, LetsOnlyFunctionsReturnTheirOwnSizes) {
  expect_valid("%m: i64 = add %n, 1\n%y: f64[%m] = ghost\nreturn %y");
  expect_refused(
      "%y: f64[%n, %n] = for %n <outputs=[stack]> (%i: i64) {\n"
      "  %row: f64[%i] = ghost\n  yield %row\n}",
      "whose size is defined inside the region");
}

TEST(Verifier, ChecksCalls) {
  expect_valid("%y: f64[%n] = call @same %n, %v");
  expect_refused("%y: f64[3] = call @same %n, %v", "should have (f64[?])");
  expect_refused("%y: f64[3] = call @same 3, %v", "in.ir:3: ");
  expect_refused("%y: f64[%n] = call %n, %v", "in.ir:3: call: needs a callee");
  expect_refused("for 4 <lanes=-4> (%i: i64) {}", "cannot have a negative number of lanes");
  expect_refused("%y: f64 = call %x <types=[f64]>", "it has a substitution but no callee");
}

TEST(Verifier, ChecksSubstitutions) {
  expect_valid("%y: f64 = call @first %x, %x <types=[f64]>");
  expect_refused("%y: f64 = call @first %x, %x", "in.ir:3: call: @first needs a substitution of 1");
  expect_refused("%y: i64 = call @first %n, %n <types=[i64]>", "of 1 float types");
  expect_refused("%f: closure (f32) -> (f32) = partial_apply @first %x <types=[f32]>",
                 "in.ir:3: partial_apply: under the substitution [f32], parameter 0 of @first is "
                 "f32, but its argument is f64");
  expect_refused("%f: closure (f64, f64) -> (f64) = partial_apply @first <types=[f32]>",
                 "should have (closure (f32, f32) -> (f32)) under the substitution [f32]");
}

TEST(Verifier, KeepsTypeVariablesInRange) {
  const std::string message = "it involves T0, but @main has 0 type parameters";
  expect_refused("%y: T0 = cast %x", "in.ir:3: invalid `cast` in @main: " + message);
  expect_refused("%y: f64 = cast 1.0:T0", message);
  expect_refused("call @first %x, %x <types=[T0]>", message);
  expect_refused("%f: closure () -> (T0) = ghost", message);
  expect_module_refused(
      "func @f() {\ncall @g 1.0 <types=[f64]>\n}\nfunc @g(%x: T1) <type_parameters=1> {}",
      "it involves T1, but @g has 1 type parameters");
  expect_module_refused("func @f() <type_parameters=9> {}", "more than 8 type parameters");
}

TEST(Verifier, ChecksClosures) {
  const std::string make = "%f: closure (f64[%n]) -> (f64[%n]) = partial_apply @same %n\n";
  expect_valid(make + "%y: f64[%n] = apply %f, %v");
  expect_refused(make + "%y: f64[%n] = apply %f", "in.ir:4: apply: has too few arguments");
  expect_refused(make + "%y: f64[%n] = apply %f, %x", "in.ir:4: ");
  expect_refused("%f: closure () -> () = partial_apply @same", "must bind every size parameter");
  expect_refused("for %n (%i: i64) {}\n%f: closure (f64[%i]) -> () = ghost",
                 "a size of type i64 does not dominate");
  expect_refused("%f: closure () -> (tape f64) = ghost", "a closure cannot return");
  expect_refused(
      "%g: closure (f64[%n]) -> (f64[%n]) = if true {\n%m: i64 = neg %n\n"
      "%f: closure (f64[%m]) -> (f64[%m]) = partial_apply @same %m\nyield %f\n} {}",
      "whose size is defined inside the region");
}

TEST(Verifier, HoldsPureFunctionsToTheirPromise) {
  const std::string message = "it is stateful, but the function is marked `pure`";
  expect_module_refused("func @f() <pure> {\nif true {\ncallback\n} {}\n}",
                        "in.ir:4: invalid `callback` in @f: " + message);
  expect_module_refused("func @f() <pure> {\ncall @g\n}\nfunc @g() {\ncallback\n}", message);
  expect_module_refused("func @f(%g: closure () -> ()) <pure> {\napply %g\n}", message);
  EXPECT_NO_THROW(verify(module_of("func @f() <pure> {\ncall @f\n}")->functions()[0]));
}

std::string with_rule(std::string_view properties, std::string_view rules) {
  return fmt::format(
      "func @f(%n: i64, %m: i64, %a: f64, %v: f64[%n]) <first_covered=3, {}> {{ return %a, %m "
      "}}\n{}",
      properties, rules);
}

TEST(Verifier, ChecksForwardRules) {
  const auto jvp = [](std::string_view tangents, std::string_view rest) {
    return with_rule("jvp=@j", fmt::format("func @j(%n: i64, %m: i64, %a: f64, %v: f64[%n], {}) {}",
                                           tangents, rest));
  };
  const std::string body = "{ return %a, %m, 0.0 }";
  EXPECT_NO_THROW(verify(module_of(jvp("%dv: f64[%n]", body))->functions()[0]));
  expect_module_refused(jvp("%da: f64, %dv: f64[%n]", body), "its rule @j should take");
  expect_module_refused(jvp("%dv: f64[%m]", body), "its rule @j should take");
  expect_module_refused(jvp("%dv: f64[%n]", "{ return %a, %m }"), "should return (f64, i64, f64)");
  expect_module_refused(jvp("%dv: f64[%n]", "<type_parameters=1> " + body), "type parameters");
  expect_module_refused("func @f() <jvp=@f, first_covered=1> {}", "lies beyond its parameters");
}

TEST(Verifier, ChecksReverseRules) {
  const auto pair = [](std::string_view saved, std::string_view rest) {
    return with_rule(
        "forward=@save, backward=@back",
        fmt::format("func @save(%n: i64, %m: i64, %a: f64, %v: f64[%n]) {{ return {} }}\n"
                    "func @back(%n: i64, %m: i64, %a: f64, {}",
                    saved, rest));
  };
  const std::string back = "%v: f64[%n], %dy: f64) { return %v }";
  EXPECT_NO_THROW(verify(module_of(pair("%a, %m, %v", back))->functions()[0]));
  expect_module_refused(pair("%a", back), "its rule @save should return (f64, i64)");
  expect_module_refused(pair("%a, %m, %a", back), "its rule @back should take");
  expect_module_refused(pair("%a, %m, %v", "%v: f64[%n], %dy: f64) { return %dy }"),
                        "its rule @back should return (f64[?])");
  expect_module_refused(with_rule("forward=@f", ""), "needs both `forward` and `backward`");
}

TEST(Verifier, KeepsAccumulatorsLinear) {
  const std::string open = "%a: accumulator f64[%n] = acc_open %v\n";
  const std::string close = "%sums: f64[%n] = acc_close %a\n";
  expect_valid(open + "for %n (%i: i64) {\nacc_add %a, %x, %i\n}\n" + close);
  expect_refused(open, "in.ir:3: invalid `acc_open` in @main: its result is never closed");
  expect_refused(open + close + "%again: f64[%n] = acc_close %a", "after its `acc_close`");
  expect_refused(open + close + "acc_add %a, %x, 0", "after its `acc_close`");
  expect_refused(open + "if true {\n" + close + "} {}", "not opened in the same block");
  expect_refused(open + "return %a", "it yields a value of type accumulator");
  expect_refused(open + "for %n, %a (%i: i64) {}", "it passes on a value of type accumulator");
  expect_valid(open + "call @add_to %n, %a\n" + close);
  expect_refused(open + close + "call @add_to %n, %a", "after its `acc_close`");
  expect_refused(open + "partial_apply @add_to %n, %a", "it passes on a value of type accumulator");
  expect_module_refused("func @f(%a: accumulator f64[2]) {\n%s: f64[2] = acc_close %a\n}",
                        "not opened in the same block");
  expect_module_refused("func @f(%t: tape f64) { return %t }", "it yields a value of type tape");
  expect_refused("for %n (%a: accumulator f64) {}", "a region cannot take an argument");
}

TEST(Verifier, KeepsTapesLinear) {
  const std::string open = "%t: tape f64 = tape_open\n";
  const std::string close = "%all: f64[1] = tape_close %t, 1\n";
  const std::string reserve = "%b: buffer f64[1] = tape_reserve %t, 1\n";
  expect_valid(open + "tape_write %t, %x, 0\n" + close);
  expect_valid(open + reserve + "store %b, %x, 0\nrelease %t");
  expect_refused(open, "never closed");
  expect_refused(open + close + "tape_write %t, %x, 0", "after its `tape_close`");
  expect_refused(open + reserve, "never released");
  expect_refused(open + reserve + close, "must be released instead");
  expect_refused(open + reserve + "release %t\nstore %b, %x, 0", "after its `release`");
}

TEST(Verifier, ReleasesScratchInReverseOrder) {
  const std::string one = "%a: buffer f64[2, 3] = alloc\n";
  const std::string two = one + "%b: buffer f64[4] = alloc\n";
  const std::string views =
      "%turned: buffer f64[3, 2] = reshape %a\n%row: buffer f64[2] = index %turned, 0\n";
  expect_valid(two + "release %b\nrelease %a");
  expect_refused(one, "never released");
  expect_refused(two + "release %a\nrelease %b",
                 "f64[4] that was made later must be released first");
  expect_refused(one + "release %a\nrelease %a", "after its `release`");
  expect_refused(one + "release %a\nreturn %a", "after its `release`");
  expect_refused(one + "if true {\nrelease %a\n} {}", "in the same block");
  expect_refused(one + views + "release %row", "not made by `alloc`");
  expect_refused(one + views + "release %a\nstore %row, %x, 0", "after its `release`");
}

/// Faults that text cannot express.
void expect_refused_after(const std::function<void(Op&)>& damage, const std::string& message) {
  const auto module = with_body("%y: f64 = if true { yield %x } { yield 1.0 }");
  damage(*module->functions()[0].body()->ops[0]);
  expect_refused(module->functions()[0], message);
}

TEST(Verifier, ChecksStructure) {
  expect_refused_after([](Op& op) { op.block = op.regions[0]; },
                       "does not point back to its block");
  expect_refused_after([](Op& op) { op.block->ops.push_back(&op); }, "appears twice");
  expect_refused_after([](Op& op) { op.block->ops.push_back(nullptr); }, "a null op");
  expect_refused_after([](Op& op) { op.operands[0] = nullptr; }, "an operand is null");
  expect_refused_after([](Op& op) { op.regions[0]->owner = nullptr; },
                       "does not point back to its op");
  expect_refused_after([](Op& op) { op.regions[1] = op.regions[0]; }, "a region is used twice");
  expect_refused_after([](Op& op) { op.result()->op = nullptr; }, "where it is defined");
  expect_refused_after([](Op& op) { op.results.push_back(op.result()); }, "defined twice");
  expect_refused_after([](Op& op) { op.result()->type.dims = {-2}; }, "a negative size");
  expect_refused_after([](Op& op) { op.block->owner = &op; }, "its body lies inside");
}

// Quadratic work on this many buffers would run past the test's time limit.
TEST(Verifier, HandlesVeryLongBlocks) {
  constexpr int count = 200000;
  std::string body;
  for (int i = 0; i < count; ++i) body += fmt::format("%b{}: buffer f64[%n] = alloc\n", i);
  for (int i = count - 1; i >= 0; --i) body += fmt::format("release %b{}\n", i);
  EXPECT_NO_THROW(verify(with_body(body)->functions()[0]));
}

}  // namespace
}  // namespace adjoin::ir
