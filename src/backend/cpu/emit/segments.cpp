// LLVM's time grows faster than the length of a function, so a very long block is cut into
// segments, each a function of its own.
//
// A segment is first emitted as if it could see every value. Then each value that crosses from one
// function to another is given a place in the frame: it is stored where it is made, and loaded
// where it is used.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "backend/cpu/emit/emitter.h"
#include "ir/analysis/queries.h"

namespace adjoin::cpu {
namespace {

/// In ops of one vector each. A block is cut only when that saves much, since values then leave
/// their registers.
constexpr std::size_t longest_whole_block = 4000;
/// LLVM's time for a block grows faster than its length, and is still small at this one.
constexpr std::size_t segment_length = 400;
/// An op that starts a new block of LLVM counts as so many.
constexpr std::size_t length_of_a_jump = 16;
/// A rough figure for any type and processor, since only compile time depends on it.
constexpr unsigned lanes_in_a_vector = 4;

llvm::Function* home_of(llvm::Value* value) {
  if (auto* argument = llvm::dyn_cast<llvm::Argument>(value)) return argument->getParent();
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  return instruction ? instruction->getFunction() : nullptr;
}

std::vector<llvm::Use*> foreign_uses(const std::vector<llvm::Function*>& functions) {
  std::vector<llvm::Use*> uses;
  for (llvm::Function* function : functions) {
    for (llvm::Instruction& instruction : llvm::instructions(*function)) {
      for (llvm::Use& use : instruction.operands()) {
        const llvm::Function* home = home_of(use);
        if (home && home != function) uses.push_back(&use);
      }
    }
  }
  return uses;
}

llvm::Instruction* place_of(const llvm::Use& use) {
  auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
  return phi ? phi->getIncomingBlock(use)->getTerminator()
             : llvm::cast<llvm::Instruction>(use.getUser());
}

}  // namespace

void Emitter::emit_block(const ir::Block& block) {
  const std::size_t vectors = analysis_ ? (width_ + lanes_in_a_vector - 1) / lanes_in_a_vector : 1;
  // An op with long regions counts for little here, since its own blocks are cut.
  const auto length_of = [&](const ir::Op* op) {
    const bool ends_a_block =
        !op->regions.empty() || ir::is_call(*op) || op->code == ir::OpCode::check_index;
    std::size_t ops = ends_a_block ? length_of_a_jump : 1;
    for (const ir::Block* region : op->regions) ops += ir::count_ops(*region);
    return std::min(ops * vectors, segment_length / 4);
  };
  std::size_t total = 0;
  for (const ir::Op* op : block.ops) total += length_of(op);
  if (total <= longest_whole_block || !unit_.has_context || !may_cut_) {
    for (const ir::Op* op : block.ops) emit_op(*op);
    return;
  }
  for (auto first = block.ops.begin(); first != block.ops.end();) {
    auto end = first;
    for (std::size_t length = 0; end != block.ops.end() && length < segment_length; ++end)
      length += length_of(*end);
    emit_segment({first, end});
    first = end;
  }
}

/// A segment is given the frame of the whole function.
llvm::Value* Emitter::frame_in(llvm::Function* function) const {
  if (function == whole_) return frame_;
  return function->getArg(1);
}

void Emitter::emit_segment(std::span<ir::Op* const> ops) {
  if (!first_in_frame_) first_in_frame_ = ops.front();
  llvm::Function* segment =
      segments_.emplace_back(declare("segment", b_.getInt32Ty(), {b_.getPtrTy()}));
  pass_on_failure(b_.CreateCall(segment, {context_, frame_in(function_)}));

  const IRBuilder::InsertPointGuard guard(b_);
  llvm::Function* outer = std::exchange(function_, segment);
  context_ = segment->getArg(0);
  b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "start", segment));
  for (const ir::Op* op : ops) emit_op(*op);
  return_status(b_.getInt32(0));
  function_ = outer;
  context_ = outer->getArg(0);
}

void Emitter::connect_segments() {
  if (segments_.empty()) return;
  std::vector<llvm::Function*> functions = segments_;
  functions.push_back(whole_);
  // Scratch that outlives a segment cannot be on its stack.
  for (const llvm::Use* use : foreign_uses(functions)) {
    if (auto* slot = llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(use->get(), 0)))
      slot->moveBefore(whole_->getEntryBlock().begin());
  }
  std::unordered_map<const llvm::Value*, std::int64_t> offsets;
  const auto address = [&](llvm::Value* value) {
    llvm::Value* frame = frame_in(b_.GetInsertBlock()->getParent());
    return b_.CreateConstGEP1_64(b_.getInt8Ty(), frame, offsets.at(value));
  };
  for (llvm::Use* use : foreign_uses(functions)) {
    llvm::Value* value = *use;
    if (offsets.try_emplace(value, frame_bytes_).second) {
      frame_bytes_ += static_cast<std::int64_t>(
          llvm::alignTo(unit_.module.getDataLayout().getTypeAllocSize(value->getType()), 8));
      // The frame does not exist until the prologue has ended.
      auto* made = llvm::dyn_cast<llvm::Instruction>(value);
      const bool is_early = !made || made->getParent() == &whole_->getEntryBlock();
      b_.SetInsertPoint((is_early ? frame_ : made)->getInsertionPointAfterDef().value());
      b_.CreateAlignedStore(value, address(value), llvm::Align(8));
    }
    b_.SetInsertPoint(place_of(*use));
    use->set(b_.CreateAlignedLoad(value->getType(), address(value), llvm::Align(8)));
  }
}

}  // namespace adjoin::cpu
