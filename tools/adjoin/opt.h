// `adjoin opt`: runs passes on IR text.
#pragma once

#include <string>
#include <vector>

namespace adjoin::cli {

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
