// LLVM's side of any compilation: a short list of passes, and the code generator.
#pragma once

#include <chrono>
#include <memory>

#include "backend/cpu/machine_code.h"
#include "backend/cpu/target.h"
#include "support/fork_gate.h"

namespace llvm {
class LLVMContext;
class Module;
class Target;
class TargetMachine;
}  // namespace llvm

namespace adjoin::cpu {

/// Also sets LLVM up, the first time.
const llvm::Target& llvm_target(const std::string& triple);

/// Throws MemoryError unless the heap has room for `bytes`, plus what LLVM always needs.
void require_room_for_llvm(std::size_t bytes);

/// One LLVM module on its way to an object file.
class Compilation {
 public:
  Compilation(const Target& target, Dump dump);
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  Compilation(Compilation&&) = delete;
  Compilation& operator=(Compilation&&) = delete;
  ~Compilation();

  llvm::Module& module() const { return *module_; }
  std::string finish();
  /// A large module becomes several object files, which are made at once and must be linked. Each
  /// function's code is the same either way.
  std::vector<std::string> finish_in_parts(int threads);
  /// As `finish`, but it also runs `more_passes`, and gives assembly in place of an object file.
  std::string finish_as_text(const std::string& more_passes);

 private:
  /// Gives "name (time since the last lap)".
  std::string lap(std::string_view name);

  Permit permit_{Work::lengthy};
  Dump dump_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const Target* target_;
  std::shared_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace adjoin::cpu
