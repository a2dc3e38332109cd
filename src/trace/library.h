// The functions that one trace has defined.
#pragma once

#include <memory>

#include "adjoin/jit.h"
#include "ir/lifting.h"

namespace adjoin::trace {

/// Whoever holds IR that calls into these keeps them alive.
using Modules = std::vector<std::shared_ptr<ir::Module>>;

struct Library {
  /// A definition traced at one set of argument types.
  struct Instance {
    ir::Function* function = nullptr;
    /// Null while the body is being traced.
    const ir::Block* body = nullptr;
    /// Known from the start if they are declared, and otherwise once the body is traced. Their
    /// sizes are constants, captured values, or among `sizes`.
    std::optional<ir::Types> result_types;
    ir::Values sizes;
    std::shared_ptr<const void> result_pattern;
    std::string result_structure;
    std::vector<bool> result_is_weak;
    /// Keeps the address in the key from being used again.
    std::shared_ptr<const void> identity;
  };

  std::shared_ptr<ir::Module> module = std::make_shared<ir::Module>();
  ir::Lifter lifter{*module};
  std::unordered_map<std::string, Instance> instances;
  int open_definitions = 0;
};

}  // namespace adjoin::trace
