// The attributes of `collective` and `collective_into`, and how both run.
#pragma once

#include "ir/ops/callback.h"
#include "mpi/collectives.h"

namespace adjoin::ir {

using mpi::Collective;

struct CollectiveAttributes : Collective {
  /// The op never runs. It stands under a `recall`, to be differentiated.
  bool derivative_only = false;
  /// If set, it is called in place of the other ranks.
  HostFunction host_function;

  void fields(auto& field) {
    field("kind", kind);
    field("ranks", ranks);
    field("option", option);
    field("lineage", lineage);
    field("naming", naming);
    field("derivative_only", derivative_only);
  }
  bool operator==(const CollectiveAttributes&) const = default;
};

}  // namespace adjoin::ir

namespace adjoin::ops {

/// Takes the buffers of a `collective_into`: the results and then the operands.
void run_collective(const ir::CollectiveAttributes& collective, Location where,
                    const runtime::Tensors& buffers);
/// A host function that does what a `collective` does.
runtime::Callback collective_as_callback(const ir::CollectiveAttributes& collective,
                                         Location where);

}  // namespace adjoin::ops
