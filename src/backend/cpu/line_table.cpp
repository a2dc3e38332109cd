#include "backend/cpu/line_table.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/ObjectFile.h>

#include "backend/cpu/program.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/schedule/obstacles.h"
#include "support/origin.h"

namespace adjoin::cpu {

LineTable::LineTable(llvm::Module& module, const ir::Function& entry)
    : module_(module),
      builder_(module),
      unit_(builder_.createCompileUnit(llvm::dwarf::DW_LANG_C, builder_.createFile("adjoin", ""),
                                       "", true, "", 0, "", llvm::DICompileUnit::LineTablesOnly)),
      scope_(new_scope()) {
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  const Location first = ir::first_line(entry);
  map_.marks.push_back({.where = {first.file, first.line}});
  for (const ir::Function* function : ir::reachable_functions(entry)) {
    for (const ir::Value* buffer : loops::kept_for_reverse(*function)) tapes_.insert(buffer);
  }
}

llvm::DISubprogram* LineTable::new_scope() {
  return builder_.createFunction(unit_, "", "", unit_->getFile(), 0,
                                 builder_.createSubroutineType(builder_.getOrCreateTypeArray({})),
                                 0, llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
}

llvm::DebugLoc LineTable::location_of(std::size_t mark) const {
  return llvm::DILocation::get(module_.getContext(), mark, 0, scope_);
}

std::optional<std::size_t> LineTable::loop_number(const ir::Op* op) {
  while (op && !ir::is_loop(*op)) op = op->block->owner;
  if (!op) return std::nullopt;
  if (const auto known = loops_.find(op); known != loops_.end()) return known->second;
  CodeMap::Loop loop{.where = op->where,
                     .outer = loop_number(op->block->owner),
                     .is_independent = ir::is_independent(*op),
                     .has_lanes = ir::lanes_of(*op) > 0,
                     .is_threaded = ir::is_threaded(*op),
                     .is_copy = loops::is_copy(*op)};
  if (!loop.has_lanes) loop.obstacle_to_lanes = loops::obstacle_to_lanes(*op);
  if (!loop.is_threaded) loop.obstacle_to_threads = loops::obstacle_to_threads(*op);
  map_.loops.push_back(std::move(loop));
  return loops_[op] = map_.loops.size() - 1;
}

std::size_t LineTable::number_of(const ir::Op& op, std::string_view function) {
  const bool allocates = op.code == ir::OpCode::alloc || op.code == ir::OpCode::tape_reserve;
  CodeMap::Mark mark{
      .where = op.where,
      .function = std::string(function),
      .loop = loop_number(&op),
      .is_kernel = op.code == ir::OpCode::dot_into || op.code == ir::OpCode::convolve_into,
      .is_tape = allocates && tapes_.contains(loops::root_of(op.result()))};
  mark.where.origin &= origin_bits::phase | origin_bits::replayed;
  const auto [known, is_new] =
      marks_.try_emplace({mark.where.file, mark.where.line, mark.where.origin, function, mark.loop,
                          mark.is_kernel, mark.is_tape},
                         map_.marks.size());
  if (is_new) map_.marks.push_back(std::move(mark));
  return known->second;
}

llvm::DebugLoc LineTable::mark(const ir::Op& op, std::string_view function) {
  return location_of(number_of(op, function));
}

llvm::DebugLoc LineTable::mark_frame(
    const std::vector<std::pair<const ir::Op*, std::int64_t>>& buffers, std::string_view function) {
  CodeMap::Mark frame{.where = map_.marks.front().where, .function = std::string(function)};
  for (const auto& [op, bytes] : buffers) frame.parts.emplace_back(number_of(*op, function), bytes);
  map_.marks.push_back(std::move(frame));
  return location_of(map_.marks.size() - 1);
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
CodeMap LineTable::map_of(const std::string& object) && {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({object, ""}));
  std::int64_t entry = 0;
  for (const llvm::object::SymbolRef& symbol : file->symbols()) {
    if (llvm::cantFail(symbol.getName()) == entry_name)
      entry = static_cast<std::int64_t>(llvm::cantFail(symbol.getAddress()));
  }
  const auto dwarf = llvm::DWARFContext::create(*file);
  std::vector<CodeMap::Range>& ranges = map_.ranges;
  for (const auto& unit : dwarf->compile_units()) {
    const auto& rows = dwarf->getLineTableForUnit(unit.get())->Rows;
    for (std::size_t k = 0; k + 1 < rows.size(); ++k) {
      const auto start = static_cast<std::int64_t>(rows[k].Address.Address);
      if (rows[k].Line > 0 && (ranges.empty() || ranges.back().mark != rows[k].Line))
        ranges.push_back({start - entry, 0, rows[k].Line});
      if (!ranges.empty())
        ranges.back().bytes += static_cast<std::int64_t>(rows[k + 1].Address.Address) - start;
    }
  }
  std::erase_if(ranges, [](const CodeMap::Range& range) { return range.bytes == 0; });
  return std::move(map_);
}

}  // namespace adjoin::cpu
