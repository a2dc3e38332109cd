#include "backend/cpu/standalone_runtime.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "backend/cpu/bitcode/runtime.h"
#include "loops/buffers/size_queries.h"
#include "runtime/context.h"

namespace adjoin::cpu {
namespace {

#define ADJOIN_SAME_PLACE(C, Cpp, field) static_assert(offsetof(C, field) == offsetof(Cpp, field))
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, allocate);
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, release);
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, allocate_result);
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, parallel_for);
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, dot);
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, poll);
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, calls_until_poll);
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, stack_limit);
ADJOIN_SAME_PLACE(StandaloneContext, runtime::Context, details);
ADJOIN_SAME_PLACE(StandaloneDot, runtime::DotCall, a_transposed);
ADJOIN_SAME_PLACE(StandaloneDot, runtime::DotCall, rows);
ADJOIN_SAME_PLACE(StandaloneDot, runtime::DotCall, a);
ADJOIN_SAME_PLACE(StandaloneDot, runtime::DotCall, bias);
ADJOIN_SAME_PLACE(StandaloneCall, CallRecord, stack_bytes);
ADJOIN_SAME_PLACE(StandaloneCall, CallRecord, details);
#undef ADJOIN_SAME_PLACE
static_assert(offsetof(StandaloneContext, top) == sizeof(runtime::Context));
static_assert(sizeof(StandaloneCall) == sizeof(CallRecord));
static_assert(standalone_workspace_unit == loops::workspace_unit);
static_assert(standalone_worker_bytes == loops::worker_bytes);
static_assert(sizeof(StandaloneContext) <= loops::worker_bytes);

/// The bitcode takes on the module's target in place of the one that it was compiled for.
void link_bitcode(llvm::Module& module, std::string_view bitcode) {
  auto parsed = llvm::parseBitcodeFile({bitcode, "runtime"}, module.getContext());
  if (!parsed) internal_error("LLVM: " + llvm::toString(parsed.takeError()));
  llvm::Module& part = **parsed;
  part.setTargetTriple(module.getTargetTriple());
  part.setDataLayout(module.getDataLayout());
  if (llvm::NamedMDNode* flags = part.getModuleFlagsMetadata()) part.eraseNamedMetadata(flags);
  for (llvm::Function& function : part) {
    for (const char* attribute : {"target-cpu", "target-features", "tune-cpu"})
      function.removeFnAttr(attribute);
  }
  invariant(!llvm::Linker::linkModules(module, std::move(*parsed)), "the runtime does not link");
}

void make_private(llvm::GlobalValue& definition) {
  definition.setLinkage(llvm::GlobalValue::InternalLinkage);
  definition.setName("adjoin." + definition.getName().str());
}

}  // namespace

void link_standalone_runtime(llvm::Module& module, const StandaloneOptions& options) {
  link_bitcode(module, core_bitcode);
  if (options.uses_blas) link_bitcode(module, blas_bitcode);
  if (options.threads > 1) {
    link_bitcode(module, threads_bitcode);
    llvm::GlobalVariable& count = *module.getNamedGlobal("thread_count");
    count.setInitializer(llvm::ConstantInt::get(count.getValueType(), options.threads));
    make_private(count);
  }
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) make_private(function);
  }
  // These keep their names, by which LLVM calls them.
  if (!options.target.machine.converts_halves) link_bitcode(module, halves_bitcode);
}

}  // namespace adjoin::cpu
