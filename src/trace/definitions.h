// The functions that one trace has defined.
#pragma once

#include <memory>

#include "ir/lifting.h"
#include "trace/call_history.h"
#include "trace/recent_derivatives.h"

namespace adjoin::trace {

/// Anything that holds IR which calls into these modules must keep them alive.
using Modules = std::vector<std::shared_ptr<ir::Module>>;

struct Definitions {
  std::shared_ptr<ir::Module> module = std::make_shared<ir::Module>();
  ir::Lifter lifter{*module};
  CallHistory calls;
  RecentDerivatives derivatives;
};

}  // namespace adjoin::trace
