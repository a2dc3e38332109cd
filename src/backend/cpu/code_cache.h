// Keeps compiled programs on disk.
//
// The key is a hash of the traced IR with its constants, the processor and the build of Adjoin, so
// a hit skips every pass. Source lines, callbacks and captured arrays belong to the process, and an
// entry names them by their places in that IR.
#pragma once

#include <map>
#include <optional>

#include "backend/cpu/program.h"
#include "support/file_cache.h"

namespace adjoin::cpu {

class CacheEntry {
 public:
  CacheEntry(FileCache cache, const ir::Function& traced, const std::vector<std::size_t>& donated,
             bool is_literal);

  /// Nothing if it is missing or damaged.
  std::optional<Program> load() const;
  void store(const Program& program) const;

  /// The parts of the IR that belong to this process. An entry refers to them by position.
  struct Tables {
    std::vector<Location> lines;
    std::map<std::pair<const char*, int>, std::size_t> line_numbers;
    std::vector<std::shared_ptr<const runtime::Callback>> callbacks;
    ir::Tensors constants;
  };

 private:
  FileCache cache_;
  Tables tables_;
  std::string key_;
};

}  // namespace adjoin::cpu
