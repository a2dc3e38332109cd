// The commands that take a model or IR.
#pragma once

#include "adjoin/compiled.h"
#include "program.h"
#include "report.h"

namespace adjoin::cli {

/// The options of all the commands. Each command reads only its own.
struct Request {
  ProgramRequest program;
  /// Each is NAME=FILE, NAME=NUMBER, or a file of named arrays.
  Names inputs;
  /// Whether missing inputs are generated, with the named sizes in `dimensions`.
  bool makes_inputs = false;
  std::vector<std::pair<std::string, std::int64_t>> dimensions;
  std::string weights;
  /// The tensors to compute.
  Names tensors;
  /// Patterns for the inputs and weights to differentiate with respect to.
  Names with_respect_to;
  std::string cotangent;
  std::string output;
  bool as_json = false;
  bool as_dot = false;
  bool with_gradient = false;
  std::optional<double> tolerance;
  int runs = 10;
  /// For how long a profile repeats the call.
  double seconds = 1;
  ExportOptions exported;
};

Report inspect(const Request& request, Progress& progress);
Report run(const Request& request, Progress& progress);
Report grad(const Request& request, Progress& progress);
Report check(const Request& request, Progress& progress);
Report bench(const Request& request, Progress& progress);
Report profile(const Request& request, Progress& progress);
Report compile(const Request& request, Progress& progress);

}  // namespace adjoin::cli
