// The attributes of `call`, `call_into` and `partial_apply`.
#pragma once

#include <vector>
#include "ir/type.h"

namespace adjoin::ir {

class Function;

struct CallAttributes {
  /// Null in a `partial_apply` of a closure. Its module must outlive the op.
  const Function* callee = nullptr;
  /// For the callee's type variables.
  Substitution types;
  /// The op never runs. It stands under a `recall`, to be differentiated.
  bool derivative_only = false;
  /// In a `call_into`, the parameters that the callee would write over, but the caller still needs.
  std::vector<std::size_t> preserved;

  void fields(auto& field) {
    field("types", types);
    field("derivative_only", derivative_only);
    field("preserved", preserved);
  }
  bool operator==(const CallAttributes&) const = default;
};

}  // namespace adjoin::ir
