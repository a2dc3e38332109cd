// `save` and `load`.
#include "adjoin/files.h"

#include "paths.h"

namespace adjoin::python {
namespace {

void save_leaves(nb::handle path, nb::handle leaves, nb::handle metadata) {
  const auto file = convert<std::filesystem::path>(path);
  const auto named = convert<detail::NamedLeaves>(leaves);
  const auto notes = convert<std::vector<std::pair<std::string, std::string>>>(metadata);
  without_gil([&] { detail::save(file, named, {notes.begin(), notes.end()}, {}); });
}

nb::object load_all(nb::handle path) {
  const auto file = convert<std::filesystem::path>(path);
  if (without_gil([&] { return detail::is_npy(file); })) {
    return to_python(without_gil([&] { return load_array(file); }));
  }
  nb::dict arrays;
  for (const auto& [name, array] : without_gil([&] { return load(file); })) {
    arrays[to_python(name)] = to_python(array);
  }
  return arrays;
}

nb::object load_leaves(nb::handle path, nb::handle like) {
  const auto file = convert<std::filesystem::path>(path);
  const auto named = convert<detail::NamedLeaves>(like);
  return to_python(without_gil([&] { return detail::load_like(file, named, {}); }));
}

nb::dict load_notes(nb::handle path) {
  const auto file = convert<std::filesystem::path>(path);
  nb::dict notes;
  for (const auto& [label, note] : without_gil([&] { return load_metadata(file); })) {
    notes[to_python(label)] = to_python(note);
  }
  return notes;
}

}  // namespace

std::string from_python(nb::handle object, As<std::string> /*unused*/) {
  return std::string(convert<std::string_view>(object));
}

std::filesystem::path from_python(nb::handle object, As<std::filesystem::path> /*unused*/) {
  const nb::bytes encoded(hook("encode_path")(object));
  return std::string(encoded.c_str(), encoded.size());
}

nb::object to_python(const std::string& text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

void bind_files(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("save", save_leaves, any, any, any)
      .def("load", load_all, any)
      .def("load_like", load_leaves, any, any)
      .def("load_metadata", load_notes, any);
}

}  // namespace adjoin::python
