#pragma once

#include <span>
#include <string>

#include "ir/ir.h"
#include "ir/module.h"

namespace adjoin::ir {

struct PrintOptions {
  bool locations = true;
  /// Dumps leave out the elements of large constants, and then cannot be parsed.
  bool elide_large_constants = false;
  /// Dumps leave out the functions that are called, and then cannot be parsed either.
  bool callees = true;
};

/// The text form, with its version line. What the given functions lead to comes after them, and a
/// name that is taken by then gets a number.
std::string print(const Function& function, PrintOptions options = {});
std::string print(std::span<const Function* const> functions, PrintOptions options = {});
std::string print(const Module& module, PrintOptions options = {});

}  // namespace adjoin::ir
