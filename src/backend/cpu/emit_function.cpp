// Whole functions, and their dealings with the context.
#include <algorithm>

#include "backend/cpu/emitter.h"
#include "ir/analysis.h"
#include "ir/builder.h"
#include "runtime/context.h"

namespace adjoin::cpu {
namespace {

using runtime::Context;

ir::Values array_constants(const ir::Block& block) {
  ir::Values constants;
  ir::ValueSet seen;
  ir::walk(block, [&](const ir::Op& op) {
    for (ir::Value* operand : op.operands) {
      if (operand->tensor && seen.insert(operand).second) constants.push_back(operand);
    }
  });
  return constants;
}

}  // namespace

Emitter::Emitter(llvm::Module& module, Program& program, int vector_bytes)
    : module_(module), program_(program), vector_bytes_(vector_bytes), b_(module.getContext()) {}

void Emitter::begin_function(const std::string& name, llvm::Type* third_parameter,
                             bool is_exported) {
  auto* type = llvm::FunctionType::get(b_.getInt32Ty(),
                                       {b_.getPtrTy(), b_.getPtrTy(), third_parameter}, false);
  function_ = llvm::Function::Create(
      type, is_exported ? llvm::Function::ExternalLinkage : llvm::Function::InternalLinkage, name,
      module_);
  function_->setDoesNotThrow();
  function_->addFnAttr("prefer-vector-width", std::to_string(8 * vector_bytes_));
  function_->addFnAttr("min-legal-vector-width", std::to_string(8 * vector_bytes_));
  context_ = function_->getArg(0);
  // The first block is finished last, when the size of the frame is known.
  llvm::BasicBlock::Create(b_.getContext(), "prologue", function_);
  b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "start", function_));
  frame_ = llvm::cast<llvm::Instruction>(b_.CreateFreeze(llvm::PoisonValue::get(b_.getPtrTy())));
}

void Emitter::end_function() {
  if (first_in_frame_) release(frame_);
  b_.CreateRet(b_.getInt32(0));
  llvm::BasicBlock* start = frame_->getParent();
  b_.SetInsertPoint(&function_->getEntryBlock());
  if (first_in_frame_) {
    frame_->replaceAllUsesWith(allocate(*first_in_frame_, b_.getInt64(frame_bytes_)));
  }
  frame_->eraseFromParent();
  b_.CreateBr(start);
}

void Emitter::emit_entry(const ir::Function& function, const std::string& name) {
  begin_function(name, b_.getPtrTy(), true);
  results_ = function_->getArg(2);
  const auto pointer_at = [&](llvm::Value* table, std::size_t k) {
    return b_.CreateLoad(b_.getPtrTy(), b_.CreateConstGEP1_64(b_.getPtrTy(), table, k));
  };
  const ir::Values inputs = ir::concat(function.parameters(), array_constants(*function.body()));
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    llvm::Value* pointer = pointer_at(function_->getArg(1), k);
    const DType dtype = inputs[k]->dtype();
    if (inputs[k]->tensor) program_.hidden_arguments.push_back(*inputs[k]->tensor);
    if (inputs[k]->type.is_scalar()) {
      scalars_[inputs[k]] = {
          from_memory(b_, b_.CreateLoad(memory_type(b_, dtype), pointer), dtype)};
    } else {
      buffers_[inputs[k]] = {.base = pointer};
    }
  }
  emit_block(*function.body());
  for (std::size_t k = 0; k < function.results().size(); ++k) {
    const ir::Value* result = function.results()[k];
    if (!result->type.is_scalar()) continue;
    b_.CreateStore(to_memory(b_, get(result).value, result->dtype()), pointer_at(results_, k));
  }
  end_function();
}

void Emitter::emit_threaded(const ir::Op& op) {
  const ir::Block& body = *op.regions[0];
  const ir::Values captures = ir::concat(ir::free_values(body), array_constants(body));
  Values fields;
  std::vector<llvm::Type*> types;
  for (const ir::Value* value : captures) {
    fields.push_back(value->type.is_scalar() ? get(value).value : buffers_.at(value).base);
    types.push_back(fields.back()->getType());
  }
  auto* layout = llvm::StructType::get(b_.getContext(), types);
  llvm::Value* record = stack_slot(layout);
  for (unsigned k = 0; k < fields.size(); ++k)
    b_.CreateStore(fields[k], b_.CreateStructGEP(layout, record, k));
  llvm::Function* task =
      Emitter(module_, program_, vector_bytes_).emit_task(body, captures, layout);
  llvm::Value* status = call_context(offsetof(Context, parallel_for), b_.getInt32Ty(),
                                     {task, record, get(op.operands[0]).value});
  auto* failed = llvm::BasicBlock::Create(b_.getContext(), "failed", function_);
  auto* next = llvm::BasicBlock::Create(b_.getContext(), "joined", function_);
  b_.CreateCondBr(b_.CreateIsNotNull(status), failed, next);
  b_.SetInsertPoint(failed);
  b_.CreateRet(status);
  b_.SetInsertPoint(next);
}

