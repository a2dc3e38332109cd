#include "backend/cpu/llvm_steps.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/headroom.h"

namespace adjoin::cpu {
namespace {

// Our own passes have done the rest, and LLVM's full list takes three times as long.
constexpr const char* llvm_passes =
    "globaldce,function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,adce,simplifycfg)";

/// Limits LLVM's instruction scheduling, whose time is quadratic in the loads and stores. The
/// processor reorders instructions by itself.
bool limit_scheduling() {
  const std::array options = {"adjoin", "-disable-post-ra", "-dag-maps-huge-region=64"};
  return llvm::cl::ParseCommandLineOptions(options.size(), options.data(), "", &llvm::errs());
}

constexpr std::size_t least_bytes_for_llvm = std::size_t{24} << 20;
constexpr std::size_t bytes_for_an_instruction = 2048;

bool register_targets() {
  // By default LLVM aborts when it runs out of memory.
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  return limit_scheduling();
}

void optimise(llvm::Module& module, llvm::TargetMachine& machine, const std::string& list) {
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
  if (llvm::Error error = builder.parsePassPipeline(passes, list))
    internal_error("LLVM: " + llvm::toString(std::move(error)));
  passes.run(module, modules);
}

void check_before_passes(const llvm::Module& module) {
  require_room_for_llvm(bytes_for_an_instruction * module.getInstructionCount());
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(module, &stream)) internal_error("bad LLVM IR: " + faults);
}

std::string text_of(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

std::string generate(llvm::Module& module, llvm::TargetMachine& machine,
                     llvm::CodeGenFileType kind) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  invariant(!machine.addPassesToEmitFile(passes, stream, nullptr, kind),
            "LLVM cannot write this kind of file");
  passes.run(module);
  return std::string(bytes);
}

}  // namespace

void require_room_for_llvm(std::size_t bytes) {
  bytes += least_bytes_for_llvm;
  if (runtime::has_heap_headroom(static_cast<std::int64_t>(bytes))) return;
  fail(ErrorKind::memory, {},
       "out of memory for the {} bytes that compiling this function may take; free some, or raise "
       "the process's limit",
       bytes);
}

const llvm::Target& llvm_target(const std::string& triple) {
  require_room_for_llvm(0);
  static const bool is_ready = register_targets();
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
  invariant(is_ready && target, "LLVM cannot be set up for this processor");
  return *target;
}

Compilation::Compilation(const Target& target, Dump dump)
    : dump_(std::move(dump)),
      machine_(llvm_target(target.triple)
                   .createTargetMachine(llvm::Triple(target.triple), target.cpu, target.features,
                                        {}, llvm::Reloc::PIC_, llvm::CodeModel::Small)),
      context_(std::make_unique<llvm::LLVMContext>()),
      module_(std::make_unique<llvm::Module>("adjoin", *context_)) {
  module_->setDataLayout(machine_->createDataLayout());
  module_->setTargetTriple(machine_->getTargetTriple());
  context_->setDiscardValueNames(!dump_);
}

Compilation::~Compilation() = default;

std::string Compilation::finish() {
  check_before_passes(*module_);
  optimise(*module_, *machine_, llvm_passes);
  std::string assembly;
  if (dump_) {
    const std::string title = lap("LLVM IR");
    dump_(title, text_of(*module_));
    assembly =
        generate(*llvm::CloneModule(*module_), *machine_, llvm::CodeGenFileType::AssemblyFile);
    start_ = std::chrono::steady_clock::now();
  }
  std::string object = generate(*module_, *machine_, llvm::CodeGenFileType::ObjectFile);
  if (dump_) dump_(lap("assembly"), assembly);
  return object;
}

std::string Compilation::finish_as_text(const std::string& more_passes) {
  check_before_passes(*module_);
  optimise(*module_, *machine_, fmt::format("{},{}", llvm_passes, more_passes));
  if (dump_) dump_(lap("LLVM IR"), text_of(*module_));
  std::string assembly = generate(*module_, *machine_, llvm::CodeGenFileType::AssemblyFile);
  if (dump_) dump_(lap("assembly"), assembly);
  return assembly;
}

std::string Compilation::lap(std::string_view name) {
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double, std::milli> time = now - std::exchange(start_, now);
  return fmt::format("{} ({:.3f} ms)", name, time.count());
}

}  // namespace adjoin::cpu
