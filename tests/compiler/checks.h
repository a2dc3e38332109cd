// The comparisons that a random program must pass.
#pragma once

#include <optional>
#include <string>

#include "compiler/random_programs.h"

namespace adjoin::testing {

enum class Check : std::uint8_t {
  // On the interpreter.
  text,          // Print against parse.
  optimised,     // Optimised, and planned for the CPU, against as written.
  forward,       // Forward mode against finite differences.
  reverse,       // Reverse mode against forward mode, in all parameters.
  subset,        // The gradient in one parameter against that part of the whole gradient.
  batch,         // `tabulate` over a batch against a loop.
  second,        // Reverse over reverse against forward over reverse.
  work,          // The ops that the optimised function and gradient run, against as written.
  derived_text,  // Print against parse, on the gradient and its plan.
  // Compiled against interpreted.
  compiled_value,
  compiled_forward,
  compiled_reverse,
  compiled_batch,
  compiled_second,
  eager,  // With its sizes lifted, and as literal code, which must have the interpreter's bits.
  standalone,  // The gradient with no runtime, in the workspace that it asks for.
};

struct Failure {
  Check check;
  std::string message;
};

/// Whatever is made from the program must also have its effects, once each and in order. The
/// checks share what they derive. Throws if the interpreter cannot run the program itself.
std::optional<Failure> first_failure(const RandomProgram& program,
                                     const std::vector<Check>& checks);

}  // namespace adjoin::testing
