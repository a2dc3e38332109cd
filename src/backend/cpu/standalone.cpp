#include "backend/cpu/standalone.h"

#include "backend/cpu/emit/emitter.h"
#include "backend/cpu/failures.h"
#include "backend/cpu/llvm_steps.h"
#include "backend/cpu/standalone_runtime.h"
#include "runtime/memory.h"

namespace adjoin::cpu {
namespace {

using Values = std::vector<llvm::Value*>;

constexpr const char* workspace_entry = "adjoin.workspace_entry";
constexpr const char* shapes_entry = "adjoin.shapes_entry";

/// `size` is a constant, a parameter, or computed.
Extent extent_of(ir::Dim size) {
  if (size.is_constant()) return {.constant = std::max<std::int64_t>(size.constant(), 0)};
  return size.value()->op ? Extent() : Extent{.size = size.value()->position()};
}

Standalone describe(const ir::Function& function, std::size_t size_count,
                    const ir::Function& shapes) {
  Standalone described{.size_count = size_count};
  for (const ir::Value* parameter : std::span(function.parameters()).subspan(size_count)) {
    BufferLayout& layout = described.inputs.emplace_back(BufferLayout{parameter->dtype()});
    for (const ir::Dim& dim : parameter->type.dims) layout.shape.push_back(extent_of(dim));
  }
  auto size = shapes.results().begin();
  for (const ir::Value* result : function.results()) {
    BufferLayout& layout = described.outputs.emplace_back(BufferLayout{result->dtype()});
    while (layout.shape.size() < result->type.rank()) layout.shape.push_back(extent_of(*size++));
  }
  return described;
}

/// The functions between a caller and the entry.
class Wrappers {
 public:
  Wrappers(llvm::Module& module, const Standalone& layouts, const Program& program)
      : module_(module), b_(module.getContext()), layouts_(layouts), program_(program) {}

  void emit_with_tables() {
    emit_workspace_query();
    emit_shape_query();
    emit_run();
  }

  void emit_for_c(const std::string& name) {
    for (const char* hidden : table_function_names)
      module_.getFunction(hidden)->setLinkage(llvm::Function::InternalLinkage);
    const auto forward = [&](const std::string& from, const char* to, Types types) {
      const std::size_t listed = types.size();
      llvm::Function* callee = module_.getFunction(to);
      std::ranges::copy(callee->getFunctionType()->params().drop_front(),
                        std::back_inserter(types));
      const Values parameters = begin(from, callee->getReturnType(), types);
      Values addresses;
      for (llvm::Value* value : std::span(parameters).first(listed))
        addresses.push_back(value->getType()->isPointerTy() ? value : on_stack({value}));
      Values arguments = {on_stack(addresses)};
      std::ranges::copy(std::span(parameters).subspan(listed), std::back_inserter(arguments));
      llvm::Value* result = b_.CreateCall(callee, arguments);
      b_.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
    };
    Types types(layouts_.size_count, b_.getInt64Ty());
    forward(name + "_workspace_bytes", table_function_names[1], types);
    forward(name + "_output_shapes", table_function_names[2], types);
    for (const BufferLayout& input : layouts_.inputs)
      types.push_back(input.shape.empty() ? memory_type(b_, input.dtype) : b_.getPtrTy());
    types.insert(types.end(), layouts_.outputs.size(), b_.getPtrTy());
    forward(name, table_function_names[0], types);
  }

 private:
  using Types = std::vector<llvm::Type*>;

  Values begin(const std::string& name, llvm::Type* result, const Types& types) {
    auto* function = llvm::Function::Create(llvm::FunctionType::get(result, types, false),
                                            llvm::Function::ExternalLinkage, name, module_);
    invariant(function->getName() == name, "two functions of an object have one name");
    function->setDoesNotThrow();
    b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "start", function));
    Values parameters;
    for (llvm::Argument& parameter : function->args()) parameters.push_back(&parameter);
    return parameters;
  }

  llvm::Value* call(const char* name, const Values& arguments) {
    return b_.CreateCall(module_.getFunction(name), arguments);
  }

  llvm::Value* word_at(llvm::Value* words, std::size_t k) {
    return b_.CreateConstGEP1_64(b_.getInt64Ty(), words, k);
  }

  llvm::Value* stack_words(std::size_t count) {
    llvm::BasicBlock& start = b_.GetInsertBlock()->getParent()->getEntryBlock();
    return IRBuilder(&start, start.begin())
        .CreateAlloca(llvm::ArrayType::get(b_.getInt64Ty(), count));
  }

  llvm::Value* on_stack(const Values& values) {
    llvm::Value* words = stack_words(values.size());
    for (std::size_t k = 0; k < values.size(); ++k) b_.CreateStore(values[k], word_at(words, k));
    return words;
  }

  llvm::Constant* global(llvm::Constant* value, std::uint64_t alignment) {
    auto* variable = new llvm::GlobalVariable(module_, value->getType(), true,
                                              llvm::GlobalValue::PrivateLinkage, value, "data");
    variable->setAlignment(llvm::Align(alignment));
    return variable;
  }

