// The random programs and their derivatives, as kernels against the interpreter.
// ADJOIN_TEST_SEEDS=first,count runs other programs.
#include <sstream>

#include "compiler/numbers.h"
#include "compiler/random_programs.h"
#include "cuda/run_on_gpu.h"
#include "interpreter/interpreter.h"
#include "ir/cloner.h"

namespace adjoin::testing {
namespace {

using namespace ir;

constexpr std::int64_t batch_size = 35;

using Check = std::function<void(const RandomProgram&, std::uint64_t seed)>;

void for_programs(std::uint64_t first, std::uint64_t count, const Check& check) {
  setenv("ADJOIN_VERIFY", "1", 0);
  char comma = 0;
  if (const char* seeds = std::getenv("ADJOIN_TEST_SEEDS"))
    std::istringstream(seeds) >> first >> comma >> count;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(seed);
    EXPECT_NO_THROW(check(random_program(seed), seed));
  }
}

/// The seed chooses the tuning.
void expect_as_interpreted(const RandomProgram& program, const Function& function,
                           const Tensors& arguments, std::uint64_t seed) {
  const double tolerance = program.is_coarse ? 1e-3 : 1e-8;
  program.effects->clear();
  const Numbers expected = numbers(interpreter::interpret(function, arguments));
  const Numbers effects = std::exchange(*program.effects, {});
  const gpu::Tuning& tuning = tunings()[seed % tunings().size()];
  EXPECT_TRUE(
      close(numbers(run_on_gpu(function, arguments, tuning, seed % 2 == 0)), expected, tolerance));
  EXPECT_TRUE(close(*program.effects, effects, tolerance)) << "the effects";
}

/// The sum of `function` over a batch of scalars, which all share the vector and the matrix.
Function summed_over_batch(const Function& function) {
  Function whole;
  Builder builder(whole, {});
  for (const Value* parameter : function.parameters()) {
    const Type& type = parameter->type;
    whole.add_argument(whole.body(), type.is_scalar() ? type.outer(batch_size) : type);
  }
  const auto instance = [&](const Values& i) {
    Values arguments = whole.parameters();
    arguments[0] = builder.index(arguments[0], i);
    return inline_function(builder, function, arguments)[0];
  };
  whole.body()->yields = {builder.tabulate({batch_size}, instance, Combine::sum)};
  return whole;
}

TEST(RandomProgramsOnGpu, GiveTheSameValue) {
  for_programs(0, 42, [](const RandomProgram& program, std::uint64_t seed) {
    expect_as_interpreted(program, program.function, program.arguments, seed);
  });
}

TEST(RandomProgramsOnGpu, GiveTheSameGradient) {
  for_programs(100, 21, [](const RandomProgram& program, std::uint64_t seed) {
    expect_as_interpreted(program, gradient_of(program.function, {0, 1, 2}), program.arguments,
                          seed);
  });
}

TEST(RandomProgramsOnGpu, GiveTheSameGradientOfABatch) {
  for_programs(200, 14, [](const RandomProgram& program, std::uint64_t seed) {
    Tensors arguments = program.arguments;
    arguments[0] = Tensor(DType::f64, {batch_size});
    // The program is known to be tame only near its own arguments.
    for (std::int64_t i = 0; i < batch_size; ++i) {
      const double x = program.arguments[0].get(0).as_double() + (1e-3 * static_cast<double>(i));
      arguments[0].set(i, ir::Scalar::from_double(DType::f64, x));
    }
    expect_as_interpreted(program, gradient_of(summed_over_batch(program.function), {0, 1, 2}),
                          arguments, seed);
  });
}

}  // namespace
}  // namespace adjoin::testing
