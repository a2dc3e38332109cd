// `profile`. The package gives its lists names.
#include "adjoin/profile.h"

#include "paths.h"

namespace adjoin::python {
namespace {

/// A file's name or text need not be UTF-8.
nb::object decoded(const std::string& text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

Profile finish_profile(Profiler& profiler, std::int64_t runs, nb::handle read_source) {
  const auto read = [&](const std::string& file) -> std::optional<std::string> {
    const nb::bytes text(read_source(decoded(file)));
    return text.size() == 0 ? std::nullopt : std::optional(std::string(text.c_str(), text.size()));
  };
  return profiler.finish(runs, read, user_line());
}

nb::tuple profile_fields(const Profile& profile) {
  nb::list lines;
  nb::list findings;
  nb::list holders;
  nb::dict stages;
  for (const auto& [place, forward, reverse, replayed] : profile.lines)
    lines.append(nb::make_tuple(decoded(place.file), place.line, forward, reverse, replayed));
  for (const auto& [kind, place, seconds, text] : profile.findings) {
    findings.append(nb::make_tuple(static_cast<int>(kind), decoded(place.file), place.line, seconds,
                                   decoded(text)));
  }
  for (const auto& [place, bytes, is_tape] : profile.holders)
    holders.append(nb::make_tuple(decoded(place.file), place.line, bytes, is_tape));
  for (const auto& [stage, seconds] : profile.compile_stages) stages[decoded(stage)] = seconds;
  return nb::make_tuple(profile.runs, profile.seconds, lines, findings, profile.peak_bytes, holders,
                        stages);
}

}  // namespace

void bind_profile(nb::module_& module) {
  nb::class_<Profile>(module, "Profile")
      .def("fields", profile_fields)
      .def("table", [](const Profile& self, std::size_t most) { return decoded(self.table(most)); })
      .def("html", [](const Profile& self) { return decoded(self.html()); })
      .def("save", [](const Profile& self, nb::handle path) {
        self.save(convert<std::filesystem::path>(path), user_line());
      });
  nb::class_<Profiler>(module, "Profiler")
      .def("__init__", [](Profiler* self) { new (self) Profiler(user_line()); })
      .def("seconds", &Profiler::seconds)
      .def("finish", finish_profile);
}

}  // namespace adjoin::python
