// Text and paths, to and from Python.
#pragma once

#include <filesystem>

#include "convert.h"

namespace adjoin::python {

std::string from_python(nb::handle object, As<std::string>);
/// From a str, bytes or `os.PathLike`.
std::filesystem::path from_python(nb::handle object, As<std::filesystem::path>);
nb::object to_python(const std::string& text);

}  // namespace adjoin::python
