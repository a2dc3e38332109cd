// An object file that needs no runtime. Its constants are inside it, and its memory is the
// caller's.
//
// With a name, it defines the C functions that standalone/c_header.h declares. Without one it
// defines the three below, which take their sizes and buffers from a table of addresses.
#pragma once

#include <optional>

#include "backend/cpu/casadi_symbols.h"
#include "backend/cpu/machine_code.h"
#include "backend/cpu/target.h"

namespace adjoin::cpu {

/// The header's `adjoin_call`.
struct CallRecord {
  int (*should_stop)(void* user) = nullptr;
  void* user = nullptr;
  std::size_t stack_bytes = 0;
  const char* message = "";
  std::array<std::int64_t, runtime::max_fault_details> details{};
};

/// The table holds the addresses of the sizes, the inputs and the outputs. The call gives a
/// `Status::Code`.
using TableCall = int (*)(const void* const* table, void* workspace, std::size_t bytes,
                          CallRecord*);
using TableWorkspace = std::size_t (*)(const void* const* sizes);
using TableShapes = void (*)(const void* const* sizes, std::int64_t* shapes);
inline constexpr std::array table_function_names = {"adjoin.run", "adjoin.workspace_bytes",
                                                    "adjoin.output_shapes"};

struct StandaloneOptions {
  Target target;
  std::string name;
  /// The first so many parameters are sizes.
  std::size_t size_count = 0;
  int threads = 1;
  bool uses_blas = false;
};

/// The length of an axis: a constant, or the number of a size parameter. With neither, it is
/// computed from the sizes.
struct Extent {
  std::optional<std::int64_t> constant;
  std::optional<std::size_t> size;
};

struct BufferLayout {
  DType dtype = DType::f64;
  std::vector<Extent> shape;
  /// The last axis holds the parts of complex numbers. The code does not depend on it.
  bool is_complex = false;
};

struct Standalone {
  std::string object;
  std::size_t size_count = 0;
  std::vector<BufferLayout> inputs;
  std::vector<BufferLayout> outputs;
  /// Set if it is the same for all sizes.
  std::optional<std::int64_t> workspace_bytes;
  bool is_workspace_bounded = true;
};

/// The function has buffers, and no callback, routine or convolution.
Standalone generate_standalone(const ir::Function& function, const StandaloneOptions& options,
                               const Dump& dump = {});

/// Such a function, with an f64 vector for each port.
struct CasadiPart {
  CasadiSignature signature;
  ir::Function function;
};

/// One object with all of them, in CasADi's calling convention.
std::string generate_for_casadi(std::span<const CasadiPart> parts, int integer_bits,
                                const StandaloneOptions& options, const Dump& dump = {});

}  // namespace adjoin::cpu
