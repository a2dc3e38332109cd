// Where buffers and tapes get their memory: the stack, the function's frame, or the context.
#include "backend/cpu/emit/emitter.h"
#include "runtime/context.h"
#include "runtime/memory.h"

namespace adjoin::cpu {
namespace {

using runtime::Context;

// LLVM can keep a stack buffer in registers, but threads may have small stacks.
constexpr std::int64_t max_stack_buffer = 4 << 10;
constexpr std::int64_t max_stack_bytes = 128 << 10;
/// A larger buffer is taken only when it is reached, since that may be never.
constexpr std::int64_t max_frame_buffer = 16 << 20;
/// A tape doubles when it is full, and this saves it the first few copies.
constexpr std::int64_t first_tape_capacity = 64;

llvm::Value* capacity_of(IRBuilder& b, llvm::Value* tape) {
  return b.CreateConstGEP1_64(b.getInt64Ty(), tape, 1);
}

}  // namespace

/// The largest size among the active lanes, and no less than zero.
llvm::Value* Emitter::longest(ir::Dim dim) {
  if (dim.is_constant()) return b_.getInt64(std::max<std::int64_t>(0, dim.constant()));
  llvm::Value* size = get_as(dim.value(), varies(dim.value()));
  if (varies(dim.value())) {
    if (mask_) size = b_.CreateSelect(mask_, size, llvm::Constant::getNullValue(size->getType()));
    size = b_.CreateIntMaxReduce(size, true);
  }
  return b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, size, b_.getInt64(0));
}

/// With a copy for each lane, if the buffer is private.
std::int64_t Emitter::element_bytes(const ir::Value* buffer) const {
  return (analysis_ && analysis_->is_private(buffer) ? width_ : 1) * byte_size(buffer->dtype());
}

/// Saturates, so that an absurd size fails to allocate instead of wrapping to a small one.
llvm::Value* Emitter::bytes_of(const ir::Value* buffer, llvm::Value* first_size) {
  llvm::Type* wide = b_.getInt128Ty();
  llvm::Value* limit = llvm::ConstantInt::get(wide, runtime::max_allocation_bytes + 1);
  llvm::Value* bytes = llvm::ConstantInt::get(wide, element_bytes(buffer));
  for (std::size_t axis = 0; axis < buffer->type.rank(); ++axis) {
    llvm::Value* size = axis == 0 ? first_size : longest(buffer->type.dims[axis]);
    bytes = b_.CreateMul(bytes, b_.CreateZExt(size, wide));
    bytes = b_.CreateSelect(b_.CreateICmpULT(bytes, limit), bytes, limit);
  }
  return b_.CreateTrunc(bytes, b_.getInt64Ty());
}

llvm::Value* Emitter::allocate(const ir::Op& op, llvm::Value* bytes) {
  llvm::Value* memory = call_context(offsetof(Context, allocate), b_.getPtrTy(), {bytes});
  llvm::cast<llvm::CallInst>(memory)->addRetAttr(llvm::Attribute::NoAlias);
  fail_if(b_.CreateIsNull(memory), op, {{bytes}});
  if (op.code != ir::OpCode::tape_reserve) report_last_site_as(ir::OpCode::alloc);
  return memory;
}

void Emitter::release(llvm::Value* memory) {
  call_context(offsetof(Context, release), b_.getVoidTy(), {memory});
}

void Emitter::emit_alloc(const ir::Op& op) {
  const ir::Value* buffer = op.result();
  llvm::Value* bytes =
      bytes_of(buffer, buffer->type.dims.empty() ? nullptr : longest(buffer->type.dims[0]));
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(bytes);
  const std::int64_t size = known ? known->getSExtValue() : 0;
  llvm::Value* memory = nullptr;
  if (!known || size > max_frame_buffer || unit_.separates_buffers) {
    memory = allocate(op, bytes);
    on_heap_.insert(buffer);
    std::int64_t& most = unit_.memory.element_bytes[&op];
    most = std::max(most, element_bytes(buffer));
  } else if (size <= max_stack_buffer &&
             stack_bytes_ + size <= (may_recurse_ ? max_stack_buffer : max_stack_bytes)) {
    stack_bytes_ += size;
    memory = stack_slot(memory_type(b_, buffer->dtype()), size / byte_size(buffer->dtype()));
    llvm::cast<llvm::AllocaInst>(memory)->setAlignment(llvm::Align(unit_.machine.vector_bytes));
  } else {
    memory = b_.CreateConstGEP1_64(b_.getInt8Ty(), frame_, frame_top_);
    frame_offsets_[buffer] = frame_top_;
    // The spare line keeps buffers of round sizes out of each other's cache sets.
    const std::int64_t line = unit_.machine.caches.line_bytes;
    frame_top_ += (size + 2 * line - 1) / line * line;
    if (unit_.lines && frame_top_ > frame_bytes_) note_fullest_frame();
    frame_bytes_ = std::max(frame_bytes_, frame_top_);
    if (!first_in_frame_) first_in_frame_ = &op;
  }
  buffers_[buffer] = {.base = memory, .mask = mask_};
}

