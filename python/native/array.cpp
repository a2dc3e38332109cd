// The `Array` type: its attributes and its conversions.
#include <nanobind/stl/complex.h>
#include "adjoin/creation.h"
#include "adjoin/layout.h"
#include "convert.h"
#include "exchange.h"
#include "operators.h"

namespace adjoin::python {
namespace {

/// A concrete array on the CPU is read with the GIL held, which is quicker. Any other may need code
/// to run first.
template <class T>
T read_item(const Array& x) {
  if (interop::is_traced(x) || interop::is_on_gpu(x))
    return without_gil([&] { return x.item<T>(); });
  return x.item<T>();
}

nb::object item(const Array& x) {
  note_user_line();
  const DType dtype = x.dtype();
  if (dtype == DType::boolean) return nb::bool_(read_item<bool>(x));
  if (dtype == DType::u64) return nb::int_(read_item<std::uint64_t>(x));
  if (dtype >= DType::c64) return nb::cast(read_item<std::complex<double>>(x));
  if (dtype < DType::f16) return nb::int_(read_item<std::int64_t>(x));
  return nb::float_(read_item<double>(x));
}

double to_float(const Array& x) {
  note_user_line();
  if (interop::is_traced(x)) export_elements(x, "a Python float");
  return read_item<double>(x);
}

/// The same memory as elements of another type of the same width.
Array reinterpret(const Array& x, nb::handle dtype) {
  interop::Elements elements = export_elements(x, "a NumPy array");
  elements.dtype = convert<DType>(dtype);
  return interop::borrow(std::move(elements));
}

template <auto property>
nb::object describe(const Array& x) {
  note_user_line();
  return to_python(property(x));
}

template <bool (*question)(const Array&)>
bool ask(const Array& x) {
  note_user_line();
  return question(x);
}

void bind_conversions(nb::module_& module) {
  module.def(
      "try_array",
      [](nb::handle object) {
        std::optional<Array> array = try_array(object);
        return array ? to_python(std::move(*array)) : nb::none();
      },
      nb::arg().none());
  module.def("leaf_arrays", [](const nb::list& leaves) {
    nb::list arrays;
    for (const nb::handle leaf : leaves) {
      arrays.append(as_array(leaf) ? nb::borrow(leaf) : to_python(leaf_array(leaf)));
    }
    return arrays;
  });
  module.def("independent",
             [](const Array& x) { return without_gil([&] { return interop::independent(x); }); });
  module.def("copy", [](const Array& x) { return without_gil([&] { return adjoin::copy(x); }); });
  module.def("convert_concrete", [](const Array& x, nb::handle dtype) {
    const auto wanted = convert<DType>(dtype);
    return without_gil([&] { return interop::independent(detail::convert(x, wanted, {})); });
  });
  module.def("weakened", interop::weakened);
  module.def("reinterpret", reinterpret);
  module.def("from_capsule", borrow_capsule);
  module.def("to_capsule", to_capsule);
  module.def("require_exportable", [](const Array& x) {
    if (!interop::is_on_gpu(x)) export_elements(x, "a NumPy array");
  });
}

void bind_devices(nb::module_& module) {
  module.def("has_gpu", [] { return without_gil(interop::has_gpu); });
  module.def("gpu_stream", [] { return without_gil(interop::gpu_stream); });
  module.def("is_on_gpu", [](const Array& x) {
    note_user_line();
    return x.device() == "cuda";
  });
  module.def("to_device", [](const Array& x, nb::handle device) {
    const auto name = convert<std::string_view>(device);
    return without_gil([&] { return x.to_device(name); });
  });
  module.def("wait_for",
             [](const Array& x) { without_gil([&] { return x.block_until_ready(); }); });
}

}  // namespace

void bind_array(nb::module_& module) {
  static std::vector<PyType_Slot> slots = operator_slots();
  slots.insert(slots.end(), {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
                             {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
                             {0, nullptr}});
  nb::class_<Array> type(module, "Array", nb::type_slots(slots.data()), nb::is_final(),
                         nb::is_weak_referenceable());
  type.def_prop_ro("dtype", describe<[](const Array& x) { return x.dtype(); }>, "The element type.")
      .def_prop_ro("shape", describe<[](const Array& x) { return x.shape(); }>,
                   "The sizes of the axes. One that is known only at run time is a traced scalar.")
      .def_prop_ro("size", describe<[](const Array& x) { return x.size(); }>,
                   "The number of elements.")
      .def_prop_ro("ndim", describe<[](const Array& x) { return Size(x.ndim()); }>,
                   "The number of axes.")
      .def_prop_ro("weak_type", ask<interop::is_weak>,
                   "Whether it takes the type of the array that it meets, as a Python number does.")
      .def("item", item, "The only element as a Python number, with no derivative.")
      .def("__float__", to_float);

  const nb::class_<Window> window_type(module, "Window");
  module.def("window", [](nb::handle start, nb::handle length) {
    return window(convert<Size>(start), convert<Size>(length));
  });
  module.def("is_tracing", interop::is_tracing);
  module.def("is_traced", ask<interop::is_traced>);
  module.def("has_value", ask<interop::has_value>);
  module.def("carries_derivative", interop::carries_derivative);
  module.def("depends_on", [](const Array& x, nb::handle sources) {
    note_user_line();
    return interop::depends_on(x, convert<std::vector<Array>>(sources));
  });
  module.def("user_line", [] {
    const Location where = user_line();
    return nb::str(where.file ? (where.file + (":" + std::to_string(where.line))).c_str() : "");
  });
  bind_conversions(module);
  bind_devices(module);
}

}  // namespace adjoin::python
