#include "backend/cpu/machine_code.h"

#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include <atomic>

#include "backend/cpu/emit/emitter.h"
#include "backend/cpu/line_table.h"
#include "backend/cpu/llvm_steps.h"
#include "runtime/compile_stage.h"
#include "runtime/guard_pages.h"
#include "support/perf.h"

namespace adjoin::cpu {
namespace {

void check(llvm::Error error) {
  if (error) internal_error("LLVM: " + llvm::toString(std::move(error)));
}

template <class T>
T take(llvm::Expected<T> expected) {
  check(expected.takeError());
  return std::move(*expected);
}

/// Never destroyed, since compiled functions with static storage may outlive it.
llvm::orc::LLJIT& linker() {
  static llvm::orc::LLJIT* const jit = [] {
    llvm_target(host_target().triple);
    auto made =
        take(llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
    // These are loaded by name, because a process that loads Adjoin with RTLD_LOCAL does not have
    // them among its global symbols.
    for (const char* library : {"libm.so.6", "libgcc_s.so.1"}) {
      made->getMainJITDylib().addGenerator(
          take(llvm::orc::DynamicLibrarySearchGenerator::Load(library, '\0')));
    }
    return made.release();
  }();
  return *jit;
}

ResultType describe(const ir::Value& result) {
  ResultType type{result.dtype(),
                  {},
                  result.type.constant_size().has_value(),
                  result.op ? result.op->where : Location{}};
  for (const ir::Dim& dim : result.type.dims) type.shape.push_back(dim.constant());
  const bool is_written_parameter = !result.op && result.type.kind == ir::Kind::buffer;
  if (is_written_parameter) type.parameter = static_cast<std::int64_t>(result.position());
  return type;
}

void forbid_fusing(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
    }
  }
}

}  // namespace

std::string describe_processor() {
  return fmt::format("{} {} {} {}", host_target().cpu, host_target().machine.key(),
                     host_target().features, runtime::has_guard_pages());
}

Program generate_program(const ir::Function& function, CodeOptions options, const Dump& dump) {
  const runtime::CompileStage stage("LLVM");
  Compilation compilation(host_target(), dump);
  Program program{.parameter_count = function.parameters().size()};
  for (const ir::Value* result : function.results()) program.results.push_back(describe(*result));
  runtime::check_guard_setting();
  Unit unit{compilation.module(), program, host_target().machine};
  unit.separates_buffers = runtime::has_guard_pages();
  std::optional<LineTable> lines;
  if (options.has_lines) unit.lines = &lines.emplace(compilation.module(), function);
  emit_program(unit, function, entry_name);
  if (options.is_literal) forbid_fusing(compilation.module());
  if (lines) lines->finish();
  program.objects = compilation.finish_in_parts(lines ? 1 : options.threads);
  if (lines)
    program.map = std::make_shared<const CodeMap>(std::move(*lines).map_of(program.objects[0]));
  return program;
}

LoadedCode load_objects(const std::vector<std::string>& objects,
                        const std::vector<std::string>& names) {
  static std::atomic<std::uint64_t> serial = 0;
  const runtime::CompileStage stage("linking");
  const Permit permit(Work::lengthy);
  std::size_t bytes = 0;
  for (const std::string& object : objects) bytes += object.size();
  require_room_for_llvm(8 * bytes);
  llvm::orc::LLJIT& jit = linker();
  llvm::orc::ExecutionSession& session = jit.getExecutionSession();
  llvm::orc::JITDylib& library = session.createBareJITDylib(fmt::to_string(serial++));
  library.addToLinkOrder(jit.getMainJITDylib());
  LoadedCode code{.owner = {nullptr, [&session, &library](void*) {
                              // perf's map can give an address only one name.
                              if (is_perf_on()) return;
                              const Permit unloading(Work::lengthy);
                              llvm::consumeError(session.removeJITDylib(library));
                            }}};
  for (const std::string& object : objects)
    check(jit.addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  for (const std::string& name : names)
    code.functions.push_back(take(jit.lookup(library, name)).toPtr<void*>());
  return code;
}

}  // namespace adjoin::cpu
