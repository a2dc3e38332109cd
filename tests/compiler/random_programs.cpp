#include "compiler/random_programs.h"

#include "compiler/generator.h"

namespace adjoin::testing {

using namespace ir;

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

RandomProgram random_program(std::uint64_t seed) {
  RandomProgram program;
  Generator::Shared shared(program, seed);
  Generator(shared, program.function).write_main();
  for (const Value* parameter : program.function.parameters()) {
    runtime::Extents shape;
    for (const Dim& dim : parameter->type.dims) shape.push_back(dim.constant());
    program.arguments.emplace_back(DType::f64, shape);
  }
  program.arguments = random_like(program.arguments, seed);
  return program;
}

}  // namespace adjoin::testing
