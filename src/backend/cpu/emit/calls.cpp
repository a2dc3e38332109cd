// Calls of our own functions: callees, and the tasks of threaded loops.
//
// A callee takes the context, the table of constants, the addresses of its array results and its
// arguments, and returns its status together with its scalar results.
#include "backend/cpu/emit/emitter.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"
#include "runtime/context.h"

namespace adjoin::cpu {

using runtime::Context;

namespace {

/// A longer function may have to be cut into segments, whose frame must be allocated.
constexpr std::size_t most_ops_of_a_plain_callee = 400;

/// Whether it only computes, on hardly any stack, and soon ends.
bool cannot_fail(const ir::Function& function) {
  bool is_plain = ir::count_ops(*function.body()) <= most_ops_of_a_plain_callee;
  ir::walk(*function.body(), [&](const ir::Op& op) {
    if (ir::is_loop(op)) {
      is_plain &= !ir::is_threaded(op) && !may_run_long(op);
    } else if (info(op).evaluate_scalar) {
      is_plain &= (ir::traits_of(op) & ir::may_fail) == 0;
    } else {
      is_plain &= op.code == ir::OpCode::branch || op.code == ir::OpCode::index ||
                  op.code == ir::OpCode::reshape || ir::is_write(op);
    }
  });
  return is_plain;
}

}  // namespace

llvm::Function* Emitter::declare_callee(const ir::Function& callee) {
  llvm::Function*& declared = unit_.callees[&callee];
  if (declared) return declared;
  std::vector<llvm::Type*> results = {b_.getInt32Ty()};
  std::vector<llvm::Type*> parameters = {b_.getPtrTy()};
  for (const ir::Value* result : callee.results()) {
    if (result->type.is_scalar()) {
      results.push_back(register_type(b_, result->dtype()));
    } else {
      parameters.push_back(b_.getPtrTy());
    }
  }
  for (const ir::Value* parameter : callee.parameters()) {
    parameters.push_back(parameter->type.is_scalar() ? register_type(b_, parameter->dtype())
                                                     : b_.getPtrTy());
  }
  unit_.waiting.push_back(&callee);
  // The prefix keeps a user's name from meaning anything to LLVM or the linker.
  return declared = declare("function." + callee.name(),
                            llvm::StructType::get(b_.getContext(), results), parameters);
}

void Emitter::emit_callee(const ir::Function& function) {
  begin_function(unit_.callees.at(&function));
  may_recurse_ = function.properties().may_recurse;
  may_cut_ = !unit_.cannot_fail.at(&function);
  unsigned next = 1;
  constants_ = function_->getArg(next++);
  for (const ir::Value* result : function.results()) {
    result_buffers_.push_back(result->type.is_scalar() ? nullptr : function_->getArg(next++));
  }
  for (const ir::Value* parameter : function.parameters())
    bind_parameter(parameter, function_->getArg(next++));
  b_.SetInsertPoint(frame_->getParent());
  emit_block(*function.body());
  Values scalars;
  for (const ir::Value* result : function.results()) {
    if (result->type.is_scalar()) scalars.push_back(get(result).value);
  }
  end_function(*function.body(), scalars);
}

void Emitter::count_call(const ir::Op& op) {
  llvm::Value* counter =
      b_.CreateConstGEP1_64(b_.getInt8Ty(), context_, offsetof(Context, calls_until_poll));
  llvm::Value* left = b_.CreateSub(b_.CreateLoad(b_.getInt64Ty(), counter), b_.getInt64(1));
  b_.CreateStore(left, counter);
  const auto poll = [&] {
    emit_poll(op);
    return Values{};
  };
  build_if(b_.CreateIsNeg(left), poll, [] { return Values{}; }, true);
}

void Emitter::emit_call(const ir::Op& op) {
  const auto [known, is_new] = unit_.cannot_fail.try_emplace(op.callee());
  if (is_new) known->second = cannot_fail(*op.callee());
  const bool is_plain = known->second;
  if (!is_plain) {
    llvm::Value* limit = b_.CreateLoad(
        b_.getPtrTy(),
        b_.CreateConstGEP1_64(b_.getInt8Ty(), context_, offsetof(Context, stack_limit)));
    fail_if(b_.CreateICmpULT(b_.CreateStackSave(), limit), op);
  }
  if (may_recurse_) count_call(op);
  Values arguments = {context_, constants_};
  for (const ir::Value* operand : op.operands) arguments.push_back(argument_for(operand));
  llvm::Value* record = b_.CreateCall(declare_callee(*op.callee()), arguments);
  if (!is_plain) pass_on_failure(b_.CreateExtractValue(record, 0));
  for (unsigned k = 0; k < op.results.size(); ++k)
    scalars_[op.results[k]] = {b_.CreateExtractValue(record, k + 1)};
}

void Emitter::emit_threaded(const ir::Op& op) {
  const ir::Block& body = *op.regions[0];
  const ir::Values captures = ir::free_values(body);
  Values fields = {constants_};
  for (const ir::Value* value : captures) fields.push_back(argument_for(value));
  std::vector<llvm::Type*> types;
  for (const llvm::Value* field : fields) types.push_back(field->getType());
  auto* layout = llvm::StructType::get(b_.getContext(), types);
  llvm::Value* record = stack_slot(layout);
  for (unsigned k = 0; k < fields.size(); ++k)
    b_.CreateStore(fields[k], b_.CreateStructGEP(layout, record, k));
  llvm::Function* task = Emitter(unit_).emit_task(body, captures, layout);
  pass_on_failure(call_context(offsetof(Context, parallel_for), b_.getInt32Ty(),
                               {task, record, get(op.operands[0]).value}));
}

llvm::Function* Emitter::emit_task(const ir::Block& body, const ir::Values& captures,
                                   llvm::StructType* layout) {
  begin_function(declare("task", b_.getInt32Ty(), {b_.getPtrTy(), b_.getInt64Ty()}));
  const auto field = [&](unsigned k) {
    return b_.CreateLoad(layout->getElementType(k),
                         b_.CreateStructGEP(layout, function_->getArg(1), k));
  };
  constants_ = field(0);
  for (unsigned k = 0; k < captures.size(); ++k) bind_parameter(captures[k], field(k + 1));
  bind_parameter(body.arguments[0], function_->getArg(2));
  b_.SetInsertPoint(frame_->getParent());
  emit_block(body);
  end_function(body);
  return function_;
}

}  // namespace adjoin::cpu
