// LLVM's side of a compilation: a short list of passes, the code generator, and the ORC linker.
#pragma once

#include <memory>

#include "backend/cpu/executable.h"
#include "backend/cpu/program.h"
#include "runtime/context.h"

namespace adjoin::cpu {

struct MachineCode {
  runtime::Entry entry = nullptr;
  /// The code is unloaded when this goes.
  std::shared_ptr<void> owner;
  Program program;
};

MachineCode generate_machine_code(const ir::Function& function, const Executable::Dump& dump);

}  // namespace adjoin::cpu
