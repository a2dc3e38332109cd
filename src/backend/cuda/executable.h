#pragma once

#include "backend/cuda/launcher.h"

namespace adjoin::cuda {

/// One function on the GPU. Any number of threads may call it at once.
class Executable {
 public:
  Executable(const Session& session, std::unique_ptr<const Program> program);

  /// The arguments must have the parameters' types, and a scalar must be where it was planned to
  /// be. A donated one may be overwritten, if nothing but `arguments` refers to its elements.
  ///
  /// It returns before its kernels have run, unless one of them can fail or reads borrowed memory.
  DeviceTensors operator()(const std::vector<Argument>& arguments, Location where) const;

 private:
  friend class Call;

  std::unique_ptr<const Program> program_;
  LoadedProgram loaded_;
  std::unordered_map<const ir::Value*, DeviceTensor> constants_;
};

}  // namespace adjoin::cuda
