// The keys of the compile cache's files, and the checksum at the start of each.
#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>

#include "support/file_cache.h"

namespace adjoin::cpu {

inline constexpr std::size_t digest_bytes = 20;

class Hash {
 public:
  Hash& add(std::string_view bytes) {
    const std::size_t length = bytes.size();
    state_.update(llvm::StringRef(reinterpret_cast<const char*>(&length), sizeof length));
    state_.update(llvm::StringRef(bytes));
    return *this;
  }
  std::string digits() { return llvm::toHex(state_.final<digest_bytes>(), true); }

 private:
  llvm::BLAKE3 state_;
};

/// The ELF notes of the shared object that holds this code. They include the linker's build id.
std::string_view build_notes();

/// Nothing if the file is missing or damaged.
std::optional<std::string> read_intact(const FileCache& cache, const std::string& key);
void write_checked(const FileCache& cache, const std::string& key, const std::string& contents);

}  // namespace adjoin::cpu
