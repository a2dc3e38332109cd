// Sharing memory with other packages, through the buffer protocol and DLPack.
#pragma once

#include <optional>

#include "api/interop.h"
#include "runtime.h"

namespace adjoin::python {

/// A view of the object's buffer. Nothing if Adjoin cannot read its type or layout in place.
std::optional<Array> borrow_buffer(nb::handle object);
/// A view that takes over a DLPack capsule.
Array borrow_capsule(nb::handle capsule);

/// The elements, for a consumer that cannot differentiate, such as NumPy. Throws TraceError if they
/// are not known, or if exporting them would lose a derivative.
interop::Elements export_elements(const Array& array, std::string_view used_as);

nb::object to_capsule(const Array& array, bool versioned, bool is_copy, std::uintptr_t stream);

// The slots of the buffer protocol.
int get_buffer(PyObject* self, Py_buffer* buffer, int flags) noexcept;
void release_buffer(PyObject* self, Py_buffer* buffer) noexcept;

}  // namespace adjoin::python
