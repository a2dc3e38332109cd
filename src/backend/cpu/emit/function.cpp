// Whole functions, and their dealings with the context.

#include "backend/cpu/emit/emitter.h"

#include "backend/cpu/line_table.h"
#include "runtime/context.h"

namespace adjoin::cpu {

using runtime::Context;

void emit_program(Unit& unit, const ir::Function& entry, const std::string& name) {
  Emitter(unit).emit_entry(entry, name);
  while (!unit.waiting.empty()) {
    const ir::Function* callee = unit.waiting.back();
    unit.waiting.pop_back();
    unit.function_name = callee->name();
    Emitter(unit).emit_callee(*callee);
  }
}

/// The context is put before `parameters`.
llvm::Function* Emitter::declare(const std::string& name, llvm::Type* result,
                                 std::vector<llvm::Type*> parameters) {
  parameters.insert(parameters.begin(), b_.getPtrTy());
  auto* function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                          llvm::Function::InternalLinkage, name, unit_.module);
  function->setDoesNotThrow();
  function->addFnAttr("prefer-vector-width", std::to_string(8 * unit_.machine.vector_bytes));
  function->addFnAttr("min-legal-vector-width", std::to_string(8 * unit_.machine.vector_bytes));
  return function;
}

/// Leaves the builder in the prologue, which is finished last, when the frame's size is known.
void Emitter::begin_function(llvm::Function* function) {
  whole_ = function_ = function;
  context_ = function_->getArg(0);
  auto* prologue = llvm::BasicBlock::Create(b_.getContext(), "prologue", function_);
  b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "start", function_));
  frame_ = llvm::cast<llvm::Instruction>(b_.CreateFreeze(llvm::PoisonValue::get(b_.getPtrTy())));
  b_.SetInsertPoint(prologue);
}

void Emitter::end_function(const ir::Block& body, const Values& scalar_results) {
  if (first_in_frame_) release(frame_);
  return_status(b_.getInt32(0), scalar_results);
  connect_segments();
  llvm::BasicBlock* start = frame_->getParent();
  b_.SetInsertPoint(&function_->getEntryBlock());
  if (first_in_frame_) {
    if (unit_.lines)
      b_.SetCurrentDebugLocation(unit_.lines->mark_frame(fullest_frame_, unit_.function_name));
    frame_->replaceAllUsesWith(allocate(*first_in_frame_, b_.getInt64(frame_bytes_)));
    std::int64_t& most = unit_.memory.frame_bytes[&body];
    most = std::max(most, frame_bytes_);
  }
  frame_->eraseFromParent();
  b_.CreateBr(start);
}

void Emitter::return_status(llvm::Value* status, const Values& scalar_results) {
  if (!function_->getReturnType()->isStructTy()) {
    b_.CreateRet(status);
    return;
  }
  llvm::Value* record =
      b_.CreateInsertValue(llvm::PoisonValue::get(function_->getReturnType()), status, 0);
  for (unsigned k = 0; k < scalar_results.size(); ++k)
    record = b_.CreateInsertValue(record, scalar_results[k], k + 1);
  b_.CreateRet(record);
}

void Emitter::pass_on_failure(llvm::Value* status) {
  auto* failed = llvm::BasicBlock::Create(b_.getContext(), "failed", function_);
  auto* next = llvm::BasicBlock::Create(b_.getContext(), "returned", function_);
  b_.CreateCondBr(b_.CreateIsNotNull(status), failed, next, rarely_true(b_));
  b_.SetInsertPoint(failed);
  return_status(status);
  b_.SetInsertPoint(next);
}

/// An array constant becomes a hidden argument when it is first met.
Emitter::Buffer Emitter::buffer_of(const ir::Value* value) {
  if (value->tensor && !buffers_.contains(value)) {
    ir::Tensors& hidden = unit_.program.hidden_arguments;
    const auto [place, is_new] = unit_.constants.try_emplace(value, hidden.size());
    if (is_new) hidden.push_back(*value->tensor);
    IRBuilder prologue(&whole_->getEntryBlock());
    buffers_[value] = {.base = pointer_at(prologue, constants_, place->second)};
  }
  return buffers_.at(value);
}

llvm::Value* Emitter::argument_for(const ir::Value* value) {
  if (value->type.is_scalar()) return get(value).value;
  return value->type.kind == ir::Kind::tape ? tapes_.at(value).data : buffer_of(value).base;
}

void Emitter::bind_parameter(const ir::Value* parameter, llvm::Value* argument) {
  if (parameter->type.is_scalar()) {
    scalars_[parameter] = {argument};
  } else if (parameter->type.kind == ir::Kind::tape) {
    tapes_[parameter] = {argument, nullptr};
  } else {
    buffers_[parameter] = {.base = argument};
  }
}

void Emitter::emit_entry(const ir::Function& function, const std::string& name) {
  begin_function(declare(name, b_.getInt32Ty(), {b_.getPtrTy(), b_.getPtrTy()}));
  function_->setLinkage(llvm::Function::ExternalLinkage);
  llvm::Value* arguments = function_->getArg(1);
  results_ = function_->getArg(2);
  constants_ = b_.CreateConstGEP1_64(b_.getPtrTy(), arguments, function.parameters().size());
  for (std::size_t k = 0; k < function.parameters().size(); ++k) {
    const ir::Value* parameter = function.parameters()[k];
    llvm::Value* argument = pointer_at(b_, arguments, k);
    if (parameter->type.is_scalar()) {
      argument = from_memory(b_, b_.CreateLoad(memory_type(b_, parameter->dtype()), argument),
                             parameter->dtype());
    }
    bind_parameter(parameter, argument);
  }
  b_.SetInsertPoint(frame_->getParent());
  emit_block(*function.body());
  for (std::size_t k = 0; k < function.results().size(); ++k) {
    const ir::Value* result = function.results()[k];
    if (!result->type.is_scalar()) continue;
    b_.CreateStore(to_memory(b_, get(result).value, result->dtype()), pointer_at(b_, results_, k));
  }
  end_function(*function.body());
}

void Emitter::emit_poll(const ir::Op& op) {
  fail_if(b_.CreateIsNotNull(call_context(offsetof(Context, poll), b_.getInt32Ty(), {})), op);
  report_last_site_as(poll_site);
}

void Emitter::emit_callback(const ir::Op& op) {
  Values pointers;
  Values sizes;
  for (const ir::Value* operand : op.operands) {
    if (operand->type.is_scalar()) {
      llvm::Value* bits = to_memory(b_, get(operand).value, operand->dtype());
      b_.CreateStore(bits, pointers.emplace_back(stack_slot(bits->getType())));
    } else {
      pointers.push_back(buffer_of(operand).base);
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
  Site& site = unit_.program.sites.emplace_back(Site{op.code, op.where, op.attributes});
  for (const ir::Value* operand : op.operands)
    site.buffers.emplace_back(operand->dtype(), operand->type.rank());
  return static_cast<std::int32_t>(unit_.program.sites.size());
}

void Emitter::report_last_site_as(ir::OpCode code) {
  Site& site = unit_.program.sites.back();
  site.code = code;
  site.attributes = ir::info(code).attributes();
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
  return_status(b_.getInt32(add_site(op)));
  b_.SetInsertPoint(next);
}

}  // namespace adjoin::cpu
