// The few functions that stand in for the runtime in an object file. They are the C files in
// bitcode/, which the build compiles to LLVM bitcode and embeds (cmake/bitcode.cmake).
#pragma once

#include <string_view>

#include "backend/cpu/standalone.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace adjoin::cpu {

/// The embedded bitcode of each file.
extern const std::string_view core_bitcode, threads_bitcode, blas_bitcode, halves_bitcode;

/// Gives an empty module the parts that the options need. They get internal linkage, and names that
/// no C function can have: `refuse` becomes `adjoin.refuse`.
void link_standalone_runtime(llvm::Module& module, const StandaloneOptions& options);

}  // namespace adjoin::cpu
