// `adjoin._onnx`. It is a separate module, so that protobuf is loaded only when a model is.
#include <nanobind/stl/string.h>

#include "../convert.h"
#include "adjoin/onnx.h"
#include "onnx/coverage.h"

namespace adjoin::python {
namespace {

using onnx::Model;

std::string text_from(nb::handle object) { return std::string(convert<std::string_view>(object)); }

/// A model's names need not be UTF-8.
nb::object to_python(const std::string& text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

onnx::Names names_from(nb::handle names) {
  onnx::Names result;
  for (const nb::handle name : names) result.push_back(text_from(name));
  return result;
}

onnx::Tensors tensors_from(const nb::dict& arrays) {
  onnx::Tensors result;
  for (const auto [name, array] : arrays) result[text_from(name)] = convert<Array>(array);
  return result;
}

nb::dict to_python(const onnx::Tensors& tensors) {
  nb::dict result;
  for (const auto& [name, array] : tensors) result[to_python(name)] = python::to_python(array);
  return result;
}

nb::object to_python(const onnx::Dimension& dimension) {
  if (dimension.size) return nb::int_(*dimension.size);
  return dimension.name.empty() ? nb::none() : to_python(dimension.name);
}

nb::object to_python(const onnx::TensorInfo& info);

nb::object to_python(const DynamicAxis& axis) {
  return nb::make_tuple(axis.axis, to_python(axis.name));
}

nb::object to_python(const onnx::Coverage& line) {
  return nb::make_tuple(line.op, static_cast<int>(line.support), line.first_opset,
                        line.is_differentiable);
}

template <class T>
nb::object to_python(const std::vector<T>& items) {
  nb::list result;
  for (const T& item : items) result.append(to_python(item));
  return nb::tuple(result);
}

nb::object to_python(const onnx::TensorInfo& info) {
  return nb::make_tuple(to_python(info.name), python::to_python(info.dtype),
                        info.shape ? to_python(*info.shape) : nb::none());
}

std::filesystem::path path_from(const nb::bytes& path) {
  return std::string(path.c_str(), path.size());
}

Model load(const nb::bytes& source, bool is_path, bool double_precision, nb::handle seed) {
  const onnx::LoadOptions options{double_precision, convert<std::uint64_t>(seed)};
  const std::span bytes(static_cast<const std::byte*>(source.data()), source.size());
  const std::filesystem::path path = is_path ? path_from(source) : "";
  return without_gil(
      [&] { return is_path ? onnx::load(path, options) : onnx::load(bytes, options); });
}

void save(const Model& model, const nb::bytes& name) {
  const std::filesystem::path path = path_from(name);
  without_gil([&] { onnx::save(model, path); });
}

nb::dict matching(const nb::dict& given, nb::handle patterns) {
  const onnx::Tensors tensors = tensors_from(given);
  note_user_line();
  return to_python(onnx::split(tensors, names_from(patterns)).first);
}

Model with_weights(const Model& model, const nb::dict& given) {
  const onnx::Tensors weights = tensors_from(given);
  return without_gil([&] { return model.with_weights(weights); });
}

nb::dict apply(const Model& model, const nb::dict& given_weights, const nb::dict& given_inputs,
               nb::handle wanted) {
  const onnx::Tensors weights = tensors_from(given_weights);
  const onnx::Tensors inputs = tensors_from(given_inputs);
  const onnx::Names outputs = names_from(wanted);
  return to_python(without_gil([&] { return model.apply(weights, inputs, outputs); }));
}

nb::dict run(const Model& model, const nb::dict& given_inputs, nb::handle wanted) {
  const onnx::Tensors inputs = tensors_from(given_inputs);
  const onnx::Names outputs = names_from(wanted);
  return to_python(without_gil([&] { return model.run(inputs, outputs); }));
}

void bind_onnx(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("inputs", [](const Model& self) { return to_python(self.inputs()); })
      .def("outputs", [](const Model& self) { return to_python(self.outputs()); })
      .def("intermediates", [](const Model& self) { return to_python(self.intermediates()); })
      .def("parameters", [](const Model& self) { return to_python(self.parameters()); })
      .def("state", [](const Model& self) { return to_python(self.state()); })
      .def("dynamic_axes", [](const Model& self) { return to_python(self.dynamic_axes(0)); })
      .def("with_weights", with_weights)
      .def("apply", apply)
      .def("run", run);
  module.def("load", load).def("save", save).def("matching", matching).def("coverage", [] {
    return to_python(onnx::coverage());
  });
}

}  // namespace
}  // namespace adjoin::python

NB_MODULE(_onnx, module) { adjoin::python::bind_onnx(module); }
