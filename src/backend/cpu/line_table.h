// Makes a program's `CodeMap`. LLVM carries the number of each instruction's mark through its
// passes, as a line of debug information.
#pragma once

#include <llvm/IR/DIBuilder.h>

#include <map>

#include "ir/analysis/flow.h"
#include "support/code_map.h"

namespace adjoin::cpu {

class LineTable {
 public:
  LineTable(llvm::Module& module, const ir::Function& entry);

  /// For the instructions of an op. `function` is empty for the entry.
  llvm::DebugLoc mark(const ir::Op& op, std::string_view function);
  /// For the allocation of one block that holds these buffers, of so many bytes each.
  llvm::DebugLoc mark_frame(const std::vector<std::pair<const ir::Op*, std::int64_t>>& buffers,
                            std::string_view function);
  /// Comes after the last instruction has been emitted.
  void finish();
  /// Reads the marks back from the module's object file.
  CodeMap map_of(const std::string& object) &&;

 private:
  using Key = std::tuple<const char*, int, unsigned, std::string_view, std::optional<std::size_t>,
                         bool, bool>;

  llvm::DISubprogram* new_scope();
  llvm::DebugLoc location_of(std::size_t mark) const;
  std::size_t number_of(const ir::Op& op, std::string_view function);
  /// Of the op if it is a loop, and otherwise of the loop around it.
  std::optional<std::size_t> loop_number(const ir::Op* op);

  llvm::Module& module_;
  llvm::DIBuilder builder_;
  llvm::DICompileUnit* unit_;
  /// Of all marks, until `finish` gives each function its own.
  llvm::DISubprogram* scope_;
  CodeMap map_;
  std::map<Key, std::size_t> marks_;
  ir::FlatMap<const ir::Op*, std::size_t> loops_;
  ir::ValueSet tapes_;
};

}  // namespace adjoin::cpu
