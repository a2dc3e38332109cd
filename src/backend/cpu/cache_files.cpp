#include "backend/cpu/cache_files.h"

#include <dlfcn.h>
#include <link.h>

#include <span>

#include "support/errors.h"

namespace adjoin::cpu {

std::string_view build_notes() {
  static const std::string notes = [] {
    Dl_info library{};
    invariant(dladdr(&digest_bytes, &library) != 0, "Adjoin cannot find its own file");
    const auto* base = static_cast<const char*>(library.dli_fbase);
    const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(base);
    std::string found;
    for (const ElfW(Phdr) & segment :
         std::span(reinterpret_cast<const ElfW(Phdr)*>(base + header->e_phoff), header->e_phnum)) {
      if (segment.p_type == PT_NOTE) found.append(base + segment.p_vaddr, segment.p_memsz);
    }
    return found;
  }();
  return notes;
}

std::optional<std::string> read_intact(const FileCache& cache, const std::string& key) {
  const std::optional<std::string> file = cache.read(key);
  if (!file || file->size() < key.size()) return std::nullopt;
  std::string contents = file->substr(key.size());
  if (!file->starts_with(Hash().add(key).add(contents).digits())) return std::nullopt;
  return contents;
}

void write_checked(const FileCache& cache, const std::string& key, const std::string& contents) {
  cache.write(key, Hash().add(key).add(contents).digits() + contents);
}

}  // namespace adjoin::cpu
