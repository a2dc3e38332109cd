#include "backend/cpu/machine_code.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <atomic>
#include <chrono>

#include "backend/cpu/emitter.h"

namespace adjoin::cpu {
namespace {

// Our own passes have done the rest, and LLVM's full list takes three times as long.
constexpr const char* llvm_passes =
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,adce,simplifycfg)";

void check(llvm::Error error) {
  if (error) internal_error("LLVM: " + llvm::toString(std::move(error)));
}

template <class T>
T take(llvm::Expected<T> expected) {
  check(expected.takeError());
  return std::move(*expected);
}

int host_vector_bytes() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  if (features.lookup("avx512f")) return 64;
  return features.lookup("avx2") ? 32 : 16;
}

int choose_vector_bytes() {
  const char* setting = std::getenv("ADJOIN_VECTOR_BITS");
  if (!setting || !*setting) return host_vector_bytes();
  for (const int bytes : {16, 32, 64}) {
    if (std::to_string(8 * bytes) == setting) return std::min(bytes, host_vector_bytes());
  }
  fail(ErrorKind::value, {}, "ADJOIN_VECTOR_BITS is '{}'; set it to 128, 256 or 512", setting);
}

/// The processor reorders instructions by itself, and finding out which ones LLVM may reorder takes
/// time in the square of the loads and stores.
bool limit_scheduling() {
  const std::array options = {"adjoin", "-disable-post-ra", "-dag-maps-huge-region=64"};
  return llvm::cl::ParseCommandLineOptions(options.size(), options.data(), "", &llvm::errs());
}

void initialise_llvm() {
  static const bool is_ready = !llvm::InitializeNativeTarget() &&
                               !llvm::InitializeNativeTargetAsmPrinter() && limit_scheduling();
  invariant(is_ready, "LLVM cannot be set up for this processor");
}

/// Never destroyed, since compiled functions with static storage may outlive it.
llvm::orc::LLJIT& linker() {
  static llvm::orc::LLJIT* const jit = [] {
    initialise_llvm();
    auto made =
        take(llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
    // By name, because a host that loads us privately does not see them among its own symbols.
    for (const char* library : {"libm.so.6", "libgcc_s.so.1"}) {
      made->getMainJITDylib().addGenerator(
          take(llvm::orc::DynamicLibrarySearchGenerator::Load(library, '\0')));
    }
    return made.release();
  }();
  return *jit;
}

std::unique_ptr<llvm::TargetMachine> host_machine() {
  auto builder = take(llvm::orc::JITTargetMachineBuilder::detectHost());
  builder.setCodeGenOptLevel(llvm::CodeGenOptLevel::Default);
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  return take(builder.createTargetMachine());
}

void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  check(builder.parsePassPipeline(passes, llvm_passes));
  passes.run(module, modules);
}

void verify(const llvm::Module& module) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(module, &stream)) internal_error("bad LLVM IR: " + faults);
}

std::string text_of(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

std::string assembly_of(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
  passes.run(module);
  return std::string(text);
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

/// Gives "name (time since the last lap)".
class Stopwatch {
 public:
  std::string lap(std::string_view name) {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double, std::milli> time = now - std::exchange(start_, now);
    return fmt::format("{} ({:.3f} ms)", name, time.count());
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

int vector_bytes() {
  static const int bytes = choose_vector_bytes();
  return bytes;
}

std::string describe_processor() {
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    if (feature.second) features.push_back(feature.first().str());
  }
  std::ranges::sort(features);
  return fmt::format("{} {} {}", llvm::sys::getHostCPUName().str(), vector_bytes(),
                     llvm::join(features, ","));
}

Program generate_program(const ir::Function& function, const Dump& dump) {
  initialise_llvm();
  Stopwatch stopwatch;
  const std::unique_ptr<llvm::TargetMachine> machine = host_machine();
  llvm::LLVMContext context;
  context.setDiscardValueNames(!dump);
  llvm::Module module("adjoin", context);
  module.setDataLayout(machine->createDataLayout());
  module.setTargetTriple(machine->getTargetTriple());

  Program program{.parameter_count = function.parameters().size()};
  for (const ir::Value* result : function.results()) program.results.push_back(describe(*result));
  Unit unit{module, program, vector_bytes()};
  emit_program(unit, function, entry_name);
  verify(module);
  optimise(module, *machine);
  std::string assembly;
  if (dump) {
    const std::string title = stopwatch.lap("LLVM IR");
    dump(title, text_of(module));
    assembly = assembly_of(*llvm::CloneModule(module), *machine);
    stopwatch = {};
  }
  program.object = take(llvm::orc::SimpleCompiler(*machine)(module))->getBuffer().str();
  if (dump) dump(stopwatch.lap("assembly"), assembly);
  return program;
}

LoadedCode load_object(const std::string& object) {
  static std::atomic<std::uint64_t> serial = 0;
  llvm::orc::LLJIT& jit = linker();
  llvm::orc::ExecutionSession& session = jit.getExecutionSession();
  llvm::orc::JITDylib& library = session.createBareJITDylib(fmt::to_string(serial++));
  library.addToLinkOrder(jit.getMainJITDylib());
  LoadedCode code{.owner = {nullptr, [&session, &library](void*) {
                              llvm::consumeError(session.removeJITDylib(library));
                            }}};
  check(jit.addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  code.entry = take(jit.lookup(library, entry_name)).toPtr<runtime::Entry>();
  return code;
}

}  // namespace adjoin::cpu
