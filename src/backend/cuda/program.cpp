#include "backend/cuda/program.h"

#include <algorithm>
#include <ranges>

#include <llvm/Bitcode/BitcodeWriter.h>
#include "backend/cpu/cache_files.h"
#include "backend/cpu/llvm_steps.h"
#include "backend/cuda/emitter.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "loops/gpu/offload.h"
#include "loops/gpu/pressure.h"
#include "passes/math/libm.h"

namespace adjoin::cuda {
namespace {

/// Short loops become straight code, so that their scratch can be registers. Their accesses
/// become wide ones where the alignment is known.
constexpr const char* more_llvm_passes =
    "function(loop(indvars,loop-unroll-full),sroa,early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,infer-alignment)";

/// The target for a capability, with the oldest version of PTX that has it, so that old drivers can
/// read the code.
cpu::Target target_for(int capability, bool spills_to_shared) {
  auto older = capabilities | std::views::filter([&](int each) { return each <= capability; });
  const int chosen = std::ranges::max(older);
  const int version = chosen <= 90 && !spills_to_shared ? 78 : 87;
  return {.triple = "nvptx64-nvidia-cuda",
          .cpu = fmt::format("sm_{}", chosen),
          .features = fmt::format("+ptx{}", version)};
}

/// The plan's callees belong to a module, which a program may outlive.
std::deque<ir::Function> copy_with_callees(const ir::Function& plan) {
  std::deque<ir::Function> functions;
  std::unordered_map<const ir::Function*, const ir::Function*> copies;
  for (const ir::Function* function : ir::reachable_functions(plan))
    copies[function] = &functions.emplace_back(ir::instantiate(*function, {}));
  for (const ir::Function& function : functions) {
    ir::walk(*function.body(), [&](ir::Op& op) {
      if (op.callee()) op.as<ir::CallAttributes>().callee = copies.at(op.callee());
    });
  }
  return functions;
}

/// Defines the functions of libm that the module calls. They are renamed only at the end, so that
/// one which another calls is still found by its name.
void define_maths(llvm::Module& module, Program& program) {
  std::vector<llvm::Function*> defined;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() || function.isIntrinsic()) continue;
    Emitter(module, program)
        .emit_function(&function, passes::math::libm_function(function.getName()));
    defined.push_back(&function);
  }
  for (llvm::Function* function : defined) function->setName("adjoin_" + function->getName().str());
}

/// Adds a rounding mode to float instructions that have none. LLVM has fused what it may, but the
/// driver could fuse those further, and so change the bits from one version to the next.
std::string with_explicit_rounding(std::string_view ptx) {
  std::string text;
  for (std::size_t at = 0; (at = ptx.find(".f")) != std::string_view::npos;) {
    text += ptx.substr(0, at);
    if (text.ends_with("\tadd") || text.ends_with("\tsub") || text.ends_with("\tmul"))
      text += ".rn";
    text += ".f";
    ptx.remove_prefix(at + 2);
  }
  return text += ptx;
}

std::string key_of(const llvm::Module& module, const cpu::Target& target) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return cpu::Hash().add(cpu::build_notes()).add(target.cpu).add(bitcode).digits();
}

}  // namespace

std::unique_ptr<const Program> generate_program(const ir::Function& plan, const Target& gpu_target,
                                                const std::string& name, const cpu::Dump& dump,
                                                const std::optional<FileCache>& cache) {
  auto program = std::make_unique<Program>(Program{.functions = copy_with_callees(plan)});
  const auto spills = [&](const ir::Op& op) {
    return gpu_target.can_spill_to_shared && gpu::is_kernel(op) && gpu::overflows_registers(op);
  };
  const cpu::Target target = target_for(gpu_target.capability, ir::leads_to(plan, spills));
  cpu::Compilation compilation(target, dump);
  for (const ir::Function& function : program->functions) {
    ir::walk(*function.body(), [&](const ir::Op& op) {
      if (!gpu::is_kernel(op)) return;
      const std::string own = fmt::format("{}_{}", name, program->kernels.size());
      program->kernels[&op] =
          Emitter(compilation.module(), *program)
              .emit_kernel(op, own,
                           {.is_in_entry = &function == &program->functions.front(),
                            .spills_to_shared = spills(op)});
    });
  }
  define_maths(compilation.module(), *program);
  const std::string key = cache ? key_of(compilation.module(), target) : "";
  if (auto kept = cache ? cpu::read_intact(*cache, key) : std::nullopt) {
    program->ptx = std::move(*kept);
    return program;
  }
  program->ptx = with_explicit_rounding(compilation.finish_as_text(more_llvm_passes));
  if (cache) cpu::write_checked(*cache, key, program->ptx);
  return program;
}

}  // namespace adjoin::cuda
