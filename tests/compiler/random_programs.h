// Seeded, well-typed programs with loops, branches, indexing, updates, effects, generic functions,
// closures, recursion and checkpoints.
#pragma once

#include <memory>
#include <vector>

#include "ir/module.h"

namespace adjoin::testing {

struct RandomProgram {
  /// From a scalar, a vector and a matrix to one scalar, all f64.
  ir::Function function{"main"};
  /// The functions that it calls.
  std::unique_ptr<ir::Module> module = std::make_unique<ir::Module>();
  ir::Tensors arguments;
  /// What the callbacks were given, in order. They answer by its length, so clear it between runs.
  std::shared_ptr<std::vector<double>> effects = std::make_shared<std::vector<double>>();
  /// Whether some of it is computed in f32.
  bool is_coarse = false;
};

/// It is always tame.
RandomProgram random_program(std::uint64_t seed);
/// Whether its value and slope are moderate, as the interpreter finds them. Otherwise it magnifies
/// rounding errors until no two ways of running it agree.
bool is_tame(const RandomProgram& program);
/// Those of its callees too.
std::size_t count_all_ops(const RandomProgram& program);

/// Tensors of the same shapes, with elements from -1 to 1.
ir::Tensors random_like(const ir::Tensors& tensors, std::uint64_t seed);

}  // namespace adjoin::testing
