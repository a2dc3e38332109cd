// A kernel's parameters, its scalars and its control flow.
#include <llvm/IR/InlineAsm.h>

#include <algorithm>

#include "backend/cpu/emit/elementwise.h"
#include "backend/cuda/emitter.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/gpu/offload.h"

namespace adjoin::cuda {
namespace {

using ir::OpCode;

/// Teams of up to a warp share a block, since a multiprocessor holds only so many blocks.
constexpr int small_teams_block_size = 128;
/// Each thread can then have 768 bytes of shared memory.
constexpr int spilling_block_size = 64;
/// 4 KiB, which every GPU allows.
constexpr std::size_t most_parameters = 512;

}  // namespace

void Emitter::survey(const ir::Op& op) {
  const ir::Block& body = *op.regions[0];
  kernel_.team = std::max(1, ir::lanes_of(op));
  const bool is_single = ir::Loop(op).constant_count() == 1;
  const int shared_block = options_.spills_to_shared ? spilling_block_size : small_teams_block_size;
  kernel_.block_size = is_single || kernel_.team > gpu::warp_size ? kernel_.team : shared_block;
  body_ = &body;
  if (kernel_.team > 1) owned_ = gpu::owned_buffers(op);
  kernel_.inputs = ir::free_values(body);
  ir::walk(body, [&](const ir::Op& inner) {
    for (ir::Value* x : inner.operands) {
      if (x->tensor && std::ranges::count(kernel_.inputs, x) == 0) kernel_.inputs.push_back(x);
    }
    kernel_.heaps_may_overflow |=
        inner.code == OpCode::tape_open ||
        (inner.code == OpCode::alloc && !inner.result()->type.constant_size());
    if (!gpu::is_store(inner)) return;
    const ir::Value* root = loops::root_of(inner.operands[0]);
    changed_.insert(root->op ? root : nullptr);
    has_atomics_ |= inner.code == OpCode::acc_add && inner.as<ir::AccAddAttributes>().atomic;
    ir::Value* outside = loops::Access::of(inner, body).array;
    if (outside && std::ranges::count(kernel_.written, outside) == 0)
      kernel_.written.push_back(outside);
  });
  if (preamble_words + kernel_.inputs.size() > most_parameters) {
    fail(ErrorKind::value, op.where,
         "this loop uses {} arrays and scalars from outside it, and a GPU's kernel can take {}; "
         "stack some of them into one array",
         kernel_.inputs.size(), most_parameters - preamble_words);
  }
}

void Emitter::declare() {
  std::vector<llvm::Type*> types(preamble_words, b_.getInt64Ty());
  for (const std::size_t offset :
       {offsetof(Preamble, failure), offsetof(Preamble, heaps), offsetof(Preamble, heaps) + 8})
    types[offset / 8] = b_.getPtrTy();
  for (const ir::Value* input : kernel_.inputs)
    types.push_back(input->type.is_scalar() ? types[offsetof(Preamble, launch) / 8]
                                            : b_.getPtrTy());
  function_ = llvm::Function::Create(llvm::FunctionType::get(b_.getVoidTy(), types, false),
                                     llvm::Function::ExternalLinkage, kernel_.name, module_);
  function_->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function_->setConvergent();
  // So that the assembler leaves enough registers for a whole block.
  function_->addFnAttr("nvvm.maxntid", std::to_string(kernel_.block_size));
}

void Emitter::bind_inputs() {
  const auto shares_memory = [&](const ir::Value* input) {
    const auto has_same_root = [&](const ir::Value* other) {
      return loops::root_of(other) == loops::root_of(input);
    };
    return !loops::root_of(input)->op || std::ranges::count_if(kernel_.inputs, has_same_root) > 1;
  };
  for (std::size_t k = 0; k < kernel_.inputs.size(); ++k) {
    const ir::Value* input = kernel_.inputs[k];
    llvm::Argument* argument = function_->getArg(preamble_words + k);
    if (input->type.is_scalar()) {
      llvm::Type* type = cpu::register_type(b_, input->dtype());
      scalars_[input] = is_float(input->dtype())
                            ? b_.CreateFPCast(b_.CreateBitCast(argument, b_.getDoubleTy()), type)
                            : b_.CreateTrunc(argument, type);
      continue;
    }
    buffers_[input] = {.base = argument, .offset = b_.getInt64(0), .is_aligned = true};
    // This lets LLVM join the accesses of an unrolled loop.
    if (options_.is_in_entry && input->type.rank() > 0 && gpu::is_whole_allocation(input))
      argument->addAttr(
          llvm::Attribute::getWithAlignment(b_.getContext(), llvm::Align(gpu::vector_bytes)));
    if (!is_changed(input)) argument->addAttr(llvm::Attribute::ReadOnly);
    // LLVM assumes that a barrier does not touch `noalias` memory, so what threads share cannot be
    // marked.
    if (!is_changed(input) ||
        ((kernel_.team == 1 || !needs_barriers(input)) && !has_atomics_ && !shares_memory(input)))
      argument->addAttr(llvm::Attribute::NoAlias);
  }
}

void Emitter::begin_body() {
  function_->setDoesNotThrow();
  // A few tests of a predicate are cheaper than a load and an indirect jump.
  function_->addFnAttr("no-jump-tables", "true");
  b_.SetInsertPoint(new_block("start"));
}

Kernel Emitter::emit_kernel(const ir::Op& op, const std::string& name, Options options) {
  kernel_.name = name;
  options_ = options;
  survey(op);
  declare();
  begin_body();
  if (options.spills_to_shared) {
    b_.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(b_.getVoidTy(), false),
                                       ".pragma \"enable_smem_spilling\";", "", true));
  }
  bind_inputs();
  find_place_in_grid();
  // This launch's own failure does not count, since a team's threads might not all see it.
  llvm::Value* failure = preamble(offsetof(Preamble, failure));
  llvm::AllocaInst* iterations = slot_with(preamble(offsetof(Preamble, iterations)));
  build_if(b_.CreateIsNotNull(failure), [&] {
    llvm::Value* launch = b_.CreateLoad(b_.getInt64Ty(), failure, true);
    llvm::Value* is_earlier = b_.CreateAnd(
        b_.CreateIsNotNull(launch), b_.CreateICmpNE(launch, preamble(offsetof(Preamble, launch))));
    b_.CreateStore(b_.CreateSelect(is_earlier, b_.getInt64(0), read(iterations)), iterations);
  });
  llvm::BranchInst* again =
      build_range(team_in_grid_, read(iterations), teams_in_grid_, [&](llvm::Value* i) {
        scalars_[ir::Loop(op).index()] = i;
        emit_block(*op.regions[0]);
        // The next iteration uses the same scratch.
        if (shared_bytes_ > 0 || kernel_.heap_bytes[team_heap] > 0 || kernel_.heaps_may_overflow)
          settle();
      });
  b_.CreateRetVoid();
  // With a team for each iteration there is no loop, out of which LLVM would hoist whole rows.
  if (ir::Loop(op).constant_count().value_or(most_blocks + 1) <= most_blocks &&
      kernel_.heap_bytes == HeapBytes{} && !kernel_.heaps_may_overflow)
    again->setSuccessor(0, b_.GetInsertBlock());
  return kernel_;
}

