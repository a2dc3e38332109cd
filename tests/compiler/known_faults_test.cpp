// Faults that other differentiating compilers have had. For each, our own output is checked, and
// the verifier is shown IR with the fault in it.
#include <gmock/gmock.h>

#include "compiler/text_programs.h"
#include "driver/compile.h"
#include "driver/differentiate.h"
#include "driver/pipeline.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/verifier.h"

namespace adjoin::testing {
namespace {

using namespace ir;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

void expect_refused(const std::string& functions, const std::string& message) {
  EXPECT_THAT([&] { module_of(functions); }, ThrowsMessage<Error>(HasSubstr(message)));
}

/// The most buffers that one block releases, in any function that `root` leads to.
std::size_t most_releases(const Function& root) {
  std::unordered_map<const Block*, std::size_t> releases;
  std::size_t most = 0;
  for (const Function* function : reachable_functions(root)) {
    walk(*function->body(), [&](const Op& op) {
      if (op.code == OpCode::release) most = std::max(most, ++releases[op.block]);
    });
  }
  return most;
}

// Swift cloned a curry thunk and appended its new instruction after the thunk's releases.
TEST(CurriedFunctionWithScratch, ReleasesItLastAndInOrder) {
  // The reads in reverse keep each temporary in memory, and the result is a part of one of them.
  const auto module = module_of(R"(
func @mirrored(%n: i64, %a: f64, %x: f64[%n]) <pure, checkpoint> {
  %last: i64 = sub %n, 1
  %start: f64[%n] = mul %x, %a
  %scaled: f64[%n] = update %start, %a, 0
  %both: f64[2, %n] = stack %scaled, %x
  %table: f64[2, %n] = for %n, %both (%i: i64, %t: f64[2, %n]) {
    %j: i64 = sub %last, %i
    %far: f64 = index %scaled, %j
    %near: f64 = index %t, 1, %i
    %product: f64 = mul %far, %near
    %next: f64[2, %n] = update %t, %product, 1, %i
    yield %next
  }
  %row: f64[%n] = index %table, 1
  return %row
}
func @curried(%n: i64, %a: f64) <pure> {
  %f: closure (f64[%n]) -> (f64[%n]) = partial_apply @mirrored %n, %a
  return %f
}
func @main(%n: i64, %a: f64, %x: f64[%n]) {
  %f: closure (f64[%n]) -> (f64[%n]) = call @curried %n, %a
  %y: f64[%n] = apply %f, %x
  %squares: f64[%n] = mul %y, %y
  %total: f64 = reduce %squares <axes=[0], combine=sum>
  return %total
})");
  const Function& main = *module->find("main");
  const Function reverse = gradient_of(main, {1, 2});
  const Function forward = driver::differentiate_forward(main, {{1}, {0}});
  for (const Function* derivative : {&reverse, &forward}) {
    const Function planned = driver::plan_for_cpu(*derivative);
    EXPECT_GE(most_releases(planned), 2);
    for (const Function* function : reachable_functions(planned)) verify(*function);
  }
  // a^2 ((x0 x2)^2 + x1^4 + x2^2)
  const Tensors arguments = {scalar(3, DType::i64), scalar(2), vector({1, 2, 3})};
  expect_results(reverse, arguments, {136, 72, 128, 48});
  expect_results(forward, joined(arguments, {scalar(1)}), {136, 136});
}

TEST(CurriedFunctionWithScratch, TheVerifierRefusesAThunkThatGoesOnAfterItsReleases) {
  const auto thunk = [](std::string_view ending) {
    return fmt::format(R"(
func @thunk() {{
  %a: buffer f64[2] = alloc
  %b: buffer f64[3] = alloc
  {}
}}
func @first(%v: f64[2]) {{ return 1.0 }})",
                       ending);
  };
  EXPECT_NO_THROW(module_of(thunk("%y: f64 = call_into @first %a\nrelease %b\nrelease %a")));
  expect_refused(thunk("release %b\nrelease %a\n%y: f64 = call_into @first %a"),
                 "in.ir:7: invalid `call_into` in @thunk: it uses a value of type buffer f64[2] "
                 "after its `release`");
  expect_refused(thunk("release %a\nrelease %b"),
                 "in.ir:5: invalid `release` in @thunk: the buffer f64[3] that was made later");
}

/// The sum of a * x^2. Its rule covers both parameters, and gives ten times the true slope in x so
/// that its use shows. @outer has its type variables the other way round.
constexpr std::string_view generic_with_rule = R"(
func @weigh(%n: i64, %a: T0, %x: T1[%n]) <type_parameters=2, pure, forward=@save, backward=@back, first_covered=1> {
  %b: T1 = cast %a
  %squares: T1[%n] = mul %x, %x
  %sum: T1 = reduce %squares <axes=[0], combine=sum>
  %y: T1 = mul %sum, %b
  return %y
}
func @save(%n: i64, %a: T0, %x: T1[%n]) <type_parameters=2, pure> {
  %y: T1 = call @weigh %n, %a, %x <types=[T0, T1]>
  return %y, %a, %x
}
func @back(%n: i64, %a: T0, %x: T1[%n], %dy: T1) <type_parameters=2, pure> {
  %squares: T1[%n] = mul %x, %x
  %sum: T1 = reduce %squares <axes=[0], combine=sum>
  %slope: T1 = mul %sum, %dy
  %da: T0 = cast %slope
  %b: T1 = cast %a
  %c: T1 = mul %b, %dy
  %d: T1 = mul %c, 20.0:T1
  %dx: T1[%n] = mul %x, %d
  return %da, %dx
}
func @outer(%n: i64, %a: T1, %x: T0[%n]) <type_parameters=2, checkpoint> {
  %f: closure (T0[%n]) -> (T0) = partial_apply @weigh %n, %a <types=[T1, T0]>
  %y: T0 = apply %f, %x
  return %y
}
)";

