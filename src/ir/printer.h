#pragma once

#include <string>

#include "ir/ir.h"
#include "ir/module.h"

namespace adjoin::ir {

struct PrintOptions {
  bool locations = true;
  /// Dumps leave out the elements of large constants, and then cannot be parsed.
  bool elide_large_constants = false;
};

/// The text form, with its version line.
std::string print(const Function& function, PrintOptions options = {});
std::string print(const Module& module, PrintOptions options = {});

}  // namespace adjoin::ir