void Emitter::emit_function(llvm::Function* declared, const ir::Function& definition) {
  function_ = declared;
  function_->setLinkage(llvm::Function::InternalLinkage);
  begin_body();
  for (llvm::Argument& argument : function_->args())
    scalars_[definition.parameters()[argument.getArgNo()]] = &argument;
  emit_block(*definition.body());
  b_.CreateRet(get(definition.results()[0]));
}

void Emitter::emit_block(const ir::Block& block) {
  for (const ir::Op* op : block.ops) emit_op(*op);
}

void Emitter::emit_op(const ir::Op& op) {
  switch (op.code) {
    case OpCode::for_loop:
    case OpCode::while_loop:
      if (gpu::is_vector_loop(op)) return emit_vector_loop(op);
      return ir::lanes_of(op) > 0 ? emit_shared_loop(op) : emit_loop(op);
    case OpCode::branch: return emit_branch(op);
    case OpCode::check_index:
    case OpCode::require: return emit_check(op);
    case OpCode::view:
    case OpCode::index: return emit_index(op);
    case OpCode::reshape: buffers_[op.result()] = buffers_.at(op.operands[0]); return;
    case OpCode::store:
    case OpCode::acc_add: return emit_write(op);
    case OpCode::alloc: return emit_alloc(op);
    case OpCode::release: return emit_release(op);
    case OpCode::tape_open:
      heap().tapes.push_back({op.result(), slot_with(heap().capacity), slot_with(b_.getInt64(0))});
      return;
    case OpCode::tape_reserve: return emit_tape_reserve(op);
    default: return emit_scalar(op);
  }
}