llvm::Function* Emitter::emit_task(const ir::Block& body, const ir::Values& captures,
                                   llvm::StructType* layout) {
  begin_function("task", b_.getInt64Ty(), false);
  for (unsigned k = 0; k < captures.size(); ++k) {
    llvm::Value* field = b_.CreateLoad(layout->getElementType(k),
                                       b_.CreateStructGEP(layout, function_->getArg(1), k));
    if (captures[k]->type.is_scalar()) {
      scalars_[captures[k]] = {field};
    } else {
      buffers_[captures[k]] = {.base = field};
    }
  }
  scalars_[body.arguments[0]] = {function_->getArg(2)};
  emit_block(body);
  end_function();
  return function_;
}

void Emitter::emit_dot(const ir::Op& op) {
  const ir::Type& product = op.operands[0]->type;
  const std::vector<std::int64_t>& transposed = op.attributes.ints;
  Values call = {b_.getInt64(byte_size(product.dtype)),
                 b_.getInt64(transposed[0]),
                 b_.getInt64(transposed[1]),
                 longest(product.dims[0]),
                 longest(product.dims[1]),
                 longest(op.operands[1]->type.dims[transposed[0] ? 0 : 1])};
  for (const std::size_t k : {1, 2, 0}) call.push_back(buffers_.at(op.operands[k]).base);
  invariant(8 * call.size() == sizeof(runtime::DotCall), "the call does not match its struct");
  fail_if(b_.CreateIsNotNull(
              call_context(offsetof(Context, dot), b_.getInt32Ty(), {stack_array(call)})),
          op);
}

void Emitter::emit_callback(const ir::Op& op) {
  Values pointers;
  Values sizes;
  for (const ir::Value* operand : op.operands) {
    if (operand->type.is_scalar()) {
      llvm::Value* bits = to_memory(b_, get(operand).value, operand->dtype());
      b_.CreateStore(bits, pointers.emplace_back(stack_slot(bits->getType())));
    } else {
      pointers.push_back(buffers_.at(operand).base);
    }
    for (const ir::Dim& dim : operand->type.dims) sizes.push_back(longest(dim));
  }
  const Values arguments = {b_.getInt64(add_site(op)), stack_array(pointers), stack_array(sizes)};
  fail_if(b_.CreateIsNotNull(call_context(offsetof(Context, callback), b_.getInt32Ty(), arguments)),
          op);
}

llvm::Value* Emitter::call_context(std::size_t offset, llvm::Type* result, Values arguments) {
  arguments.insert(arguments.begin(), context_);
  std::vector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  llvm::Value* callee =
      b_.CreateLoad(b_.getPtrTy(), b_.CreateConstGEP1_64(b_.getInt8Ty(), context_, offset));
  return b_.CreateCall(llvm::FunctionType::get(result, types, false), callee, arguments);
}

llvm::Value* Emitter::stack_slot(llvm::Type* type, std::uint64_t count) {
  llvm::BasicBlock& prologue = function_->getEntryBlock();
  return IRBuilder(&prologue, prologue.begin()).CreateAlloca(llvm::ArrayType::get(type, count));
}

llvm::Value* Emitter::stack_array(const Values& words) {
  llvm::Value* array = stack_slot(b_.getInt64Ty(), words.size());
  for (std::size_t k = 0; k < words.size(); ++k) {
    b_.CreateStore(words[k], b_.CreateConstGEP1_64(b_.getInt64Ty(), array, k));
  }
  return array;
}

std::int32_t Emitter::add_site(const ir::Op& op) {
  Site& site = program_.sites.emplace_back(Site{op.code, op.where, op.attributes});
  for (const ir::Value* operand : op.operands)
    site.buffers.emplace_back(operand->dtype(), operand->type.rank());
  return static_cast<std::int32_t>(program_.sites.size());
}

/// A masked-off lane does not fail. Of several that do, the first is reported.
void Emitter::fail_if(llvm::Value* failed, const ir::Op& op, const std::vector<Lanes>& details) {
  const bool per_lane = failed->getType()->isVectorTy();
  if (per_lane) failed = masked(failed);
  auto* report = llvm::BasicBlock::Create(b_.getContext(), "failed", function_);
  auto* next = llvm::BasicBlock::Create(b_.getContext(), "checked", function_);
  b_.CreateCondBr(any_lane(b_, failed), report, next, rarely_true(b_));
  b_.SetInsertPoint(report);
  for (std::size_t k = 0; k < details.size(); ++k) {
    llvm::Value* detail = details[k].value;
    if (!details[k].is_uniform()) {
      llvm::Value* lanes = per_lane ? failed : mask_;
      detail = b_.CreateExtractElement(spread(b_, details[k], width_),
                                       lanes ? first_lane(b_, lanes) : b_.getInt32(0));
    }
    b_.CreateStore(detail, b_.CreateConstGEP1_64(b_.getInt8Ty(), context_,
                                                 offsetof(Context, details) + (8 * k)));
  }
  b_.CreateRet(b_.getInt32(add_site(op)));
  b_.SetInsertPoint(next);
}

}  // namespace adjoin::cpu
