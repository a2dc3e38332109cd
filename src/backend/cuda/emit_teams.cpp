// What the threads of a team do together. All of them run the ops outside shared loops, where only
// the first one stores. A barrier comes between any two steps of which one writes.
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "backend/cpu/emit/elementwise.h"
#include "backend/cuda/emitter.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "loops/gpu/mapping.h"

namespace adjoin::cuda {
namespace {

using gpu::warp_size;
namespace Intrinsic = llvm::Intrinsic;

constexpr std::uint32_t all_lanes = 0xffffffff;
constexpr unsigned shared_address_space = 3;

bool may_write(const ir::Block& block) {
  bool writes = false;
  ir::walk(block, [&](const ir::Op& op) {
    writes |= gpu::is_store(op) || op.code == ir::OpCode::tape_reserve;
  });
  return writes;
}

}  // namespace

void Emitter::find_place_in_grid() {
  const auto special = [&](Intrinsic::ID id) {
    return b_.CreateZExt(b_.CreateIntrinsic(id, {}), b_.getInt64Ty());
  };
  llvm::Value* thread = special(Intrinsic::nvvm_read_ptx_sreg_tid_x);
  llvm::Value* block_size = special(Intrinsic::nvvm_read_ptx_sreg_ntid_x);
  llvm::Value* block = special(Intrinsic::nvvm_read_ptx_sreg_ctaid_x);
  llvm::Value* team = b_.getInt64(kernel_.team);
  llvm::Value* teams_in_block = b_.CreateUDiv(block_size, team);
  rank_ = b_.CreateURem(thread, team);
  team_in_block_ =
      kernel_.team == kernel_.block_size ? b_.getInt64(0) : b_.CreateUDiv(thread, team);
  team_in_grid_ = b_.CreateAdd(b_.CreateMul(block, teams_in_block), team_in_block_);
  teams_in_grid_ = b_.CreateMul(special(Intrinsic::nvvm_read_ptx_sreg_nctaid_x), teams_in_block);

  llvm::Value* in_grid = b_.CreateAdd(b_.CreateMul(block, block_size), thread);
  llvm::Value* lane = b_.CreateAnd(in_grid, warp_size - 1);
  for (const HeapNumber number : {thread_heap, team_heap}) {
    llvm::Value* bytes = preamble(offsetof(Preamble, heap_bytes) + (8 * number));
    llvm::Value* start =
        number == team_heap
            ? b_.CreateMul(team_in_grid_, bytes)
            : b_.CreateAdd(b_.CreateMul(b_.CreateSub(in_grid, lane), bytes), b_.CreateShl(lane, 3));
    heaps_.at(number) = {
        .number = number,
        .base = b_.CreatePtrAdd(preamble(offsetof(Preamble, heaps) + (8 * number)), start),
        .capacity = bytes,
        .top = b_.getInt64(0),
        .ceiling = slot_with(bytes)};
  }
}

void Emitter::barrier() {
  if (kernel_.team == warp_size) {
    b_.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {b_.getInt32(all_lanes)});
  } else {
    b_.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_all, {b_.getInt32(0)});
  }
  unsettled_ = {};
}

void Emitter::settle() {
  const auto [has_read, leader_has_written, team_has_written] = unsettled_;
  if (is_in_team() && (has_read || leader_has_written || team_has_written)) barrier();
}

void Emitter::before_read() {
  if (!is_in_team()) return;
  if (unsettled_.leader_has_written || unsettled_.team_has_written) barrier();
  unsettled_.has_read = true;
}

void Emitter::as_leader(const Action& write) {
  if (!is_in_team()) return write();
  if (unsettled_.has_read || unsettled_.team_has_written) barrier();
  build_if(b_.CreateIsNull(rank_), write);
  unsettled_.leader_has_written = true;
}

/// Emits a loop or a branch with the barriers that it needs. One that only reads counts as a single
/// read. In any other, no access is left without its barrier at the start or the end of a region.
void Emitter::emit_in_order(const ir::Op& op, const std::function<void(const Action&)>& emit) {
  if (!is_in_team()) return emit([] {});
  bool reads = false;
  bool writes = false;
  for (const ir::Block* region : op.regions) {
    writes |= may_write(*region);
    ir::walk(*region, [&](const ir::Op& inner) {
      reads |= gpu::is_load(inner) && is_changed(inner.operands[0]);
    });
  }
  if (writes) {
    settle();
    return emit([&] { settle(); });
  }
  if (reads) before_read();
  // A barrier within it may not be reached.
  const Unsettled before = unsettled_;
  emit([] {});
  unsettled_ = before;
}