llvm::Value* Emitter::get(const ir::Value* value) {
  return value->is_constant() ? cpu::constant(b_, value->scalar) : scalars_.at(value);
}

void Emitter::emit_scalar(const ir::Op& op) {
  invariant(info(op).has(ir::elementwise) && op.result()->type.is_scalar(),
            "an op that a kernel cannot run was put in one");
  std::vector<llvm::Value*> operands;
  for (const ir::Value* operand : op.operands) operands.push_back(get(operand));
  if ((op.code == OpCode::rem ||
       (op.code == OpCode::div && !op.as<ir::DivAttributes>().divisor_is_positive)) &&
      (ir::traits_of(op) & ir::may_fail))
    fail_if(b_.CreateIsNull(operands[1]), &op, {});
  scalars_[op.result()] = cpu::emit_elementwise(b_, op, operands);
}

void Emitter::emit_check(const ir::Op& op) {
  llvm::Value* x = get(op.operands[0]);
  if (op.code == OpCode::require) {
    std::vector<llvm::Value*> details;
    for (const ir::Value* detail : op.operands_from(2)) details.push_back(get(detail));
    fail_if(b_.CreateNot(get(op.operands[1])), &op, details);
    scalars_[op.result()] = x;
    return;
  }
  llvm::Value* size = get(op.operands[1]);
  llvm::Value* wrapped = b_.CreateSelect(b_.CreateIsNeg(x), b_.CreateAdd(x, size), x);
  fail_if(b_.CreateOr(b_.CreateICmpUGE(wrapped, size), b_.CreateIsNeg(size)), &op, {x, size});
  scalars_[op.result()] = wrapped;
}

/// Outside shared loops all of a team's threads fail alike, and so can just return.
void Emitter::fail_if(llvm::Value* failed, const ir::Op* site,
                      const std::vector<llvm::Value*>& details) {
  if (failed == b_.getFalse()) return;
  kernel_.may_fail = true;
  if (site) program_.sites.push_back(site);
  llvm::BasicBlock* report = new_block("failed");
  llvm::BasicBlock* next = new_block("checked");
  b_.CreateCondBr(failed, report, next, cpu::rarely_true(b_));
  b_.SetInsertPoint(report);
  llvm::Value* failure = preamble(offsetof(Preamble, failure));
  constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
  llvm::Value* claim = b_.CreateAtomicCmpXchg(
      failure, b_.getInt64(0), preamble(offsetof(Preamble, launch)), {}, relaxed, relaxed);
  build_if(b_.CreateExtractValue(claim, 1), [&] {
    const auto put = [&](std::size_t offset, llvm::Value* word) {
      b_.CreateStore(word, b_.CreateConstGEP1_64(b_.getInt8Ty(), failure, offset));
    };
    put(offsetof(Failure, site), b_.getInt64(site ? program_.sites.size() : 0));
    for (std::size_t k = 0; k < details.size(); ++k)
      put(offsetof(Failure, details) + (8 * k), details[k]);
  });
  if (shared_loop_end_) {
    b_.CreateStore(b_.getInt32(1), has_failed_);
    b_.CreateBr(shared_loop_end_);
  } else {
    b_.CreateRetVoid();
  }
  b_.SetInsertPoint(next);
}

