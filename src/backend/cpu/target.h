// The processor that code is generated for.
#pragma once

#include <string>
#include <string_view>

#include "adjoin/error.h"
#include "support/machine.h"

namespace adjoin::cpu {

struct Target {
  std::string triple;
  std::string cpu;
  /// As in "+avx2,-avx512f". Empty for those of `cpu`.
  std::string features;
  Machine machine;
};

/// This processor. Its vectors are narrower if ADJOIN_VECTOR_BITS says so.
const Target& host_target();

/// As `ExportOptions` describes them. Throws ValueError.
Target find_target(std::string_view architecture, std::string_view cpu, Location where);

}  // namespace adjoin::cpu
