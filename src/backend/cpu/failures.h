// What code without a runtime reports for a place that fails.
#pragma once

#include "adjoin/compiled.h"
#include "backend/cpu/program.h"

namespace adjoin::cpu {

struct Failure {
  Status::Code code;
  /// Each "{}" stands for the next detail.
  std::string message;
};

/// The failures in order: cancellation before the start, one for each site, a bad size, and bad
/// buffers. Messages name a source file without its folders, so that an object is the same wherever
/// it was built.
std::vector<Failure> list_failures(const std::vector<Site>& sites);

}  // namespace adjoin::cpu
