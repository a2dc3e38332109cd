// The attributes of `callback` and `callback_into`, and how both call the host.
#pragma once

#include <memory>
#include <string>
#include "runtime/tensor.h"

namespace adjoin::ir {

/// IR text cannot hold one, so it is null in parsed IR.
using HostFunction = std::shared_ptr<const runtime::Callback>;

struct CallbackAttributes {
  /// For messages.
  std::string name;
  HostFunction host_function;
  /// The user promises that the function has no effects.
  bool pure = false;
  /// The op never runs. It stands under a `recall`, to be differentiated.
  bool derivative_only = false;
  /// In a `callback_into`, how many of the operands are buffers for the results.
  std::size_t result_count = 0;

  void fields(auto& field) {
    field("name", name);
    field("pure", pure);
    field("derivative_only", derivative_only);
    field("result_count", result_count);
  }
  bool operator==(const CallbackAttributes&) const = default;
};

}  // namespace adjoin::ir

namespace adjoin::ops {

/// Runs the host function on copies of `arguments`, and writes what it returns into `results`,
/// whose types it must have.
void run_callback(const ir::CallbackAttributes& callback, Location where,
                  const runtime::Tensors& arguments, const runtime::Tensors& results);

}  // namespace adjoin::ops
