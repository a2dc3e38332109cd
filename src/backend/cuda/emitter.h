// Turns one kernel into LLVM IR. Its parts are defined in emit_*.cpp. Scalars are emitted as they
// are for the CPU. Whatever a loop changes is kept in a slot, which LLVM turns into a register.
#pragma once

#include <llvm/IR/Module.h>

#include "backend/cpu/emit/vectors.h"
#include "backend/cuda/program.h"
#include "ir/analysis/flow.h"
#include "ir/loop.h"
#include "loops/gpu/rows.h"

namespace adjoin::cuda {

class Emitter {
 public:
  Emitter(llvm::Module& module, Program& program)
      : module_(module), program_(program), b_(module.getContext()) {}

  struct Options {
    bool is_in_entry;
    bool spills_to_shared;
  };

  Kernel emit_kernel(const ir::Op& op, const std::string& name, Options options);
  /// Gives a declaration a body that works on scalars alone, and cannot fail.
  void emit_function(llvm::Function* declared, const ir::Function& definition);

 private:
  using Action = std::function<void()>;

  /// The heaps of a warp's threads are interleaved in words of eight bytes, so that the same
  /// element of each one's buffer lies side by side.
  struct Buffer {
    llvm::Value* base = nullptr;
    /// In bytes.
    llvm::Value* offset = nullptr;
    bool is_interleaved = false;
    /// Whether its memory starts at a multiple of `vector_bytes`, as a heap's does not.
    bool is_aligned = false;
  };

  /// Slots that hold a tape's offset in its heap, and its capacity in bytes.
  struct Tape {
    const ir::Value* value;
    llvm::AllocaInst* offset;
    llvm::AllocaInst* capacity;
  };

  /// Buffers are stacked from its start up to `top`, and tapes from its end down to `ceiling`.
  struct Heap {
    HeapNumber number{};
    llvm::Value* base = nullptr;
    llvm::Value* capacity = nullptr;
    llvm::Value* top = nullptr;
    llvm::AllocaInst* ceiling = nullptr;
    std::vector<Tape> tapes;
  };

  /// What the team has done since its last barrier, to memory that the kernel changes.
  struct Unsettled {
    bool has_read = false;
    bool leader_has_written = false;
    bool team_has_written = false;
  };

  /// A thread's part of a total.
  struct Term {
    ir::Combine how;
    DType dtype;
    llvm::Value* value;
  };

  // emit_kernel.cpp
  void survey(const ir::Op& op);
  void declare();
  void bind_inputs();
  void begin_body();
  void emit_block(const ir::Block& block);
  void emit_op(const ir::Op& op);
  void emit_scalar(const ir::Op& op);
  void emit_check(const ir::Op& op);
  void emit_loop(const ir::Op& op);
  void emit_branch(const ir::Op& op);
  void fail_if(llvm::Value* failed, const ir::Op* site, const std::vector<llvm::Value*>& details);
  void build_if(llvm::Value* condition, const Action& if_true, const Action& if_false = [] {});
  /// These two give the branch back to the loop's start.
  llvm::BranchInst* build_while(const std::function<llvm::Value*()>& condition, const Action& body);
  llvm::BranchInst* build_range(llvm::Value* first, llvm::Value* end, llvm::Value* step,
                                const std::function<void(llvm::Value*)>& body);
  llvm::BasicBlock* new_block(const char* name);
  llvm::AllocaInst* new_slot(llvm::Type* type);
  llvm::AllocaInst* slot_with(llvm::Value* initial);
  llvm::Value* read(llvm::AllocaInst* slot) {
    return b_.CreateLoad(slot->getAllocatedType(), slot);
  }
  llvm::Value* get(const ir::Value* value);
  llvm::Value* preamble(std::size_t offset) { return function_->getArg(offset / 8); }

  // emit_teams.cpp
  void find_place_in_grid();
  void emit_shared_loop(const ir::Op& op);
  void emit_steps(const ir::Loop& loop, const std::function<void(llvm::Value*)>& iterate);
  std::vector<Term> combine_in_team(std::vector<Term> terms);
  void combine_across_warps(std::span<Term> terms);
  llvm::Value* combine_in_warp(const Term& term, int lanes);
  llvm::Value* shuffle(llvm::Intrinsic::ID kind, llvm::Value* value, int lane);
  llvm::Value* shared_memory(std::int64_t bytes);
  /// Whether several threads run the current op together.
  bool is_in_team() const { return kernel_.team > 1 && !shared_loop_end_; }
  void barrier();
  void settle();
  void before_read();
  void emit_in_order(const ir::Op& op, const std::function<void(const Action& settle)>& emit);
  void as_leader(const Action& write);
  bool needs_barriers(const ir::Value* buffer) const;
  bool writes_for_team(const ir::Block& block) const;

  // emit_vectors.cpp
  bool is_aligned(const ir::Value* array) const;
  void emit_vector_loop(const ir::Op& op);
  std::vector<llvm::Value*> emit_wide_access(const ir::Op& op,
                                             const std::vector<llvm::Value*>& parts);

  // emit_memory.cpp
  Buffer locate(const ir::Op& op, std::size_t first_index);
  llvm::Value* address_of(const Buffer& buffer);
  /// Null unless the buffer is scratch whose elements are in their threads' registers.
  const gpu::Dealing* in_registers(const ir::Value* buffer) const;
  bool is_changed(const ir::Value* buffer) const;
  void emit_index(const ir::Op& op);
  void emit_write(const ir::Op& op);
  void update_atomically(const ir::Op& op, llvm::Value* address, llvm::Value* term);
  llvm::Value* bytes_of(const ir::Type& type);
  Heap& heap();
  void require_room(llvm::Value* bytes);
  void emit_alloc(const ir::Op& op);
  void emit_release(const ir::Op& op);
  void emit_tape_reserve(const ir::Op& op);

  llvm::Module& module_;
  Program& program_;
  cpu::IRBuilder b_;
  llvm::Function* function_ = nullptr;
  Kernel kernel_;
  Options options_{};
  /// What the kernel writes to; null stands for all the parameters of its function.
  ir::ValueSet changed_;
  bool has_atomics_ = false;
  const ir::Block* body_ = nullptr;
  std::map<const ir::Value*, gpu::Dealing> owned_;

  std::unordered_map<const ir::Value*, llvm::Value*> scalars_;
  std::unordered_map<const ir::Value*, Buffer> buffers_;
  std::array<Heap, 2> heaps_;
  ir::ValueSet on_heap_;
  std::int64_t local_bytes_ = 0;
  std::int64_t shared_bytes_ = 0;

  // This thread's number in its team, and its team's in the block and in the grid.
  llvm::Value* rank_ = nullptr;
  llvm::Value* team_in_block_ = nullptr;
  llvm::Value* team_in_grid_ = nullptr;
  llvm::Value* teams_in_grid_ = nullptr;
  /// Warps exchange their totals through two halves of this in turn, with one barrier each time.
  llvm::Value* warp_totals_ = nullptr;
  llvm::AllocaInst* next_half_ = nullptr;
  Unsettled unsettled_;

  // Within a shared loop. A thread that fails there goes to its end, where the team stops as one.
  llvm::BasicBlock* shared_loop_end_ = nullptr;
  llvm::AllocaInst* has_failed_ = nullptr;
  // The step of an unrolled shared loop, and the lane of a vector loop.
  std::int64_t step_ = 0;
  int lane_ = 0;
};

}  // namespace adjoin::cuda
