// What every call from Python into C++ needs: the user's line, and handling of the GIL.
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
/// Takes that line's place on this thread, until `file` is None. It is for code that translates
/// another library's record of a program.
void assume_line(nb::handle file, int line, const char* function, bool is_in_reverse);
bool is_line_assumed();

// While Python shuts down, it ends any other thread that asks for the GIL by unwinding its stack,
// which would abort the process from a destructor. These two guards put that thread to sleep
// instead.

class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  WithGil(WithGil&&) = delete;
  WithGil& operator=(WithGil&&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_UNLOCKED;
};

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  WithoutGil(WithoutGil&&) = delete;
  WithoutGil& operator=(WithoutGil&&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// Records the user's line and runs `action` without the GIL. Anything that might compile must go
/// through this, since a thread that holds one of Adjoin's locks may be waiting for the GIL.
template <class Action>
auto without_gil(const Action& action) {
  note_user_line();
  const WithoutGil released;
  return action();
}

/// Calls `release` with the GIL, from any thread, unless Python has shut down.
void release_with_gil(void (*release)(void*), void* resource) noexcept;

/// A reference to a Python object that C++ may copy and drop without the GIL.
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
void bind_compiled(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_library(nb::module_& module);
void bind_numpy(nb::module_& module);
void bind_data_types(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_fft(nb::module_& module);
void bind_random(nb::module_& module);
void bind_special(nb::module_& module);
void bind_profile(nb::module_& module);
void bind_debug(nb::module_& module);
void bind_files(nb::module_& module);
void bind_networks(nb::module_& module);
void bind_data(nb::module_& module);
void bind_distributed(nb::module_& module);
void bind_sparse(nb::module_& module);
void bind_integrate(nb::module_& module);
void bind_xla(nb::module_& module);
void bind_defaults(nb::module_& module);

}  // namespace adjoin::python
