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

/// Throws unless this function can be compiled for the CPU now.
void require_exportable(const detail::Specimen& specimen);
/// The function as the back end takes it. Throws ValueError if it needs the host.
ir::Function plan(const ir::Function& traced, const cpu::StandaloneOptions& options);

/// Does those two, and fills in `size_count`.
Built build(const detail::Specimen& specimen, cpu::StandaloneOptions options);

}  // namespace adjoin::standalone