void Emitter::emit_loop(const ir::Op& op) {
  const ir::Loop loop(op);
  std::vector<llvm::AllocaInst*> slots;
  for (std::size_t k = 0; k < loop.state_count(); ++k)
    slots.push_back(slot_with(get(loop.initial(k))));
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    slots.push_back(
        slot_with(cpu::constant(b_, ir::identity(loop.combine(k), loop.output(k)->dtype()))));
  }
  llvm::AllocaInst* index = slot_with(b_.getInt64(0));
  const auto goes_on = [&] {
    return loop.is_counted() ? b_.CreateICmpSLT(read(index), get(loop.count())) : read(slots[0]);
  };
  emit_in_order(op, [&](const Action& settle_iteration) {
    build_while(goes_on, [&] {
      scalars_[loop.index()] = read(index);
      for (std::size_t k = 0; k < loop.state_count(); ++k) scalars_[loop.state(k)] = read(slots[k]);
      emit_block(*loop.body());
      for (std::size_t k = 0; k < slots.size(); ++k) {
        const ir::Value* yielded = loop.body()->yields[k];
        llvm::Value* next = get(yielded);
        if (k >= loop.state_count()) {
          next = cpu::emit_combine(b_, loop.combine(k - loop.state_count()), yielded->dtype(),
                                   read(slots[k]), next);
        }
        b_.CreateStore(next, slots[k]);
      }
      b_.CreateStore(b_.CreateNSWAdd(read(index), b_.getInt64(1)), index);
      settle_iteration();
    });
  });
  for (std::size_t k = 0; k < slots.size(); ++k) scalars_[op.results[k]] = read(slots[k]);
}

void Emitter::emit_branch(const ir::Op& op) {
  std::vector<llvm::AllocaInst*> slots;
  for (const ir::Value* result : op.results)
    slots.push_back(new_slot(cpu::register_type(b_, result->dtype())));
  emit_in_order(op, [&](const Action& settle_side) {
    const auto side = [&](const ir::Block& block) {
      emit_block(block);
      for (std::size_t k = 0; k < slots.size(); ++k) b_.CreateStore(get(block.yields[k]), slots[k]);
      settle_side();
    };
    build_if(get(op.operands[0]), [&] { side(*op.regions[0]); }, [&] { side(*op.regions[1]); });
  });
  for (std::size_t k = 0; k < slots.size(); ++k) scalars_[op.results[k]] = read(slots[k]);
}

llvm::BasicBlock* Emitter::new_block(const char* name) {
  return llvm::BasicBlock::Create(b_.getContext(), name, function_);
}

llvm::AllocaInst* Emitter::new_slot(llvm::Type* type) {
  llvm::BasicBlock& start = function_->getEntryBlock();
  return cpu::IRBuilder(&start, start.begin()).CreateAlloca(type);
}

llvm::AllocaInst* Emitter::slot_with(llvm::Value* initial) {
  llvm::AllocaInst* slot = new_slot(initial->getType());
  b_.CreateStore(initial, slot);
  return slot;
}

void Emitter::build_if(llvm::Value* condition, const Action& if_true, const Action& if_false) {
  llvm::BasicBlock* first = new_block("then");
  llvm::BasicBlock* second = new_block("else");
  llvm::BasicBlock* after = new_block("merged");
  b_.CreateCondBr(condition, first, second);
  for (const auto& [block, fill] : {std::pair(first, &if_true), std::pair(second, &if_false)}) {
    b_.SetInsertPoint(block);
    (*fill)();
    b_.CreateBr(after);
  }
  b_.SetInsertPoint(after);
}

llvm::BranchInst* Emitter::build_while(const std::function<llvm::Value*()>& condition,
                                       const Action& body) {
  llvm::BasicBlock* header = new_block("loop");
  llvm::BasicBlock* inside = new_block("body");
  llvm::BasicBlock* after = new_block("done");
  b_.CreateBr(header);
  b_.SetInsertPoint(header);
  b_.CreateCondBr(condition(), inside, after);
  b_.SetInsertPoint(inside);
  body();
  llvm::BranchInst* again = b_.CreateBr(header);
  b_.SetInsertPoint(after);
  return again;
}

llvm::BranchInst* Emitter::build_range(llvm::Value* first, llvm::Value* end, llvm::Value* step,
                                       const std::function<void(llvm::Value*)>& body) {
  llvm::AllocaInst* next = slot_with(first);
  return build_while([&] { return b_.CreateICmpSLT(read(next), end); },
                     [&] {
                       llvm::Value* i = read(next);
                       body(i);
                       b_.CreateStore(b_.CreateNSWAdd(i, step), next);
                     });
}

}  // namespace adjoin::cuda