  /// A function and its derivatives in one object have one copy of their weights.
  llvm::Constant* shared_global(llvm::Constant* value) {
    for (llvm::GlobalVariable& other : module_.globals()) {
      if (other.hasInitializer() && other.getInitializer() == value && other.isConstant() &&
          other.getAlign() == llvm::Align(loops::workspace_unit))
        return &other;
    }
    return global(value, loops::workspace_unit);
  }

  std::size_t output_axes() const {
    std::size_t count = 0;
    for (const BufferLayout& output : layouts_.outputs) count += output.shape.size();
    return count;
  }

  void emit_workspace_query() {
    const Values x = begin(table_function_names[1], b_.getInt64Ty(), {b_.getPtrTy()});
    llvm::Value* bytes = stack_words(1);
    call(workspace_entry, {llvm::Constant::getNullValue(b_.getPtrTy()), x[0], on_stack({bytes})});
    b_.CreateRet(b_.CreateLoad(b_.getInt64Ty(), bytes));
  }

  void emit_shape_query() {
    const Values x = begin(table_function_names[2], b_.getVoidTy(), {b_.getPtrTy(), b_.getPtrTy()});
    Values places;
    while (places.size() < output_axes()) places.push_back(word_at(x[1], places.size()));
    call(shapes_entry, {llvm::Constant::getNullValue(b_.getPtrTy()), x[0], on_stack(places)});
    b_.CreateRetVoid();
  }

  llvm::Constant* failure_table(const std::vector<Failure>& failures) {
    std::unordered_map<std::string, llvm::Constant*> messages;
    std::vector<llvm::Constant*> rows;
    for (const Failure& failure : failures) {
      llvm::Constant*& text = messages[failure.message];
      if (!text)
        text = global(llvm::ConstantDataArray::getString(b_.getContext(), failure.message), 1);
      rows.push_back(llvm::ConstantStruct::getAnon({b_.getInt64(failure.code), text}));
    }
    auto* type = llvm::ArrayType::get(rows[0]->getType(), rows.size());
    return global(llvm::ConstantArray::get(type, rows), sizeof(void*));
  }

  /// The sizes in bytes of the inputs and then the outputs.
  Values byte_counts(llvm::Value* table, const Values& sizes) {
    llvm::Value* shapes = stack_words(output_axes());
    if (!sizes.empty()) call(table_function_names[2], {table, shapes});
    Values counts;
    for (const std::vector<BufferLayout>* layouts : {&layouts_.inputs, &layouts_.outputs}) {
      std::size_t axis = 0;
      for (const BufferLayout& layout : *layouts) {
        llvm::Value* bytes = b_.getInt64(byte_size(layout.dtype));
        for (const auto& [constant, size] : layout.shape) {
          llvm::Value* length = size ? sizes[*size] : b_.getInt64(constant.value_or(0));
          if (!size && !constant) length = b_.CreateLoad(b_.getInt64Ty(), word_at(shapes, axis));
          bytes = b_.CreateMul(bytes, length);
          ++axis;
        }
        counts.push_back(bytes);
      }
    }
    return counts;
  }

  /// For a few buffers the test is unrolled, since the loops of `adjoin.buffers_fit` take as long
  /// as a small function does.
  llvm::Value* buffers_fit(const Values& buffers, const Values& counts) {
    constexpr std::size_t most_written_out = 12;
    const std::size_t first_output = layouts_.inputs.size();
    if (buffers.size() > most_written_out) {
      return call("adjoin.buffers_fit", {on_stack(buffers), on_stack(counts),
                                         b_.getInt64(first_output), b_.getInt64(buffers.size())});
    }
    llvm::Value* fits = b_.getTrue();
    const auto require_unless_empty = [&](llvm::Value* holds, std::size_t j, std::size_t k) {
      llvm::Value* is_empty = b_.CreateOr(b_.CreateIsNull(counts[j]), b_.CreateIsNull(counts[k]));
      fits = b_.CreateAnd(fits, b_.CreateOr(holds, is_empty));
    };
    const auto start = [&](std::size_t k) {
      return b_.CreatePtrToInt(buffers[k], b_.getInt64Ty());
    };
    for (std::size_t k = 0; k < buffers.size(); ++k) {
      require_unless_empty(b_.CreateIsNotNull(buffers[k]), k, k);
      if (k < first_output) continue;
      // They overlap if this one's last byte is within the other, or less than its own length past.
      llvm::Value* reach = b_.CreateSub(counts[k], b_.getInt64(1));
      llvm::Value* last = b_.CreateAdd(start(k), reach);
      for (std::size_t j = 0; j < k; ++j) {
        require_unless_empty(
            b_.CreateICmpUGE(b_.CreateSub(last, start(j)), b_.CreateAdd(counts[j], reach)), j, k);
      }
    }
    return fits;
  }

