#include "backend/cpu/llvm_steps.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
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
#include "runtime/threads.h"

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

/// About 20 ms of work, beside which setting LLVM up on another thread costs little.
constexpr std::size_t fewest_instructions_of_a_part = 1000;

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

/// Setting one up takes as long as compiling a small loop, so each thread keeps the host's.
std::shared_ptr<llvm::TargetMachine> machine_for(const Target& target) {
  const auto make = [&] {
    return std::shared_ptr<llvm::TargetMachine>(
        llvm_target(target.triple)
            .createTargetMachine(llvm::Triple(target.triple), target.cpu, target.features, {},
                                 llvm::Reloc::PIC_, llvm::CodeModel::Small));
  };
  if (&target != &host_target()) return make();
  thread_local const std::shared_ptr<llvm::TargetMachine> host = make();
  return host;
}

/// A context serves one thread, so a part travels to its own as bitcode.
std::string compile_part(const std::string& bitcode, const Target& target) {
  llvm::LLVMContext context;
  auto module = llvm::parseBitcodeFile({bitcode, "part"}, context);
  if (!module) internal_error("LLVM: " + llvm::toString(module.takeError()));
  const std::shared_ptr<llvm::TargetMachine> machine = machine_for(target);
  optimise(**module, *machine, llvm_passes);
  return generate(**module, *machine, llvm::CodeGenFileType::ObjectFile);
}

/// About so many parts of equal size, each with whole functions. Empty if one function is most of
/// the work.
std::vector<std::string> split_into_bitcode(llvm::Module& module, std::size_t count) {
  std::vector<std::pair<unsigned, llvm::Function*>> functions;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration())
      functions.emplace_back(function.getInstructionCount(), &function);
  }
  std::ranges::stable_sort(functions, std::greater(),
                           [](const auto& entry) { return entry.first; });
  if (module.getInstructionCount() - functions[0].first < fewest_instructions_of_a_part) return {};
  std::vector<std::size_t> sizes(std::min(count, functions.size()));
  llvm::DenseMap<const llvm::GlobalValue*, std::size_t> parts;
  for (const auto& [size, function] : functions) {
    const auto smallest = std::ranges::min_element(sizes);
    *smallest += size;
    parts[function] = smallest - sizes.begin();
    if (!function->hasLocalLinkage()) continue;
    function->setName(fmt::format("part.{}", parts.size()));
    function->setLinkage(llvm::GlobalValue::ExternalLinkage);
    function->setVisibility(llvm::GlobalValue::HiddenVisibility);
  }
  std::vector<std::string> bitcode(sizes.size());
  for (std::size_t k = 0; k < bitcode.size(); ++k) {
    llvm::ValueToValueMapTy copies;
    const auto is_in_part = [&](const llvm::GlobalValue* value) {
      return parts.lookup(value) == k;
    };
    const std::unique_ptr<llvm::Module> part = llvm::CloneModule(module, copies, is_in_part);
    // Another part may be mapped beyond the reach of a 32-bit offset.
    for (llvm::GlobalValue& value : part->global_values()) {
      if (!value.isDeclaration()) continue;
      value.setVisibility(llvm::GlobalValue::DefaultVisibility);
      value.setDSOLocal(false);
    }
    llvm::raw_string_ostream stream(bitcode[k]);
    llvm::WriteBitcodeToFile(*part, stream);
  }
  return bitcode;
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
      target_(&target),
      machine_(machine_for(target)),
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

std::vector<std::string> Compilation::finish_in_parts(int threads) {
  const auto most =
      static_cast<std::int64_t>(module_->getInstructionCount() / fewest_instructions_of_a_part);
  const int count =
      most < 2 || module_->size() < 2 || dump_ ? 1 : runtime::allowed_threads(threads, most);
  if (count < 2) return {finish()};
  check_before_passes(*module_);
  std::vector<std::string> parts = split_into_bitcode(*module_, count);
  if (parts.empty()) return {finish()};
  std::vector<std::exception_ptr> failures(parts.size());
#pragma omp parallel for num_threads(parts.size()) schedule(static, 1)
  for (std::size_t k = 0; k < parts.size(); ++k) {
    try {
      parts[k] = compile_part(parts[k], *target_);
    } catch (...) {
      failures[k] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return parts;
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
