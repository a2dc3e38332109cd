// Each stage against the interpreter, and each derivative against another way of getting it.
// ADJOIN_TEST_SEEDS=first,count runs other programs and logs each. ADJOIN_TEST_TRIALS bounds how
// many smaller programs are tried after a failure.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include "compiler/checks.h"
#include "compiler/shrink.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/verifier.h"
#include "ir/builder.h"
#include "ir/op_info.h"
#include "ir/text/printer.h"

namespace adjoin::testing {
namespace {

using namespace ir;
using enum Check;
using Checks = std::vector<Check>;

void report(std::uint64_t seed, const Failure& failure) {
  Failure last = failure;
  const auto fails_alike = [&](const RandomProgram& program) {
    try {
      if (!is_tame(program)) return false;
      const std::optional<Failure> again = first_failure(program, {failure.check});
      if (again) last = *again;
      return again.has_value();
    } catch (const Error&) {
      return false;  // The cut made a program that does not run.
    }
  };
  const char* trials = std::getenv("ADJOIN_TEST_TRIALS");
  const RandomProgram small =
      shrink(random_program(seed), fails_alike, trials ? std::stoi(trials) : 500);
  ADD_FAILURE() << "seed " << seed << ": " << failure.message << "\nshrunk: " << last.message
                << "\n"
                << print(small.function, {.locations = false});
}

void check_programs(std::uint64_t count, const std::function<Checks(std::uint64_t)>& checks_for) {
  setenv("ADJOIN_VERIFY", "1", 0);
  std::uint64_t first = 0;
  char comma = 0;
  const char* seeds = std::getenv("ADJOIN_TEST_SEEDS");
  if (seeds) std::istringstream(seeds) >> first >> comma >> count;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::optional<Failure> failure = first_failure(random_program(seed), checks_for(seed));
    if (seeds) fmt::print(stderr, "seed {} {}\n", seed, failure ? "failed" : "passed");
    if (failure) report(seed, *failure);
  }
}

void check_programs(std::uint64_t count, const Checks& checks) {
  check_programs(count, [&](std::uint64_t) { return checks; });
}

TEST(RandomPrograms, EveryStageGivesTheSameValue) {
  check_programs(200, {optimised, compiled_value});
}

TEST(RandomPrograms, ReverseEqualsForwardEqualsFiniteDifferences) {
  check_programs(120, {forward, reverse, subset, compiled_forward, compiled_reverse});
}

TEST(RandomPrograms, ReverseOverReverseEqualsForwardOverReverse) {
  check_programs(40, {second, compiled_second});
}

TEST(RandomPrograms, ABatchEqualsALoop) { check_programs(80, {batch, compiled_batch}); }

TEST(RandomPrograms, EagerCodeServesAnySizeAndMatchesTheInterpreter) {
  check_programs(100, {eager});
}

TEST(RandomPrograms, AGradientNeedsNoRuntime) { check_programs(60, {Check::standalone}); }

TEST(RandomPrograms, OptimisingAddsAtMostAConstantFactorOfWork) { check_programs(200, {work}); }

TEST(RandomPrograms, TextRoundTrips) { check_programs(80, {text, derived_text}); }

/// For long runs. Compiling takes most of the time, so each program has one compilation, and the
/// seed chooses of what.
TEST(RandomPrograms, EveryKindOfCheckOnEachProgram) {
  check_programs(50, [](std::uint64_t seed) {
    constexpr std::array compilations = {compiled_value, compiled_batch, compiled_reverse,
                                         compiled_value, compiled_batch, compiled_forward};
    Checks checks = {text, optimised, forward, reverse, compilations[seed % compilations.size()]};
    if (checks.back() != compiled_batch) checks.push_back(batch);
    if (seed % 7 == 0) checks.push_back(subset);
    if (seed % 47 == 0) checks.insert(checks.end(), {second, derived_text});
    return checks;
  });
}

std::map<std::string, bool> features_of(const RandomProgram& program) {
  const auto is_closure = [](const Value* value) { return value->type.is_closure(); };
  std::map<std::string, bool> has = {{"f32", program.is_coarse}};
  for (const Function* function : reachable_functions(program.function)) {
    const bool is_recursive = std::ranges::count(callees(*function), function) > 0;
    const bool takes_closure = std::ranges::any_of(function->parameters(), is_closure);
    has["generic"] |= function->properties().type_parameters > 0;
    has["checkpoint"] |= function->properties().is_checkpoint;
    has["large callee"] |= function->module() && count_ops(*function->body()) > 60;
    has["recursion"] |= is_recursive;
    has["higher-order recursion"] |= is_recursive && takes_closure;
    has["currying"] |= std::ranges::any_of(function->results(), is_closure);
    walk(*function->body(), [&](const Op& op) {
      const bool gives_closure = std::ranges::any_of(op.results, is_closure);
      has["closure from a branch"] |= gives_closure && op.code == OpCode::branch;
      has["closure from a loop"] |= gives_closure && op.code == OpCode::for_loop;
      has["effect in recursion"] |= is_recursive && op.code == OpCode::callback;
    });
  }
  return has;
}

TEST(RandomPrograms, HaveEveryFeatureWithinAShortRun) {
  std::map<std::string, int> counts;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    for (const auto& [name, is_there] : features_of(random_program(seed)))
      counts[name] += is_there ? 1 : 0;
  }
  for (const auto& [name, count] : counts) EXPECT_GE(count, 2) << name;
}

