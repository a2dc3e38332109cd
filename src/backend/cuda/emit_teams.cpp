// What the threads of a team do together. All of them run the ops outside shared loops, where only
// the first one stores. A barrier comes between any two steps of which one writes.
#include <llvm/IR/IntrinsicsNVPTX.h>

#include <bit>
#include "backend/cpu/emit/elementwise.h"
#include "backend/cuda/emitter.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/gpu/mapping.h"

namespace adjoin::cuda {
namespace {

using gpu::warp_size;
namespace Intrinsic = llvm::Intrinsic;

constexpr std::uint32_t all_lanes = 0xffffffff;
constexpr unsigned shared_address_space = 3;

/// A longer loop takes several steps in each iteration, so that their loads are under way together.
constexpr std::int64_t steps_at_once = 4;
constexpr std::size_t most_ops_of_steps_at_once = 400;
constexpr std::size_t most_terms_in_an_exchange = 8;
/// Each thread adds up the totals of so many warps faster than their lanes could together.
constexpr std::int64_t most_warps_read_by_each = 4;

void forbid_unrolling(llvm::BranchInst& again) {
  llvm::LLVMContext& context = again.getContext();
  llvm::MDNode* rule =
      llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, rule});
  loop->replaceOperandWith(0, loop);
  again.setMetadata(llvm::LLVMContext::MD_loop, loop);
}

}  // namespace

bool Emitter::needs_barriers(const ir::Value* buffer) const {
  return is_changed(buffer) && !owned_.contains(loops::root_of(buffer));
}

bool Emitter::writes_for_team(const ir::Block& block) const {
  bool writes = false;
  ir::walk(block, [&](const ir::Op& op) {
    writes |= op.code == ir::OpCode::tape_reserve ||
              (gpu::is_store(op) && !owned_.contains(loops::root_of(op.operands[0])));
  });
  return writes;
}

