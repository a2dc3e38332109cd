// The arrays that go into a command, and those that come out.
#pragma once

#include "commands.h"

namespace adjoin::cli {

/// A program with its weights replaced, if asked, and all of its inputs.
struct Job {
  std::unique_ptr<Program> program;
  Tensors inputs;
};
Job prepare(const Request& request, Progress& progress);

/// A file's array in the type that is needed. Throws TypeError if integers would change, or floats
/// overflow.
Array converted(const Array& array, DType dtype, std::string_view what);
/// Standard normal floats, the same on every run.
Array random_floats(std::int64_t seed, const Shape& shape, DType dtype);

/// Saves the arrays if the request has a path, and describes them.
Report deliver(const Tensors& arrays, const Request& request);

}  // namespace adjoin::cli
