// Chooses between the OpenBLAS and oneDNN kernels for a large dot or a convolution.
#pragma once

#include <map>
#include <memory>

#include "kernels/routines.h"
#include "support/fork_gate.h"

namespace adjoin::kernels {

/// A cache of a program's constant weights in oneDNN's layouts, so that each is reordered only
/// once.
class PackedWeights {
 public:
  /// The weight's address, and the `ConvolutionCall::Part` that is being computed.
  using Key = std::pair<const void*, std::int64_t>;

  /// Null if there is none.
  std::shared_ptr<const void> find(Key key);
  void keep(Key key, std::shared_ptr<const void> packed);

 private:
  Mutex mutex_;
  std::map<Key, std::shared_ptr<const void>> weights_;
};

/// `threads` is what the caller asked for, as `allowed_threads` takes it.
RoutineStatus run_dot(const runtime::DotCall& call, int threads) noexcept;
RoutineStatus run_convolution(const runtime::ConvolutionCall& call, int threads,
                              PackedWeights* packed) noexcept;

}  // namespace adjoin::kernels
