// Finds which of the user's lines each stretch of machine code came from. LLVM carries a number for
// each instruction through its passes, as a line of debug information.
#pragma once

#include <llvm/IR/DIBuilder.h>

#include <map>

#include "support/perf.h"

namespace adjoin::cpu {

class LineTable {
 public:
  explicit LineTable(llvm::Module& module);

  /// For the instructions of an op.
  llvm::DebugLoc mark(Location where, std::string_view function);
  /// Comes after the last instruction has been emitted.
  void finish();
  /// Reads the marks back from the module's object file.
  std::vector<CodeRange> ranges_in(const std::string& object) const;

 private:
  llvm::DISubprogram* new_scope();

  llvm::Module& module_;
  llvm::DIBuilder builder_;
  llvm::DICompileUnit* unit_;
  /// Of all marks, until `finish` gives each function its own.
  llvm::DISubprogram* scope_;
  /// Line n has symbols_[n - 1].
  std::vector<std::string> symbols_;
  std::map<std::string, std::size_t> lines_;
};

}  // namespace adjoin::cpu