void Emitter::note_fullest_frame() {
  fullest_frame_.clear();
  for (const auto& [buffer, offset] : frame_offsets_)
    fullest_frame_.emplace_back(buffer->op, offset);
  std::ranges::sort(fullest_frame_, std::greater(), [](const auto& each) { return each.second; });
  // Each buffer ends where the next begins.
  std::int64_t end = frame_top_;
  for (auto& [op, place] : fullest_frame_) {
    const std::int64_t start = place;
    place = std::exchange(end, start) - start;
  }
}

void Emitter::emit_result(const ir::Op& op) {
  const ir::Type& type = op.result()->type;
  llvm::Value* number = b_.getInt64(op.as<ir::ResultAttributes>().position);
  llvm::Value* memory = nullptr;
  if (!results_) {
    memory = result_buffers_.at(op.as<ir::ResultAttributes>().position);
  } else if (type.constant_size()) {
    memory = b_.CreateLoad(b_.getPtrTy(), b_.CreateGEP(b_.getPtrTy(), results_, number));
  } else {
    Values shape;
    for (const ir::Dim& dim : type.dims) shape.push_back(longest(dim));
    memory = call_context(offsetof(Context, allocate_result), b_.getPtrTy(),
                          {number, stack_array(shape)});
    fail_if(b_.CreateIsNull(memory), op);
  }
  buffers_[op.result()] = {.base = memory};
}

void Emitter::emit_release(const ir::Op& op) {
  const ir::Value* buffer = op.operands[0];
  if (buffer->type.kind == ir::Kind::tape) {
    release(b_.CreateLoad(b_.getPtrTy(), tapes_.at(buffer).data));
  } else if (on_heap_.erase(buffer) > 0) {
    release(buffer_of(buffer).base);
  } else if (const auto entry = frame_offsets_.extract(buffer)) {
    frame_top_ = entry.mapped();
  }
}

void Emitter::emit_tape_open(const ir::Op& op) {
  const Tape tape{stack_slot(b_.getInt64Ty(), 2), mask_};
  b_.CreateStore(llvm::Constant::getNullValue(b_.getPtrTy()), tape.data);
  b_.CreateStore(b_.getInt64(0), capacity_of(b_, tape.data));
  tapes_[op.result()] = tape;
}

void Emitter::emit_tape_reserve(const ir::Op& op) {
  const Tape tape = tapes_.at(op.operands[0]);
  llvm::Value* needed = longest(op.operands[1]);
  llvm::Value* capacity = b_.CreateLoad(b_.getInt64Ty(), capacity_of(b_, tape.data));
  const auto grow = [&] {
    llvm::Value* doubled =
        b_.CreateAdd(b_.CreateShl(capacity, 1), b_.getInt64(first_tape_capacity));
    llvm::Value* wanted = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, needed, doubled);
    llvm::Value* memory = allocate(op, bytes_of(op.result(), wanted));
    llvm::Value* old = b_.CreateLoad(b_.getPtrTy(), tape.data);
    b_.CreateMemCpy(memory, {}, old, {}, bytes_of(op.result(), capacity));
    release(old);
    b_.CreateStore(memory, tape.data);
    b_.CreateStore(wanted, capacity_of(b_, tape.data));
    return Values{};
  };
  build_if(b_.CreateICmpSGT(needed, capacity), grow, [] { return Values{}; }, true);
  buffers_[op.result()] = {.base = b_.CreateLoad(b_.getPtrTy(), tape.data), .mask = tape.mask};
}

}  // namespace adjoin::cpu
