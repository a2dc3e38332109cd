// Machine code for this process, and the ORC linker that loads it.
#pragma once

#include <functional>
#include <memory>

#include "backend/cpu/program.h"
#include "runtime/context.h"

namespace adjoin::cpu {

/// Everything about the target that the code depends on.
std::string describe_processor();

struct CodeOptions {
  /// As for a call.
  int threads = 0;
  /// Whether it gets a `CodeMap`.
  bool has_lines = false;
  /// No product is fused with a sum, so that each op rounds as the interpreter's does.
  bool is_literal = false;
};

/// Compiles a function whose buffers are assigned. `dump`, if set, is given the LLVM IR and the
/// assembly, each under a title.
using Dump = std::function<void(const std::string& title, const std::string& text)>;
Program generate_program(const ir::Function& function, CodeOptions options, const Dump& dump = {});

struct LoadedCode {
  std::vector<void*> functions;
  /// The code is unloaded when this goes.
  std::shared_ptr<void> owner;
};

LoadedCode load_objects(const std::vector<std::string>& objects,
                        const std::vector<std::string>& names);

}  // namespace adjoin::cpu
