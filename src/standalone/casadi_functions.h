// A user's function and its derivatives, in the forms that CasADi looks for beside it.
#pragma once

#include <functional>

#include "adjoin/jit.h"
#include "backend/cpu/casadi_symbols.h"

namespace adjoin::standalone {

struct CasadiFunction {
  cpu::CasadiSignature signature;
  /// From the entries of each input to those of each output, as f64 vectors.
  std::function<detail::Leaves(const detail::Leaves&)> entries;

  /// Arguments for `entries`.
  detail::Leaves examples() const;
};

/// NAME; with first derivatives also jac_NAME and adj1_NAME; and with second ones jac_adj1_NAME and
/// adj1_jac_NAME. They must not outlive the specimen.
std::vector<CasadiFunction> casadi_functions(const detail::Specimen& specimen,
                                             const ExportOptions& options);

}  // namespace adjoin::standalone
