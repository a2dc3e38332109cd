// Array functions that find their machine code again by the signature of a call.
//
// The first call with some types, shapes and options traces the function. A later one looks that
// signature up and runs the code, with no tracing and no conversion of its arguments. A new size is
// traced again, but finds the same code (src/trace/eager/program.h).
#pragma once

#include <span>

#include "runtime.h"

namespace adjoin::python {

/// Which numbers among the arguments are data. The code is traced for each value of any other.
struct DataNumbers {
  /// Those among so many of the first arguments.
  std::size_t count = 0;
  /// And the integers in a tuple at this position, which is an index.
  std::size_t index_position = SIZE_MAX;
};

class Remembered {
 public:
  /// The function must be pure, and give an Array or a list of them.
  explicit Remembered(nb::object function, DataNumbers numbers = {})
      : function_(std::move(function)), numbers_(numbers) {}

  /// As a slot of Python's: a new reference, or null with an error set.
  PyObject* operator()(std::span<PyObject* const> arguments) const noexcept;

 private:
  nb::object function_;
  DataNumbers numbers_;
};

/// `function` as a Python function of positional arguments, which lives for ever.
nb::object remembering(const char* name, nb::object function, DataNumbers numbers);

}  // namespace adjoin::python
