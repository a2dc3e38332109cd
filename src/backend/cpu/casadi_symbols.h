// The C functions by which CasADi and acados find, describe and call an external function.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace adjoin::cpu {

/// An input or an output: a sparse matrix of doubles, whose buffer holds its entries by columns.
struct CasadiPort {
  std::string name;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  /// Where each column's entries begin, followed by their number. Empty for a dense matrix.
  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t> row_indices;

  std::int64_t entries() const { return offsets.empty() ? rows * columns : offsets.back(); }
};

struct CasadiSignature {
  std::string name;
  std::vector<CasadiPort> inputs;
  std::vector<CasadiPort> outputs;
};

/// Defines NAME, NAME_work and the rest, around a `TableCall` and a `TableWorkspace` that have no
/// sizes, and a vector for each port.
void emit_casadi_symbols(llvm::Module& module, const CasadiSignature& signature, int integer_bits,
                         llvm::Function* run, llvm::Function* workspace_bytes);

}  // namespace adjoin::cpu