/// So that a new op cannot be left out.
TEST(RandomPrograms, HaveEveryOpThatCanBeTraced) {
  // A routine has no derivative of its own, so test_random_library_programs.py has those. Tapes and
  // the ops from `recall` on are made by the compiler. test_distributed.py has the collectives.
  // The library adds the hints, and norms and factorisations bring them into its random programs.
  std::set<OpCode> seen = {OpCode::routine, OpCode::collective, OpCode::tape_open,
                           OpCode::tape_write, OpCode::tape_close};
  seen.insert({OpCode::with_value, OpCode::scaled_square, OpCode::scaled_root, OpCode::singular,
               OpCode::counts});
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    const RandomProgram program = random_program(seed);
    for (const Function* function : reachable_functions(program.function))
      walk(*function->body(), [&](const Op& op) { seen.insert(op.code); });
  }
  for (int code = 0; code < static_cast<int>(OpCode::recall); ++code)
    EXPECT_TRUE(seen.contains(OpCode(code))) << info(OpCode(code)).name;
}

TEST(RandomPrograms, OneThatRunsLongIsDrawnAgain) {
  const auto sum_of_zeros = [](std::int64_t terms) {
    RandomProgram program;
    Builder builder(program.function, {});
    Value* x = program.function.add_argument(program.function.body(), {DType::f64});
    const auto zero = [&](const Values& /*at*/) { return builder.emit(OpCode::sub, {x, x}); };
    program.function.body()->yields = {builder.tabulate({terms}, zero, Combine::sum)};
    program.arguments = random_like({Tensor(DType::f64, {})}, 0);
    return program;
  };
  EXPECT_TRUE(is_tame(sum_of_zeros(1000)));
  EXPECT_FALSE(is_tame(sum_of_zeros(2'000'000)));
}

TEST(Shrinker, KeepsTheCauseAndLittleElse) {
  const auto has_dot = [](const RandomProgram& program) {
    bool found = false;
    for (const Function* function : reachable_functions(program.function)) {
      verify(*function);
      walk(*function->body(), [&](const Op& op) { found |= op.code == OpCode::dot; });
    }
    return found;
  };
  std::size_t before = 0;
  std::size_t after = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    if (!has_dot(random_program(seed))) continue;
    const RandomProgram small = shrink(random_program(seed), has_dot);
    EXPECT_TRUE(has_dot(small));
    before += print(random_program(seed).function).size();
    after += print(small.function).size();
  }
  EXPECT_LT(4 * after, before);
}

}  // namespace
}  // namespace adjoin::testing
