#include "runtime.h"

#include <unistd.h>

#include <unordered_map>
#include <unordered_set>

#include "adjoin/detail/perf.h"
#include "adjoin/files.h"

namespace adjoin::python {
namespace {

/// The name of a code object's file, or null if that is part of this package. Compiled code keeps
/// these pointers, so they are never freed.
const char* user_file(nb::handle filename) {
  static auto& by_object = *new std::unordered_map<PyObject*, const char*>;
  static auto& names = *new std::unordered_set<std::string>;
  if (const auto found = by_object.find(filename.ptr()); found != by_object.end()) {
    return found->second;
  }
  const nb::object name = hook("user_file")(filename);
  const char* file =
      name.is_none() ? nullptr : names.emplace(nb::cast<const char*>(name)).first->c_str();
  by_object.emplace(filename.inc_ref().ptr(), file);
  return file;
}

thread_local Location assumed_line;

bool is_shutting_down() {
#if PY_VERSION_HEX >= 0x030D0000
  return !Py_IsInitialized() || Py_IsFinalizing();
#else
  return !Py_IsInitialized() || _Py_IsFinalizing();
#endif
}

[[noreturn]] void sleep_for_ever() {
  while (true) pause();
}

const char* class_name(const Error& error) {
  if (dynamic_cast<const ShapeError*>(&error)) return "ShapeError";
  if (dynamic_cast<const TypeError*>(&error)) return "TypeError";
  if (dynamic_cast<const IndexError*>(&error)) return "IndexError";
  if (dynamic_cast<const ValueError*>(&error)) return "ValueError";
  if (dynamic_cast<const TraceError*>(&error)) return "TraceError";
  if (dynamic_cast<const MemoryError*>(&error)) return "MemoryError";
  if (dynamic_cast<const FileError*>(&error)) return "FileError";
  if (dynamic_cast<const DeviceError*>(&error)) return "DeviceError";
  if (dynamic_cast<const InternalError*>(&error)) return "InternalError";
  return "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object made = hook("make_error")(class_name(error), nb::bytes(error.what()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

}  // namespace

WithGil::WithGil() {
  try {
    state_ = PyGILState_Ensure();
  } catch (...) {
    sleep_for_ever();
  }
}

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    sleep_for_ever();
  }
}

void assume_line(nb::handle file, int line, const char* function, bool is_in_reverse) {
  assumed_line = file.is_none() ? Location() : Location{user_file(file), line};
  if (is_in_reverse) assumed_line = detail::in_foreign_reverse(assumed_line);
  if (assumed_line.file && detail::is_perf_on()) detail::name_function_at(assumed_line, function);
}

bool is_line_assumed() { return assumed_line.file != nullptr; }

Location user_line() {
  if (assumed_line.file) return assumed_line;
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame.is_valid()) {
    auto* current = reinterpret_cast<PyFrameObject*>(frame.ptr());
    PyCodeObject* code = PyFrame_GetCode(current);
    const nb::object code_reference = nb::steal(reinterpret_cast<PyObject*>(code));
    if (const char* file = user_file(code->co_filename)) {
      const Location where{file, PyFrame_GetLineNumber(current)};
      if (detail::is_perf_on())
        detail::name_function_at(where, nb::cast<const char*>(nb::handle(code->co_name)));
      return where;
    }
    frame = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(current)));
  }
  return {};
}

void note_user_line() { detail::note(user_line()); }

void release_with_gil(void (*release)(void*), void* resource) noexcept {
  if (is_shutting_down()) return;
  const WithGil gil;
  release(resource);
}

std::shared_ptr<const void> share(nb::handle object) {
  const auto drop = [](void* raw) { Py_DECREF(static_cast<PyObject*>(raw)); };
  return {object.inc_ref().ptr(), [drop](PyObject* raw) { release_with_gil(drop, raw); }};
}

nb::handle shared_object(const std::shared_ptr<const void>& shared) {
  return static_cast<const PyObject*>(shared.get());
}

nb::object hook(const char* name) {
  static const nb::handle hooks = nb::module_::import_("adjoin._hooks").release();
  return hooks.attr(name);
}

nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

std::string class_of(nb::handle object) { return nb::inst_name(object).c_str(); }

void bind_errors() { nb::register_exception_translator(translate); }

}  // namespace adjoin::python
