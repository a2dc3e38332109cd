#include "backend/cpu/casadi_symbols.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "support/errors.h"

namespace adjoin::cpu {
namespace {

class CasadiSymbols {
 public:
  CasadiSymbols(llvm::Module& module, const CasadiSignature& signature, int integer_bits)
      : module_(module),
        b_(module.getContext()),
        signature_(signature),
        integer_(b_.getIntNTy(integer_bits)) {}

  void describe(const std::string& side, const std::vector<CasadiPort>& ports) {
    begin("_n_" + side, integer_, {});
    b_.CreateRet(integer(std::ssize(ports)));
    std::vector<llvm::Constant*> names;
    std::vector<llvm::Constant*> patterns;
    for (const CasadiPort& port : ports) {
      names.push_back(global(llvm::ConstantDataArray::getString(b_.getContext(), port.name)));
      patterns.push_back(pattern_of(port));
    }
    emit_lookup("_name_" + side, names);
    emit_lookup("_sparsity_" + side, patterns);
  }

  /// The scratch holds a stand-in for each buffer, since any may be null, and then the workspace.
  void emit_work(llvm::Function* workspace_bytes) {
    llvm::Type* pointer = b_.getPtrTy();
    llvm::Function* work = begin("_work", b_.getInt32Ty(), {pointer, pointer, pointer, pointer});
    llvm::Value* bytes = b_.CreateCall(workspace_bytes, {null()});
    llvm::Value* doubles = b_.CreateUDiv(b_.CreateAdd(bytes, b_.getInt64(sizeof(double) - 1)),
                                         b_.getInt64(sizeof(double)));
    llvm::Value* scratch = b_.CreateAdd(doubles, b_.getInt64(all_entries()));
    const std::array<llvm::Value*, 4> sizes = {integer(std::ssize(signature_.inputs)),
                                               integer(std::ssize(signature_.outputs)), integer(0),
                                               b_.CreateTrunc(scratch, integer_)};
    for (unsigned k = 0; k < sizes.size(); ++k)
      only_if(b_.CreateIsNotNull(work->getArg(k)),
              [&] { b_.CreateStore(sizes[k], work->getArg(k)); });
    llvm::Value* fits = b_.CreateICmpEQ(b_.CreateSExt(sizes[3], b_.getInt64Ty()), scratch);
    b_.CreateRet(b_.CreateZExt(b_.CreateNot(fits), b_.getInt32Ty()));
  }

  /// A null input stands for zeros, and a null output is not wanted.
  void emit_call(llvm::Function* run, llvm::Function* workspace_bytes) {
    llvm::Type* pointer = b_.getPtrTy();
    llvm::Function* call =
        begin("", b_.getInt32Ty(), {pointer, pointer, pointer, pointer, b_.getInt32Ty()});
    llvm::Value* table = b_.CreateAlloca(
        llvm::ArrayType::get(pointer, signature_.inputs.size() + signature_.outputs.size()));
    llvm::Value* scratch = call->getArg(3);
    std::size_t listed = 0;
    for (const bool is_input : {true, false}) {
      const std::vector<CasadiPort>& ports = is_input ? signature_.inputs : signature_.outputs;
      for (std::size_t k = 0; k < ports.size(); ++k) {
        llvm::Value* given = b_.CreateLoad(
            pointer, b_.CreateConstGEP1_64(pointer, call->getArg(is_input ? 0 : 1), k));
        llvm::Value* is_missing = b_.CreateIsNull(given);
        const std::int64_t entries = ports[k].entries();
        if (is_input) {
          only_if(is_missing, [&] {
            b_.CreateMemSet(scratch, b_.getInt8(0), entries * sizeof(double), llvm::MaybeAlign());
          });
        }
        b_.CreateStore(b_.CreateSelect(is_missing, scratch, given),
                       b_.CreateConstGEP1_64(pointer, table, listed++));
        scratch = b_.CreateConstGEP1_64(b_.getDoubleTy(), scratch, entries);
      }
    }
    llvm::Value* bytes = b_.CreateCall(workspace_bytes, {null()});
    b_.CreateRet(b_.CreateCall(run, {table, scratch, bytes, null()}));
  }