void Emitter::find_place_in_grid() {
  const auto special = [&](Intrinsic::ID id) {
    return b_.CreateZExt(b_.CreateIntrinsic(id, {}), b_.getInt64Ty());
  };
  llvm::Value* thread = special(Intrinsic::nvvm_read_ptx_sreg_tid_x);
  llvm::Value* block_size = special(Intrinsic::nvvm_read_ptx_sreg_ntid_x);
  llvm::Value* block = special(Intrinsic::nvvm_read_ptx_sreg_ctaid_x);
  llvm::Value* team = b_.getInt64(kernel_.team);
  const bool is_whole_block = kernel_.team == kernel_.block_size;
  llvm::Value* teams_in_block = is_whole_block ? b_.getInt64(1) : b_.CreateUDiv(block_size, team);
  rank_ = is_whole_block ? thread : b_.CreateURem(thread, team);
  next_half_ = slot_with(b_.getInt32(0));
  team_in_block_ = is_whole_block ? b_.getInt64(0) : b_.CreateUDiv(thread, team);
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
    writes |= writes_for_team(*region);
    ir::walk(*region, [&](const ir::Op& inner) {
      reads |= gpu::is_load(inner) && needs_barriers(inner.operands[0]);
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

/// In each step, the team's threads run neighbouring iterations.
void Emitter::emit_steps(const ir::Loop& loop, const std::function<void(llvm::Value*)>& iterate) {
  const std::int64_t team = kernel_.team;
  llvm::Value* count = get(loop.count());
  const auto step = [&](llvm::Value* first, bool is_full) {
    llvm::Value* i = b_.CreateNSWAdd(first, rank_);
    if (is_full) return iterate(i);
    build_if(b_.CreateICmpSLT(i, count), [&] { iterate(i); });
  };
  const std::optional<std::int64_t> known = loop.constant_count();
  if (!known) {
    build_range(b_.getInt64(0), count, b_.getInt64(team),
                [&](llvm::Value* first) { step(first, false); });
    return;
  }
  std::size_t ops = 0;
  bool keeps_rows = false;
  ir::walk(*loop.body(), [&](const ir::Op& op) {
    ops += gpu::is_vector_loop(op) ? (ir::lanes_of(op) - 1) * ir::count_ops(*op.regions[0]) : 1;
    if (gpu::is_load(op) || gpu::is_store(op))
      keeps_rows |= owned_.contains(loops::root_of(op.operands[0]));
  });
  const std::int64_t steps = (*known + team - 1) / team;
  const std::int64_t at_once = ops * steps_at_once <= most_ops_of_steps_at_once ? steps_at_once : 1;
  std::int64_t done = 0;
  if (steps > (keeps_rows ? gpu::most_unrolled_steps : at_once)) {
    // A lone step tests its index, which saves a second copy of a long body.
    done = at_once == 1 ? steps : *known / team / at_once * at_once;
    llvm::BranchInst* again =
        build_range(b_.getInt64(0), b_.getInt64(done * team), b_.getInt64(at_once * team),
                    [&](llvm::Value* first) {
                      for (std::int64_t k = 0; k < at_once; ++k)
                        step(b_.CreateNSWAdd(first, b_.getInt64(k * team)), done * team <= *known);
                    });
    forbid_unrolling(*again);
  }
  for (step_ = done; step_ < steps; ++step_)
    step(b_.getInt64(step_ * team), (step_ + 1) * team <= *known);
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
    emit_steps(loop, iterate);
    shared_loop_end_ = nullptr;
  });
  const bool may_fail = end->hasNPredecessorsOrMore(1);
  b_.CreateBr(end);
  b_.SetInsertPoint(end);
  unsettled_.team_has_written |= writes_for_team(*loop.body());
  if (may_fail) {
    llvm::Value* any =
        combine_in_team({{ir::Combine::max, DType::u32, read(has_failed_)}})[0].value;
    llvm::BasicBlock* stop = new_block("stop");
    llvm::BasicBlock* next = new_block("checked");
    b_.CreateCondBr(b_.CreateIsNotNull(any), stop, next, cpu::rarely_true(b_));
    cpu::IRBuilder(stop).CreateRetVoid();
    b_.SetInsertPoint(next);
  }
  std::vector<Term> terms;
  for (std::size_t k = 0; k < totals.size(); ++k)
    terms.push_back({loop.combine(k), loop.output(k)->dtype(), read(totals[k])});
  terms = combine_in_team(std::move(terms));
  for (std::size_t k = 0; k < terms.size(); ++k) scalars_[loop.combined(k)] = terms[k].value;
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

/// Each group of so many lanes must hold the same terms, or be the whole warp.
llvm::Value* Emitter::combine_in_warp(const Term& term, int lanes) {
  llvm::Value* total = term.value;
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    total = cpu::emit_combine(b_, term.how, term.dtype, total,
                              shuffle(Intrinsic::nvvm_shfl_sync_bfly_i32, total, distance));
  }
  // The lanes might differ in the sign of a zero, or in a NaN, and so go different ways. A sum in
  // f32 gives only one NaN.
  const bool is_alike =
      !is_float(term.dtype) || (term.how == ir::Combine::sum && term.dtype == DType::f32);
  return is_alike ? total : shuffle(Intrinsic::nvvm_shfl_sync_idx_i32, total, 0);
}

void Emitter::combine_across_warps(std::span<Term> terms) {
  const std::int64_t warps = kernel_.team / warp_size;
  const auto half_bytes = static_cast<std::int32_t>(8 * warps * most_terms_in_an_exchange);
  if (!warp_totals_) warp_totals_ = shared_memory(std::int64_t{2} * half_bytes);
  llvm::Value* half = b_.CreatePtrAdd(warp_totals_, read(next_half_));
  b_.CreateStore(b_.CreateSub(b_.getInt32(half_bytes), read(next_half_)), next_half_);
  const auto place = [&](std::int64_t k, llvm::Value* warp) {
    return b_.CreatePtrAdd(half, b_.CreateShl(b_.CreateAdd(warp, b_.getInt64(k * warps)), 3));
  };
  llvm::Value* lane = b_.CreateAnd(rank_, warp_size - 1);
  build_if(b_.CreateIsNull(lane), [&] {
    for (std::int64_t k = 0; k < std::ssize(terms); ++k) {
      b_.CreateStore(cpu::to_memory(b_, terms[k].value, terms[k].dtype),
                     place(k, b_.CreateUDiv(rank_, b_.getInt64(warp_size))));
    }
  });
  barrier();
  for (std::int64_t k = 0; k < std::ssize(terms); ++k) {
    auto& [how, dtype, total] = terms[k];
    const auto of_warp = [&](llvm::Value* warp) {
      return cpu::from_memory(b_, b_.CreateLoad(cpu::memory_type(b_, dtype), place(k, warp)),
                              dtype);
    };
    if (warps <= most_warps_read_by_each) {
      total = of_warp(b_.getInt64(0));
      for (std::int64_t warp = 1; warp < warps; ++warp)
        total = cpu::emit_combine(b_, how, dtype, total, of_warp(b_.getInt64(warp)));
      continue;
    }
    const auto lanes = static_cast<int>(std::bit_ceil<std::uint64_t>(warps));
    llvm::Value* warp = b_.CreateAnd(lane, lanes - 1);
    llvm::Value* exists = b_.CreateICmpULT(warp, b_.getInt64(warps));
    total = b_.CreateSelect(exists, of_warp(b_.CreateSelect(exists, warp, b_.getInt64(0))),
                            cpu::constant(b_, ir::identity(how, dtype)));
    total = combine_in_warp(terms[k], lanes);
  }
}

std::vector<Emitter::Term> Emitter::combine_in_team(std::vector<Term> terms) {
  for (Term& term : terms) term.value = combine_in_warp(term, warp_size);
  for (std::size_t first = 0; kernel_.team > warp_size && first < terms.size();
       first += most_terms_in_an_exchange)
    combine_across_warps(
        std::span(terms).subspan(first, std::min(most_terms_in_an_exchange, terms.size() - first)));
  return terms;
}

llvm::Value* Emitter::shared_memory(std::int64_t bytes) {
  auto* type = llvm::ArrayType::get(b_.getInt8Ty(), bytes);
  auto* variable = new llvm::GlobalVariable(
      module_, type, false, llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(type),
      fmt::format("{}_shared_{}", kernel_.name, module_.global_size()), nullptr,
      llvm::GlobalValue::NotThreadLocal, shared_address_space);
  variable->setAlignment(llvm::Align(gpu::vector_bytes));
  return llvm::ConstantExpr::getAddrSpaceCast(variable, b_.getPtrTy());
}

}  // namespace adjoin::cuda
