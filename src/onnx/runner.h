// `Model::run`: compiles a model as generally as it can be.
#pragma once

#include "onnx/value.h"
#include "support/fork_gate.h"

namespace adjoin::onnx {

/// It tries plans from the most general to the least:
///  1. One compilation for all sizes and values.
///  2. An input that turns out to decide a rank or an axis is compiled in as a constant.
///  3. The inputs' sizes are compiled in too.
///  4. One node runs at a time, as a loop whose state grows needs.
class Runner {
 public:
  Tensors run(const Model& model, const Tensors& inputs, const Names& outputs);

 private:
  enum class Mode : std::uint8_t { dynamic_sizes, fixed_sizes, node_by_node };
  struct Plan {
    Mode mode = Mode::dynamic_sizes;
    std::uint64_t specialised = 0;
  };

  Tensors run_compiled(const Model& model, const Tensors& inputs, const Names& outputs, Plan plan);

  Mutex mutex_;
  /// For each list of outputs, the most general plan that has worked.
  std::map<Names, Plan> plans_;
  std::map<std::string, detail::JitCache> compiled_;
};

/// `input`, with the sizes that `info` fixes as constants. `named` holds the sizes that have names,
/// each with the input that gave it. Throws if it does not fit.
using NamedSizes = std::map<std::string, std::pair<Size, std::string>>;
Array checked_input(const TensorInfo& info, const Array& input, NamedSizes& named);

}  // namespace adjoin::onnx