 private:
  llvm::Function* begin(const std::string& suffix, llvm::Type* result,
                        const std::vector<llvm::Type*>& parameters) {
    const std::string name = signature_.name + suffix;
    auto* function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                            llvm::Function::ExternalLinkage, name, module_);
    invariant(function->getName() == name, "two functions of an object have one name");
    function->setDoesNotThrow();
    b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "start", function));
    return function;
  }

  template <class Emit>
  void only_if(llvm::Value* condition, Emit emit) {
    llvm::Function* function = b_.GetInsertBlock()->getParent();
    auto* taken = llvm::BasicBlock::Create(b_.getContext(), "taken", function);
    auto* after = llvm::BasicBlock::Create(b_.getContext(), "after", function);
    b_.CreateCondBr(condition, taken, after);
    b_.SetInsertPoint(taken);
    emit();
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
  }

  llvm::Constant* integer(std::int64_t value) { return llvm::ConstantInt::get(integer_, value); }
  llvm::Constant* null() { return llvm::Constant::getNullValue(b_.getPtrTy()); }

  llvm::Constant* global(llvm::Constant* value) {
    return new llvm::GlobalVariable(module_, value->getType(), true,
                                    llvm::GlobalValue::PrivateLinkage, value, "data");
  }

  llvm::Constant* table_of(llvm::Type* type, const std::vector<llvm::Constant*>& elements) {
    return global(llvm::ConstantArray::get(llvm::ArrayType::get(type, elements.size()), elements));
  }

  /// The sizes, and then the offsets and the rows. A first offset of 1 stands for a dense matrix.
  llvm::Constant* pattern_of(const CasadiPort& port) {
    std::vector<llvm::Constant*> numbers = {integer(port.rows), integer(port.columns)};
    if (port.offsets.empty()) numbers.push_back(integer(1));
    for (const std::vector<std::int64_t>* part : {&port.offsets, &port.row_indices}) {
      for (const std::int64_t number : *part) numbers.push_back(integer(number));
    }
    return table_of(integer_, numbers);
  }

  /// Past the last port it gives null, on which callers rely.
  void emit_lookup(const std::string& suffix, std::vector<llvm::Constant*> answers) {
    llvm::Value* asked = begin(suffix, b_.getPtrTy(), {integer_})->getArg(0);
    llvm::Value* count = integer(std::ssize(answers));
    answers.push_back(null());
    llvm::Value* place = b_.CreateSelect(b_.CreateICmpULT(asked, count), asked, count);
    b_.CreateRet(b_.CreateLoad(
        b_.getPtrTy(), b_.CreateGEP(b_.getPtrTy(), table_of(b_.getPtrTy(), answers), place)));
  }

  std::int64_t all_entries() const {
    std::int64_t count = 0;
    for (const std::vector<CasadiPort>* ports : {&signature_.inputs, &signature_.outputs}) {
      for (const CasadiPort& port : *ports) count += port.entries();
    }
    return count;
  }

  llvm::Module& module_;
  llvm::IRBuilder<> b_;
  const CasadiSignature& signature_;
  llvm::IntegerType* integer_;
};

}  // namespace

void emit_casadi_symbols(llvm::Module& module, const CasadiSignature& signature, int integer_bits,
                         llvm::Function* run, llvm::Function* workspace_bytes) {
  CasadiSymbols symbols(module, signature, integer_bits);
  symbols.describe("in", signature.inputs);
  symbols.describe("out", signature.outputs);
  symbols.emit_work(workspace_bytes);
  symbols.emit_call(run, workspace_bytes);
}

}  // namespace adjoin::cpu