std::string caller(const std::string& name, DType weight, DType element, std::int64_t size) {
  return fmt::format(R"(func @{0}(%a: {1}, %x: {2}[{3}]) {{
  %f: closure ({2}[{3}]) -> ({2}) = partial_apply @outer {3}, %a <types=[{2}, {1}]>
  %y: {2} = apply %f, %x
  return %y
}}
)",
                     name, weight, element, size);
}

// Swift applied a subset thunk with the substitutions of the function around it.
TEST(PartiallyAppliedGenericFunction, HasDerivativesInEachSubsetAtEachTypeAndSize) {
  using enum DType;
  const std::vector<std::tuple<DType, DType, std::int64_t>> cases = {
      {f32, f64, 3}, {f64, f32, 1}, {f32, f32, 20}, {f64, f64, 7}};
  const auto name = [](std::int64_t size) { return fmt::format("main{}", size); };
  std::string text(generic_with_rule);
  for (const auto& [weight, element, size] : cases)
    text += caller(name(size), weight, element, size);
  const auto module = module_of(text);

  for (const auto& [weight, element, size] : cases) {
    SCOPED_TRACE(name(size));
    const Function& main = *module->find(name(size));
    const Tensors arguments = {scalar(2, weight), vector(Numbers(size, 3), element)};
    const double squares = 9.0 * static_cast<double>(size);
    const Function in_a = gradient_of(main, {0});
    const Function in_x = gradient_of(main, {1});
    EXPECT_EQ(types_of(in_a.results()), Types{main.parameters()[0]->type});
    EXPECT_EQ(types_of(in_x.results()), Types{main.parameters()[1]->type});
    expect_results(in_a, arguments, {squares});
    expect_results(in_x, arguments, Numbers(size, 120));
    expect_results(driver::differentiate_forward(main, {{0}, {0}}),
                   joined(arguments, {scalar(1, weight)}), {2 * squares, squares});
  }
  // One generic thunk for each subset serves every type and size.
  const auto is_generic_thunk = [](const Function* function) {
    return function->properties().type_parameters == 2 && !function->properties().is_optimised &&
           function->name().find("vjp_thunk") != std::string::npos;
  };
  EXPECT_EQ(std::ranges::count_if(module->with_prefix("weigh."), is_generic_thunk), 2);
}

TEST(PartiallyAppliedGenericFunction, TheVerifierRefusesTheCallersOwnSubstitution) {
  std::string text(generic_with_rule);
  text.replace(text.find("[T1, T0]"), 8, "[T0, T1]");
  expect_refused(text,
                 "in.ir:25: partial_apply: under the substitution [T0, T1], parameter 1 of @weigh "
                 "is T0, but its argument is T1");
}

/// Each callback notes its text and gives the next of 2, 3, 4, ...
class StatefulIf : public ::testing::Test {
 protected:
  void define(const std::string& main) {
    module_ = module_of(main + R"(
func @step(%c: bool, %x: f64) {
  %y: f64 = if %c {
    %k: f64 = callback <name="a">
    %given: f64 = mul %x, %k
    yield %given
  } {
    %k: f64 = callback <name="b">
    %square: f64 = mul %x, %x
    %given: f64 = mul %square, %k
    yield %given
  }
  return %y
})");
    for (Function& function : module_->functions()) {
      walk(*function.body(), [&](Op& op) {
        if (op.code != OpCode::callback) return;
        op.as<CallbackAttributes>().host_function = std::make_shared<runtime::Callback>(
            [this, note = op.as<CallbackAttributes>().name](const Tensors&) {
              notes_ += note;
              return Tensors{scalar(static_cast<double>(notes_.size()) + 1)};
            });
      });
    }
  }

