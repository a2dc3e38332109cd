// `adjoin opt`: runs passes on IR text.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace adjoin::ir {
class Module;
}  // namespace adjoin::ir

namespace adjoin::cli {

/// The verified IR of a file of text, of standard input for "-", or of a model.
std::unique_ptr<ir::Module> read_module(const std::string& file);

struct OptRequest {
  /// "-" is standard input.
  std::string file;
  /// Each is one of `pass_names`.
  std::vector<std::string> passes;
  bool locations = false;
};

std::vector<std::string> pass_names();
/// A line for each pass, with its summary.
std::string describe_passes();

/// The text of the module after each pass in turn has rewritten it.
std::string opt(const OptRequest& request);

}  // namespace adjoin::cli