void Emitter::emit_shared_loop(const ir::Op& op) {
  const ir::Loop loop(op);
  invariant(is_in_team() && ir::lanes_of(op) == kernel_.team, "this loop cannot be shared");
  std::vector<llvm::AllocaInst*> totals;
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    totals.push_back(
        slot_with(cpu::constant(b_, ir::identity(loop.combine(k), loop.output(k)->dtype()))));
  }
  const auto iterate = [&](llvm::Value* i) {
    scalars_[loop.index()] = i;
    emit_block(*loop.body());
    for (std::size_t k = 0; k < totals.size(); ++k) {
      b_.CreateStore(cpu::emit_combine(b_, loop.combine(k), loop.output(k)->dtype(),
                                       read(totals[k]), get(loop.output(k))),
                     totals[k]);
    }
  };
  llvm::BasicBlock* end = new_block("shared");
  has_failed_ = slot_with(b_.getInt32(0));
  emit_in_order(op, [&](const Action&) {
    shared_loop_end_ = end;
    // Every thread takes the same number of steps, so that LLVM can unroll them.
    llvm::Value* count = get(loop.count());
    build_range(b_.getInt64(0), count, b_.getInt64(kernel_.team), [&](llvm::Value* first) {
      llvm::Value* i = b_.CreateNSWAdd(first, rank_);
      if (loop.constant_count().value_or(1) % kernel_.team == 0) return iterate(i);
      build_if(b_.CreateICmpSLT(i, count), [&] { iterate(i); });
    });
    shared_loop_end_ = nullptr;
  });
  const bool may_fail = end->hasNPredecessorsOrMore(1);
  b_.CreateBr(end);
  b_.SetInsertPoint(end);
  unsettled_.team_has_written |= may_write(*loop.body());
  if (may_fail) {
    llvm::Value* any = combine_in_team(ir::Combine::max, DType::u32, read(has_failed_));
    llvm::BasicBlock* stop = new_block("stop");
    llvm::BasicBlock* next = new_block("checked");
    b_.CreateCondBr(b_.CreateIsNotNull(any), stop, next, cpu::rarely_true(b_));
    cpu::IRBuilder(stop).CreateRetVoid();
    b_.SetInsertPoint(next);
  }
  for (std::size_t k = 0; k < totals.size(); ++k) {
    scalars_[loop.combined(k)] =
        combine_in_team(loop.combine(k), loop.output(k)->dtype(), read(totals[k]));
  }
}

/// In words of 32 bits.
llvm::Value* Emitter::shuffle(Intrinsic::ID kind, llvm::Value* value, int lane) {
  const unsigned width = value->getType()->getPrimitiveSizeInBits();
  llvm::Value* bits = b_.CreateZExt(b_.CreateBitCast(value, b_.getIntNTy(width)), b_.getInt64Ty());
  llvm::Value* result = b_.getInt64(0);
  for (unsigned shift = 0; shift < width; shift += 32) {
    llvm::Value* word = b_.CreateTrunc(b_.CreateLShr(bits, shift), b_.getInt32Ty());
    word = b_.CreateIntrinsic(
        kind, {b_.getInt32(all_lanes), word, b_.getInt32(lane), b_.getInt32(warp_size - 1)});
    result = b_.CreateOr(b_.CreateShl(b_.CreateZExt(word, b_.getInt64Ty()), shift), result);
  }
  return b_.CreateBitCast(b_.CreateTrunc(result, b_.getIntNTy(width)), value->getType());
}

llvm::Value* Emitter::combine_in_warp(ir::Combine how, DType dtype, llvm::Value* own) {
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    own = cpu::emit_combine(b_, how, dtype, own,
                            shuffle(Intrinsic::nvvm_shfl_sync_bfly_i32, own, distance));
  }
  // The lanes might differ in the sign of a zero, or in a NaN, and so go different ways.
  return shuffle(Intrinsic::nvvm_shfl_sync_idx_i32, own, 0);
}

llvm::Value* Emitter::combine_in_team(ir::Combine how, DType dtype, llvm::Value* own) {
  llvm::Value* of_warp = combine_in_warp(how, dtype, own);
  const std::int64_t warps = kernel_.team / warp_size;
  if (warps == 1) return of_warp;
  if (!warp_totals_) warp_totals_ = shared_memory(8 * warps);
  const auto place = [&](llvm::Value* warp) {
    return b_.CreatePtrAdd(warp_totals_, b_.CreateShl(warp, 3));
  };
  llvm::Value* lane = b_.CreateAnd(rank_, warp_size - 1);
  build_if(b_.CreateIsNull(lane), [&] {
    b_.CreateStore(cpu::to_memory(b_, of_warp, dtype),
                   place(b_.CreateUDiv(rank_, b_.getInt64(warp_size))));
  });
  barrier();
  llvm::Value* term = cpu::from_memory(
      b_, b_.CreateLoad(cpu::memory_type(b_, dtype), place(b_.CreateAnd(lane, warps - 1))), dtype);
  barrier();
  return combine_in_warp(how, dtype,
                         b_.CreateSelect(b_.CreateICmpULT(lane, b_.getInt64(warps)), term,
                                         cpu::constant(b_, ir::identity(how, dtype))));
}

llvm::Value* Emitter::shared_memory(std::int64_t bytes) {
  auto* type = llvm::ArrayType::get(b_.getInt8Ty(), bytes);
  auto* variable = new llvm::GlobalVariable(
      module_, type, false, llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(type),
      fmt::format("{}_shared_{}", kernel_.name, module_.global_size()), nullptr,
      llvm::GlobalValue::NotThreadLocal, shared_address_space);
  variable->setAlignment(llvm::Align(8));
  return llvm::ConstantExpr::getAddrSpaceCast(variable, b_.getPtrTy());
}

}  // namespace adjoin::cuda