  void expect_derivatives(double x, const std::string& notes, double first, double second) {
    const Function gradient = gradient_of(*module_->find("main"), {0});
    expect_run(gradient, x, notes, first);
    expect_run(gradient_of(gradient, {0}), x, notes, second);
  }

 private:
  void expect_run(const Function& function, double x, const std::string& notes, double result) {
    EXPECT_EQ(numbers(interpreter::interpret(function, {scalar(x)})), Numbers{result});
    EXPECT_EQ(std::exchange(notes_, {}), notes);
    EXPECT_EQ(numbers((*driver::compile(function))({scalar(x)})), Numbers{result});
    EXPECT_EQ(std::exchange(notes_, {}), notes);
  }

  std::unique_ptr<Module> module_;
  std::string notes_;
};

TEST_F(StatefulIf, OnlyTheBranchTakenHasItsEffectAndOnlyOnce) {
  define(R"(
func @main(%x: f64) {
  %c: bool = lt %x, 0.0
  %y: f64 = call @step %c, %x
  return %y
})");
  expect_derivatives(-3, "a", 2, 0);
  expect_derivatives(3, "b", 12, 4);
}

TEST_F(StatefulIf, Nested) {
  define(R"(
func @main(%x: f64) {
  %positive: bool = lt 0.0, %x
  %y: f64 = if %positive {
    %k: f64 = callback <name="outer ">
    %small: bool = lt %x, 2.0
    %z: f64 = call @step %small, %x
    %given: f64 = mul %z, %k
    yield %given
  } {
    %ignored: f64 = callback <name="other">
    yield %x
  }
  return %y
})");
  expect_derivatives(-1, "other", 1, 0);
  expect_derivatives(1, "outer a", 7 * 8, 0);
  expect_derivatives(3, "outer b", 7 * 8 * 6, 7 * 8 * 2);
}

TEST_F(StatefulIf, InALoop) {
  define(R"(
func @main(%x: f64) {
  %more: bool, %y: f64 = while true, %x (%i: i64, %go: bool, %state: f64) {
    %small: bool = lt %state, 5.0
    %next: f64 = call @step %small, %state
    %again: bool = lt %next, 100.0
    yield %again, %next
  }
  return %y
})");
  expect_derivatives(1, "aab", 288, 288);  // 4 (3 * 2 x)^2
  expect_derivatives(10, "b", 40, 4);
}

TEST_F(StatefulIf, InARecursion) {
  define(R"(
func @main(%x: f64) {
  %again: bool = lt %x, 100.0
  %y: f64 = if %again {
    %small: bool = lt %x, 5.0
    %next: f64 = call @step %small, %x
    %given: f64 = call @main %next
    yield %given
  } { yield %x }
  return %y
})");
  expect_derivatives(1, "aab", 288, 288);
  expect_derivatives(200, "", 1, 0);
}

TEST_F(StatefulIf, InACallWhoseResultChangesItsSizeWithEachIteration) {
  define(R"(
func @main(%x: f64) {
  %y: f64 = for 40 <outputs=[sum]> (%i: i64) {
    %n: i64 = rem %i, 3
    %draws: f64[%n] = call @draw %n
    %sum: f64 = reduce %draws <axes=[0], combine=sum>
    %term: f64 = mul %sum, %x
    yield %term
  }
  return %y
}
func @draw(%n: i64) <checkpoint> {
  %draws: f64[%n] = for %n <outputs=[stack]> (%i: i64) {
    %k: f64 = call @step true, 1.0
    yield %k
  }
  return %draws
})");
  expect_derivatives(1, std::string(39, 'a'), 819, 0);  // 2 + 3 + ... + 40
}

TEST_F(StatefulIf, TheVerifierRefusesAReverseSweepThatRepeatsTheEffect) {
  expect_refused(R"(
func @step.backward(%c: bool, %dy: f64) <pure> {
  %dx: f64 = if %c {
    %k: f64 = callback <name="a">
    %given: f64 = mul %dy, %k
    yield %given
  } { yield 0.0 }
  return %dx
})",
                 "in.ir:4: invalid `callback` in @step.backward: it is stateful, but the function "
                 "is marked `pure`");
}

}  // namespace
}  // namespace adjoin::testing
