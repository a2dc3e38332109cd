#include "backend/cpu/line_table.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/ObjectFile.h>

#include "backend/cpu/program.h"

namespace adjoin::cpu {

LineTable::LineTable(llvm::Module& module)
    : module_(module),
      builder_(module),
      unit_(builder_.createCompileUnit(llvm::dwarf::DW_LANG_C, builder_.createFile("adjoin", ""),
                                       "", true, "", 0, "", llvm::DICompileUnit::LineTablesOnly)),
      scope_(new_scope()) {
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
}

llvm::DISubprogram* LineTable::new_scope() {
  return builder_.createFunction(unit_, "", "", unit_->getFile(), 0,
                                 builder_.createSubroutineType(builder_.getOrCreateTypeArray({})),
                                 0, llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
}

llvm::DebugLoc LineTable::mark(Location where, std::string_view function) {
  const auto [line, is_new] = lines_.try_emplace(perf_symbol(where, function), lines_.size() + 1);
  if (is_new) symbols_.push_back(line->first);
  return llvm::DILocation::get(module_.getContext(), line->second, 0, scope_);
}

void LineTable::finish() {
  for (llvm::Function& function : module_) {
    if (function.isDeclaration()) continue;
    function.setSubprogram(new_scope());
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const llvm::DebugLoc& marked = instruction.getDebugLoc();
      instruction.setDebugLoc(llvm::DILocation::get(
          module_.getContext(), marked ? marked.getLine() : 0, 0, function.getSubprogram()));
    }
  }
  builder_.finalize();
}

/// Code that LLVM has left with no line counts as part of what is before it.
std::vector<CodeRange> LineTable::ranges_in(const std::string& object) const {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({object, ""}));
  std::int64_t entry = 0;
  for (const llvm::object::SymbolRef& symbol : file->symbols()) {
    if (llvm::cantFail(symbol.getName()) == entry_name)
      entry = static_cast<std::int64_t>(llvm::cantFail(symbol.getAddress()));
  }
  const auto dwarf = llvm::DWARFContext::create(*file);
  std::vector<CodeRange> ranges;
  for (const auto& unit : dwarf->compile_units()) {
    const auto& rows = dwarf->getLineTableForUnit(unit.get())->Rows;
    for (std::size_t k = 0; k + 1 < rows.size(); ++k) {
      const std::uint64_t start = rows[k].Address.Address;
      if (rows[k].Line > 0 &&
          (ranges.empty() || ranges.back().symbol != symbols_.at(rows[k].Line - 1)))
        ranges.push_back(
            {static_cast<std::int64_t>(start) - entry, 0, symbols_.at(rows[k].Line - 1)});
      if (!ranges.empty()) ranges.back().bytes += rows[k + 1].Address.Address - start;
    }
  }
  std::erase_if(ranges, [](const CodeRange& range) { return range.bytes == 0; });
  return ranges;
}

}  // namespace adjoin::cpu
