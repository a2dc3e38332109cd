// From a user's function to an object file that needs no runtime.
#pragma once

#include "adjoin/jit.h"
#include "backend/cpu/standalone.h"

namespace adjoin::standalone {

struct Built {
  cpu::Standalone code;
  /// The names that `dynamic_axes` gave the sizes. An unnamed size has an empty string.
  std::vector<std::string> size_names;
};

/// Fills in `size_count`. Throws ValueError for a function that needs the host.
Built build(const detail::Specimen& specimen, cpu::StandaloneOptions options);

}  // namespace adjoin::standalone
