// Real-time calls on Python's buffers, and the host's settings.
#include "adjoin/compiled.h"

#include "adjoin/host.h"
#include "exchange.h"
#include "paths.h"

namespace adjoin::python {
namespace {

[[noreturn]] void raise_failure(const Status& status) {
  const std::string message = Compiled::explain(status);
  // For the other codes, the message already names the line that failed.
  if (status.code == Status::bad_argument) throw ValueError(user_line(), message);
  if (status.code == Status::bad_index) throw IndexError({}, message);
  if (status.code == Status::bad_value) throw ValueError({}, message);
  throw MemoryError({}, message);
}

/// The package has checked that outputs are dense and can be written.
template <class Memory>
std::vector<Buffer<Memory>> buffers_of(nb::handle objects, std::vector<interop::Elements>& kept) {
  std::vector<Buffer<Memory>> buffers;
  for (const nb::handle object : objects) {
    const std::optional<Array> array =
        std::is_const_v<Memory> ? leaf_array(object) : borrow_buffer(object);
    if (!array) throw TypeError(user_line(), "Adjoin cannot write elements of this output's type");
    interop::Elements& elements = kept.emplace_back(export_elements(*array, "given to run"));
    if (std::is_const_v<Memory> && !elements.strides.empty())
      elements = export_elements(interop::independent(*array), "given to run");
    // NOLINTNEXTLINE(*-const-cast)
    buffers.emplace_back(elements.dtype, const_cast<void*>(elements.data), array->size().value());
  }
  return buffers;
}

void run(const Compiled& compiled, nb::handle inputs, nb::handle outputs, nb::handle workspace) {
  std::vector<interop::Elements> kept;
  const std::vector<InputBuffer> read = buffers_of<const void>(inputs, kept);
  const std::vector<OutputBuffer> written = buffers_of<void>(outputs, kept);
  const OutputBuffer scratch = buffers_of<void>(nb::make_tuple(workspace), kept).front();
  const Status status = without_gil([&] {
    return compiled.run(read, written, {static_cast<std::byte*>(scratch.data), scratch.size});
  });
  if (!status) raise_failure(status);
}

template <auto describe>
nb::list buffer_types(const Compiled& compiled, nb::handle sizes) {
  nb::list types;
  for (const auto& [dtype, shape] :
       (compiled.*describe)(convert<std::vector<std::int64_t>>(sizes), user_line())) {
    nb::list lengths;
    for (const std::int64_t length : shape) lengths.append(length);
    types.append(nb::make_tuple(to_python(dtype), nb::tuple(lengths)));
  }
  return types;
}

}  // namespace

void bind_compiled(nb::module_& module) {
  nb::class_<Compiled>(module, "Compiled")
      .def("run", run)
      .def("size_count", &Compiled::size_count)
      .def("input_types", buffer_types<&Compiled::input_types>)
      .def("output_types", buffer_types<&Compiled::output_types>)
      .def("is_workspace_bounded", &Compiled::is_workspace_bounded)
      .def("workspace_bytes", [](const Compiled& compiled, nb::handle sizes) {
        return compiled.workspace_bytes(convert<std::vector<std::int64_t>>(sizes), user_line());
      });
  module.def("configure",
             [](nb::handle settings) { configure(convert<Settings>(settings), user_line()); });
}

}  // namespace adjoin::python
