#include "backend/cpu/target.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <llvm/ADT/StringMap.h>
#include <algorithm>

#include "backend/cpu/llvm_steps.h"
#include "support/errors.h"

namespace adjoin::cpu {
namespace {

std::unique_ptr<llvm::MCSubtargetInfo> subtarget(const std::string& triple, const std::string& cpu,
                                                 const std::string& features = "") {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      llvm_target(triple).createMCSubtargetInfo(triple, cpu, features));
}

Target described(Target target) {
  if (!llvm::Triple(target.triple).isX86()) {
    target.machine.vector_registers = 32;
    return target;
  }
  const auto info = subtarget(target.triple, target.cpu, target.features);
  if (info->checkFeatures("+avx2")) target.machine.vector_bytes = 32;
  if (info->checkFeatures("+avx512f")) {
    target.machine.vector_bytes = 64;
    target.machine.vector_registers = 32;
    target.machine.divides_slowly = !target.cpu.starts_with("znver");
  }
  target.machine.has_fma = info->checkFeatures("+fma");
  target.machine.converts_halves = info->checkFeatures("+f16c");
  return target;
}

int narrowed(int vector_bytes) {
  const char* setting = std::getenv("ADJOIN_VECTOR_BITS");
  if (!setting || !*setting) return vector_bytes;
  for (const int bytes : {16, 32, 64}) {
    if (std::to_string(8 * bytes) == setting) return std::min(bytes, vector_bytes);
  }
  fail(ErrorKind::value, {}, "ADJOIN_VECTOR_BITS is '{}'; set it to 128, 256 or 512", setting);
}

Target detect_host() {
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures())
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  std::ranges::sort(features);
  Target target = described({llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(),
                             llvm::join(features, ",")});
  if (const int bytes = narrowed(target.machine.vector_bytes);
      bytes < target.machine.vector_bytes) {
    // As on the x86 processors that have no wider ones.
    target.machine.vector_bytes = bytes;
    target.machine.vector_registers = 16;
  }
  return target;
}

llvm::Triple parse_architecture(std::string_view text, Location where) {
  if (text == "x86-64") text = "x86_64";
  llvm::Triple triple(llvm::Triple::normalize(text));
  const bool is_bare = text.find('-') == std::string_view::npos;
  if (is_bare) triple = llvm::Triple(triple.getArchName(), "unknown", "linux", "gnu");
  const bool is_known =
      triple.getArch() == llvm::Triple::x86_64 || triple.getArch() == llvm::Triple::aarch64;
  const bool has_no_system = triple.getOSName() == "none" || triple.getVendorName() == "none";
  if (!is_known || !triple.isOSBinFormatELF() || triple.isX32() ||
      triple.getEnvironment() == llvm::Triple::GNUILP32 ||
      (triple.isOSUnknown() && !has_no_system)) {
    fail(ErrorKind::value, where,
         "cannot generate code for the target '{}'; choose x86_64 or aarch64, or a 64-bit ELF "
         "triple of one, such as aarch64-linux-gnu",
         text);
  }
  return triple;
}

}  // namespace

const Target& host_target() {
  static const Target target = detect_host();
  return target;
}

Target find_target(std::string_view architecture, std::string_view cpu, Location where) {
  // Users often give a level such as x86-64-v3 as the target.
  if (architecture.starts_with("x86-64-v") && cpu.empty())
    return find_target("x86_64", architecture, where);
  if (architecture.empty() && cpu.empty()) return host_target();
  const llvm::Triple host(host_target().triple);
  const llvm::Triple triple = architecture.empty() ? host : parse_architecture(architecture, where);
  if (cpu == "native" && triple.getArch() == host.getArch()) return host_target();
  const std::string oldest = triple.isX86() ? "x86-64" : "generic";
  const Target target{triple.str(), cpu.empty() ? oldest : std::string(cpu)};
  if (!subtarget(target.triple, oldest)->isCPUStringValid(target.cpu) ||
      (triple.isX86() && !subtarget(target.triple, target.cpu)->checkFeatures("+64bit,+sse2"))) {
    fail(ErrorKind::value, where,
         "{} has no processor '{}'; give another target, or a cpu such as {}",
         triple.getArchName().str(), cpu,
         triple.isX86() ? "x86-64-v2, x86-64-v3, x86-64-v4 or znver3"
                        : "generic, cortex-a72 or neoverse-n1");
  }
  return described(target);
}

}  // namespace adjoin::cpu
