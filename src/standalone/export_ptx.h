#pragma once

#include "adjoin/jit.h"

namespace adjoin::standalone {

/// The kernels for a target such as "cuda:sm_90", after comments that say how they are launched.
std::string export_ptx(const detail::Specimen& specimen, const ExportOptions& options);

}  // namespace adjoin::standalone
