// Chooses the library kernel for a large dot or a convolution.
#pragma once

#include <map>
#include <memory>

#include "kernels/routines.h"
#include "support/fork_gate.h"

namespace adjoin::kernels {

/// A program's constant weights in the layouts that the kernels want, so that it copies each once.
class PackedWeights {
 public:
  /// The weight, and the part of the convolution that it is for.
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