  void emit_run() {
    const Values x = begin(table_function_names[0], b_.getInt32Ty(),
                           {b_.getPtrTy(), b_.getPtrTy(), b_.getInt64Ty(), b_.getPtrTy()});
    const auto [table, workspace, bytes, record] = std::tuple(x[0], x[1], x[2], x[3]);
    const std::vector<Failure> failures = list_failures(program_.sites);
    llvm::Constant* reports = failure_table(failures);
    const auto refuse_unless = [&, record = record](llvm::Value* holds, std::size_t failure) {
      llvm::Function* function = b_.GetInsertBlock()->getParent();
      auto* refusal = llvm::BasicBlock::Create(b_.getContext(), "refused", function);
      auto* next = llvm::BasicBlock::Create(b_.getContext(), "checked", function);
      b_.CreateCondBr(holds, next, refusal);
      b_.SetInsertPoint(refusal);
      b_.CreateRet(call("adjoin.refuse", {reports, b_.getInt32(failure), record}));
      b_.SetInsertPoint(next);
    };
    const std::size_t parameters = layouts_.size_count + layouts_.inputs.size();
    Values addresses;
    while (addresses.size() < parameters + layouts_.outputs.size())
      addresses.push_back(pointer_at(b_, table, addresses.size()));
    Values sizes;
    for (llvm::Value* address : std::span(addresses).first(layouts_.size_count)) {
      sizes.push_back(b_.CreateLoad(b_.getInt64Ty(), address));
      refuse_unless(b_.CreateICmpULE(sizes.back(), b_.getInt64(runtime::max_allocation_bytes)),
                    failures.size() - 2);
    }
    // The workspace counts as one more output.
    Values buffers(addresses.begin() + std::ssize(sizes), addresses.end());
    Values counts = byte_counts(table, sizes);
    buffers.push_back(workspace);
    counts.push_back(b_.CreateSelect(b_.CreateIsNull(workspace), b_.getInt64(0), bytes));
    refuse_unless(buffers_fit(buffers, counts), failures.size() - 1);

    addresses.resize(parameters);
    for (const ir::Tensor& tensor : program_.hidden_arguments) {
      const llvm::StringRef elements(reinterpret_cast<const char*>(tensor.data()), tensor.bytes());
      addresses.push_back(
          shared_global(llvm::ConstantDataArray::getString(b_.getContext(), elements, false)));
    }
    b_.CreateRet(
        call("adjoin.call_entry", {module_.getFunction(entry_name), on_stack(addresses),
                                   word_at(table, parameters), workspace, bytes, reports, record}));
  }

  llvm::Module& module_;
  IRBuilder b_;
  const Standalone& layouts_;
  const Program& program_;
};

/// Emits all but the functions that a C program sees.
Standalone emit_with_tables(llvm::Module& module, const ir::Function& function,
                            const StandaloneOptions& options, Program& program) {
  const ir::Function shapes = loops::shape_query(function, options.size_count);
  Standalone result = describe(function, options.size_count, shapes);
  Unit unit{module, program, options.target.machine};
  emit_program(unit, function, entry_name);

  const loops::WorkspaceQuery workspace =
      loops::workspace_query(function, options.size_count, unit.memory, options.threads);
  const ir::Value* bytes = workspace.bytes.results()[0];
  if (bytes->is_constant()) result.workspace_bytes = bytes->scalar.as_int();
  result.is_workspace_bounded = workspace.is_bounded;
  unit.has_context = false;
  emit_program(unit, workspace.bytes, workspace_entry);
  emit_program(unit, shapes, shapes_entry);
  for (const char* name : {entry_name, workspace_entry, shapes_entry})
    module.getFunction(name)->setLinkage(llvm::Function::InternalLinkage);
  Wrappers(module, result, program).emit_with_tables();
  return result;
}

/// Debuggers and profilers find a function's caller by these tables, from any of its instructions.
void add_unwind_tables(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) function.setUWTableKind(llvm::UWTableKind::Async);
  }
}

}  // namespace

Standalone generate_standalone(const ir::Function& function, const StandaloneOptions& options,
                               const Dump& dump) {
  Compilation compilation(options.target, dump);
  llvm::Module& module = compilation.module();
  link_standalone_runtime(module, options);
  Program program;
  Standalone result = emit_with_tables(module, function, options, program);
  if (!options.name.empty()) {
    Wrappers(module, result, program).emit_for_c(options.name);
    add_unwind_tables(module);
  }
  result.object = compilation.finish();
  return result;
}

std::string generate_for_casadi(std::span<const CasadiPart> parts, int integer_bits,
                                const StandaloneOptions& options, const Dump& dump) {
  Compilation compilation(options.target, dump);
  llvm::Module& module = compilation.module();
  link_standalone_runtime(module, options);
  for (const CasadiPart& part : parts) {
    Program program;
    emit_with_tables(module, part.function, options, program);
    const auto [run, workspace_bytes, shapes] = table_function_names;
    emit_casadi_symbols(module, part.signature, integer_bits, module.getFunction(run),
                        module.getFunction(workspace_bytes));
    // The next part needs these names.
    for (const char* name :
         {run, workspace_bytes, shapes, entry_name, workspace_entry, shapes_entry}) {
      llvm::Function* function = module.getFunction(name);
      function->setLinkage(llvm::Function::InternalLinkage);
      function->setName(fmt::format("{}.{}", name, part.signature.name));
    }
  }
  add_unwind_tables(module);
  return compilation.finish();
}

}  // namespace adjoin::cpu
