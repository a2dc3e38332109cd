// An object file and a header with CasADi's calling convention.
#pragma once

#include "standalone/build.h"

namespace adjoin::standalone {

struct ObjectAndHeader {
  std::string object;
  std::string header;
};

ObjectAndHeader export_casadi(const detail::Specimen& specimen, const ExportOptions& options,
                              const cpu::StandaloneOptions& code_options);

}  // namespace adjoin::standalone
