#include "compiler/random_programs.h"

#include <algorithm>

#include "compiler/generator.h"
#include "compiler/numbers.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/queries.h"

namespace adjoin::testing {

using namespace ir;

namespace {

/// Without a limit, a few large programs would take most of the time of a run. Recursion takes more
/// ops to write, and would be rare under the same limit.
bool is_of_usual_size(const RandomProgram& program) {
  const auto calls_itself = [](const Function& function) {
    return std::ranges::count(callees(function), &function) > 0;
  };
  const bool recurses = std::ranges::any_of(program.module->functions(), calls_itself);
  return count_all_ops(program) <= (recurses ? 130 : 75);
}

struct RunsTooLong : std::exception {};

/// Notices a number that is on its way to overflowing. The value may survive that, as exp(-inf)
/// does, but no derivative can. It also ends a run of recursions within recursions, whose calls
/// multiply.
class GrowthWatch : public interpreter::Observer {
 public:
  Scalar computed(const Op& /*op*/, std::span<const Scalar> /*operands*/, Scalar result) override {
    if (--steps_left_ < 0) throw RunsTooLong();
    has_exploded |= std::isfinite(result.as_double()) && std::abs(result.as_double()) > 1e100;
    return result;
  }

  void computed_whole(const Op& /*op*/, const Tensors& /*operands*/,
                      const Tensor& /*result*/) override {}

  bool has_exploded = false;

 private:
  std::int64_t steps_left_ = 1'000'000;
};

RandomProgram draw_program(std::uint64_t seed) {
  RandomProgram program;
  Generator::Shared shared(program, seed);
  Generator(shared, program.function).write_main();
  return program;
}

}  // namespace

std::size_t count_all_ops(const RandomProgram& program) {
  std::size_t count = 0;
  for (const Function* function : reachable_functions(program.function))
    count += count_ops(*function->body());
  return count;
}

Tensors random_like(const Tensors& tensors, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Tensors filled;
  for (const Tensor& like : tensors) {
    const Tensor& tensor = filled.emplace_back(like.dtype(), like.shape());
    for (std::int64_t k = 0; k < tensor.size(); ++k)
      tensor.set(k, Scalar::from_double(like.dtype(), uniform(random)));
  }
  return filled;
}

bool is_tame(const RandomProgram& program) {
  constexpr double step = 1e-9;
  constexpr double max_slope = 1e4;
  GrowthWatch watch;
  const auto value_at = [&](double distance) {
    const Tensors point = moved(program.arguments, random_like(program.arguments, 1), distance);
    const double value = numbers(interpreter::interpret(program.function, point, &watch))[0];
    program.effects->clear();
    return value;
  };
  try {
    const double value = value_at(0);
    return !watch.has_exploded && std::abs(value) < max_slope &&
           std::abs(value_at(step) - value) < max_slope * step;
  } catch (const RunsTooLong&) {
    return false;
  }
}

RandomProgram random_program(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const bool may_be_large = random() % 16 == 0;
  for (;;) {
    RandomProgram program = draw_program(random());
    if (!may_be_large && !is_of_usual_size(program)) continue;
    for (const Value* parameter : program.function.parameters()) {
      runtime::Extents shape;
      for (const Dim& dim : parameter->type.dims) shape.push_back(dim.constant());
      program.arguments.emplace_back(DType::f64, shape);
    }
    program.arguments = random_like(program.arguments, seed);
    if (is_tame(program)) return program;
  }
}

}  // namespace adjoin::testing
