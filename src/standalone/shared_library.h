// Links an object file with the user's C compiler, since Adjoin carries no linker.
#pragma once

#include <string>

namespace adjoin::standalone {

/// The contents of a shared library with that file name. Throws FileError if it cannot be linked.
std::string link_shared_library(const std::string& object, const std::string& file_name,
                                bool uses_openmp);

}  // namespace adjoin::standalone
