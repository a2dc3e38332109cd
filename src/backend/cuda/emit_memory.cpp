// Loads and stores, and where a kernel's own buffers and tapes get their memory.
#include <algorithm>

#include "backend/cpu/emit/elementwise.h"
#include "backend/cuda/emitter.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/gpu/offload.h"
#include "runtime/memory.h"

namespace adjoin::cuda {
namespace {

namespace Intrinsic = llvm::Intrinsic;

constexpr std::int64_t word_bytes = 8;
// These may become registers. The driver reserves the rest for every thread that the GPU can hold.
constexpr std::int64_t most_local_buffer = 512;
constexpr std::int64_t most_local_bytes = 2048;
/// A block can always have 48 KiB, but with less, more of them run at once.
constexpr std::int64_t most_shared_bytes = 24 << 10;
/// Small, since every thread has its own. A tape doubles when it is full.
constexpr std::int64_t first_thread_tape_bytes = 256;

}  // namespace

Emitter::Buffer Emitter::locate(const ir::Op& op, std::size_t first_index) {
  const ir::Type& type = op.operands[0]->type;
  Buffer part = buffers_.at(op.operands[0]);
  if (const gpu::Dealing* dealing = in_registers(op.operands[0])) {
    part.offset = b_.getInt64(((step_ * dealing->width) + lane_) * byte_size(type.dtype));
    return part;
  }
  llvm::Value* position = b_.getInt64(0);
  for (std::size_t axis = 0; axis < type.rank(); ++axis) {
    const ir::Dim dim = type.dims[axis];
    position =
        b_.CreateMul(position, dim.is_constant() ? b_.getInt64(dim.constant()) : get(dim.value()));
    if (first_index + axis < op.operands.size())
      position = b_.CreateAdd(position, get(op.operands[first_index + axis]));
  }
  part.offset =
      b_.CreateAdd(b_.CreateMul(position, b_.getInt64(byte_size(type.dtype))), part.offset);
  return part;
}

llvm::Value* Emitter::address_of(const Buffer& buffer) {
  if (!buffer.is_interleaved) return b_.CreatePtrAdd(buffer.base, buffer.offset);
  llvm::Value* within_word = b_.CreateAnd(buffer.offset, word_bytes - 1);
  llvm::Value* word = b_.CreateAnd(buffer.offset, b_.getInt64(-word_bytes));
  return b_.CreatePtrAdd(buffer.base,
                         b_.CreateOr(b_.CreateMul(word, b_.getInt64(gpu::warp_size)), within_word));
}

const gpu::Dealing* Emitter::in_registers(const ir::Value* buffer) const {
  const auto found = owned_.find(loops::root_of(buffer));
  return found != owned_.end() && body_->contains(found->first->block) ? &found->second : nullptr;
}

/// A function may be given the same accumulator for two parameters.
bool Emitter::is_changed(const ir::Value* buffer) const {
  const ir::Value* root = loops::root_of(buffer);
  return root->type.is_writable() && changed_.contains(root->op ? root : nullptr);
}

void Emitter::emit_index(const ir::Op& op) {
  if (!op.result()->type.is_scalar()) {
    buffers_[op.result()] = locate(op, 1);
    return;
  }
  if (needs_barriers(op.operands[0])) before_read();
  const DType dtype = op.result()->dtype();
  scalars_[op.result()] = cpu::from_memory(
      b_, b_.CreateLoad(cpu::memory_type(b_, dtype), address_of(locate(op, 1))), dtype);
}

void Emitter::emit_write(const ir::Op& op) {
  const DType dtype = op.operands[0]->dtype();
  as_leader([&] {
    llvm::Value* address = address_of(locate(op, 2));
    llvm::Value* value = get(op.operands[1]);
    if (op.code == ir::OpCode::acc_add && op.as<ir::AccAddAttributes>().atomic)
      return update_atomically(op, address, value);
    if (op.code == ir::OpCode::acc_add) {
      llvm::Value* old = b_.CreateLoad(cpu::memory_type(b_, dtype), address);
      value =
          cpu::emit_combine(b_, ir::Combine::sum, dtype, cpu::from_memory(b_, old, dtype), value);
    }
    b_.CreateStore(cpu::to_memory(b_, value, dtype), address);
  });
}

void Emitter::update_atomically(const ir::Op& op, llvm::Value* address, llvm::Value* term) {
  constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
  const DType dtype = op.operands[0]->dtype();
  if (byte_size(dtype) >= 4) {
    const bool is_max = op.as<ir::AccAddAttributes>().keeps_max;
    b_.CreateAtomicRMW(is_max ? llvm::AtomicRMWInst::Max : llvm::AtomicRMWInst::Add, address, term,
                       {}, relaxed);
    return;
  }
  // A compare-and-swap loop. It first guesses that the element is zero, and each failure gives the
  // current value.
  llvm::AllocaInst* seen = slot_with(llvm::Constant::getNullValue(cpu::memory_type(b_, dtype)));
  const auto fails_to_add = [&] {
    llvm::Value* sum = cpu::emit_combine(b_, ir::Combine::sum, dtype,
                                         cpu::from_memory(b_, read(seen), dtype), term);
    llvm::Value* outcome = b_.CreateAtomicCmpXchg(
        address, read(seen), cpu::to_memory(b_, sum, dtype), {}, relaxed, relaxed);
    b_.CreateStore(b_.CreateExtractValue(outcome, 0), seen);
    return b_.CreateNot(b_.CreateExtractValue(outcome, 1));
  };
  build_while(fails_to_add, [] {});
}

/// In whole words. Saturates, so that an absurd size cannot wrap to a small one.
llvm::Value* Emitter::bytes_of(const ir::Type& type) {
  constexpr std::int64_t limit = runtime::max_allocation_bytes;
  ir::Type fixed = type;
  std::erase_if(fixed.dims, [](ir::Dim dim) { return !dim.is_constant(); });
  llvm::Value* bytes = b_.getInt64(std::min(*fixed.constant_size(), limit) * byte_size(type.dtype));
  for (const ir::Dim dim : type.dims) {
    if (dim.is_constant()) continue;
    llvm::Value* size = b_.CreateBinaryIntrinsic(Intrinsic::smax, get(dim.value()), b_.getInt64(0));
    llvm::Value* product = b_.CreateBinaryIntrinsic(Intrinsic::umul_with_overflow, bytes, size);
    bytes =
        b_.CreateSelect(b_.CreateExtractValue(product, 1), b_.getInt64(limit),
                        b_.CreateBinaryIntrinsic(Intrinsic::umin, b_.CreateExtractValue(product, 0),
                                                 b_.getInt64(limit)));
  }
  return b_.CreateAnd(b_.CreateAdd(bytes, b_.getInt64(word_bytes - 1)), b_.getInt64(-word_bytes));
}

/// A thread that is alone in its kernel has no warp to interleave with.
Emitter::Heap& Emitter::heap() {
  return heaps_.at(is_in_team() || kernel_.block_size == 1 ? team_heap : thread_heap);
}

void Emitter::require_room(llvm::Value* bytes) {
  const Heap& own = heap();
  std::int64_t& least = kernel_.heap_bytes.at(own.number);
  llvm::Value* end = b_.CreateAdd(own.top, bytes);
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(end);
  least = std::max(least, known ? known->getSExtValue() : first_thread_tape_bytes);
  if (!kernel_.heaps_may_overflow) return;
  llvm::Value* needed = b_.CreateAdd(end, b_.CreateSub(own.capacity, read(own.ceiling)));
  fail_if(b_.CreateICmpSGT(needed, own.capacity), nullptr, {b_.getInt64(own.number), needed});
}

void Emitter::emit_alloc(const ir::Op& op) {
  const ir::Value* buffer = op.result();
  llvm::Value* bytes = bytes_of(buffer->type);
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(bytes);
  const std::int64_t size =
      known ? std::max(known->getSExtValue(), word_bytes) : most_shared_bytes + 1;
  const std::int64_t for_block = size * (kernel_.block_size / kernel_.team);
  const auto local = [&](std::int64_t count) {
    llvm::AllocaInst* slot =
        new_slot(llvm::ArrayType::get(cpu::memory_type(b_, buffer->dtype()), count));
    return Buffer{slot, b_.getInt64(0)};
  };
  if (const gpu::Dealing* dealing = in_registers(buffer)) {
    buffers_[buffer] = local(dealing->steps(kernel_.team) * dealing->width);
  } else if (is_in_team() && size <= most_shared_bytes &&
             shared_bytes_ + for_block <= most_shared_bytes) {
    shared_bytes_ += for_block;
    buffers_[buffer] = {.base = shared_memory(for_block),
                        .offset = b_.CreateMul(team_in_block_, b_.getInt64(size)),
                        .is_aligned = size % gpu::vector_bytes == 0};
  } else if (!is_in_team() && size <= most_local_buffer &&
             local_bytes_ + size <= most_local_bytes) {
    local_bytes_ += size;
    buffers_[buffer] = local(size / byte_size(buffer->dtype()));
  } else {
    require_room(bytes);
    Heap& own = heap();
    buffers_[buffer] = {own.base, own.top, own.number == thread_heap};
    own.top = b_.CreateAdd(own.top, bytes);
    on_heap_.insert(buffer);
  }
}

void Emitter::emit_release(const ir::Op& op) {
  const ir::Value* released = op.operands[0];
  Heap& own = heap();
  if (on_heap_.contains(released)) own.top = buffers_.at(released).offset;
  if (released->type.kind != ir::Kind::tape) return;
  own.tapes.pop_back();
  llvm::Value* lowest = own.capacity;
  for (const Tape& tape : own.tapes)
    lowest = b_.CreateBinaryIntrinsic(Intrinsic::smin, lowest, read(tape.offset));
  b_.CreateStore(lowest, own.ceiling);
}

void Emitter::emit_tape_reserve(const ir::Op& op) {
  const Heap& own = heap();
  const bool is_interleaved = own.number == thread_heap;
  const Tape tape = *std::ranges::find(own.tapes, op.operands[0], &Tape::value);
  llvm::Value* needed = bytes_of(op.result()->type);
  llvm::Value* capacity = read(tape.capacity);
  const Unsettled before = unsettled_;
  build_if(b_.CreateICmpSGT(needed, capacity), [&] {
    llvm::Value* doubled =
        b_.CreateAdd(b_.CreateShl(capacity, 1), b_.getInt64(first_thread_tape_bytes));
    llvm::Value* wanted = b_.CreateBinaryIntrinsic(Intrinsic::smax, needed, doubled);
    require_room(wanted);
    llvm::Value* to = b_.CreateSub(read(own.ceiling), wanted);
    const auto copy_word = [&](llvm::Value* at) {
      const auto word_of = [&](llvm::Value* start) {
        return address_of({own.base, b_.CreateAdd(start, at), is_interleaved});
      };
      b_.CreateStore(b_.CreateLoad(b_.getInt64Ty(), word_of(read(tape.offset))), word_of(to));
    };
    if (is_in_team()) {
      barrier();
      build_range(b_.CreateMul(rank_, b_.getInt64(word_bytes)), capacity,
                  b_.getInt64(word_bytes * kernel_.team), copy_word);
      barrier();
    } else {
      build_range(b_.getInt64(0), capacity, b_.getInt64(word_bytes), copy_word);
    }
    b_.CreateStore(to, tape.offset);
    b_.CreateStore(to, own.ceiling);
    b_.CreateStore(wanted, tape.capacity);
  });
  unsettled_ = before;
  buffers_[op.result()] = {own.base, read(tape.offset), is_interleaved};
}

}  // namespace adjoin::cuda
