// What `adjoin opt` can do to a whole module.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "ir/module.h"

namespace adjoin::cli {

struct ModulePass {
  std::string_view name;
  std::string_view summary;
  /// The new module may call functions of the input module, and derivatives that were made there.
  std::function<std::unique_ptr<ir::Module>(const ir::Module&)> run;
};

std::vector<ModulePass> module_passes();

}  // namespace adjoin::cli
