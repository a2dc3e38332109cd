// What every call from Python into the library needs: the user's line, and care for the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string>

#include "adjoin/error.h"

namespace adjoin::python {

namespace nb = nanobind;

/// Makes the innermost Python line outside this package the one that ops and errors report.
void note_user_line();
Location user_line();

/// Runs `action` for the user's line, without the GIL. The library is never entered with the GIL
/// where it might compile: a thread that holds one of its locks may be waiting for the GIL.
template <class Action>
auto in_library(const Action& action) {
  note_user_line();
  const nb::gil_scoped_release released;
  return action();
}

/// Calls `release` with the GIL, from any thread, unless Python has shut down.
void release_with_gil(void (*release)(void*), void* resource) noexcept;

/// A reference that the library may copy and drop without the GIL.
std::shared_ptr<const void> share(nb::handle object);
nb::handle shared_object(const std::shared_ptr<const void>& shared);

/// A function or table of `adjoin._hooks`, which holds the slow paths that are written in Python.
nb::object hook(const char* name);

/// Takes a new reference from the C API, or throws the error that it reported with a null.
nb::object checked(PyObject* result);

std::string class_of(nb::handle object);

// Each adds one part of the module.
void bind_errors();
void bind_array(nb::module_& module);
void bind_trees(nb::module_& module);
void bind_jit(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_library(nb::module_& module);

}  // namespace adjoin::python
