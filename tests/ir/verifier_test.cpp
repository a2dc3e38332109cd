#include "ir/verifier.h"

#include <gmock/gmock.h>

#include "ir/parser.h"

namespace adjoin::ir {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// The body starts on line 3.
std::unique_ptr<Module> with_body(std::string_view body) {
  return parse(fmt::format("adjoin-ir 1\nfunc @main(%x: f64, %n: i64, %v: f64[%n]) {{\n{}\n}}\n"
                           "func @same(%n: i64, %v: f64[%n]) {{ return %v }}",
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
  expect_valid("%y: f64[%n] = call %n, %v <text=\"same\">");
  expect_refused("%y: f64[3] = call %n, %v <text=\"same\">", "should have (f64[?])");
  expect_refused("%y: f64[3] = call 3, %v <text=\"same\">", "in.ir:3: ");
  expect_refused("call <text=\"absent\">", "the module has no function named 'absent'");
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
  expect_refused(open + "call %a <text=\"same\">", "it passes on a value of type accumulator");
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
