// What a name in a graph stands for while the graph is traced.
#pragma once

#include "onnx/graph.h"

namespace adjoin::onnx {

using Arrays = std::vector<Array>;
using Sizes = std::vector<Size>;

/// A tensor with at most this many elements may be part of a shape, and so is worth folding.
inline constexpr std::int64_t most_folded_elements = 64;

/// A tensor, a sequence of them, or an optional input that is left out.
struct Value {
  Value() = default;
  Value(Array array) : tensor(std::move(array)) {}

  bool is_given() const { return tensor || sequence; }

  std::optional<Array> tensor;
  /// For a small tensor made from run-time sizes: each element as a scalar, so that tracing still
  /// knows which are constants and which are equal sizes.
  std::optional<Arrays> elements;
  std::optional<Arrays> sequence;
  /// A bit for each model input whose elements this value depends on. Inputs from the 64th on share
  /// the last bit.
  std::uint64_t sources = 0;
};
using Values = std::vector<Value>;

inline std::uint64_t source_bit(std::size_t input) { return std::uint64_t{1} << (input % 64); }

/// Thrown where the graph cannot be traced without knowing more.
class NotKnown : public TraceError {
 public:
  NotKnown(std::uint64_t needed, const std::string& message)
      : TraceError(trace::here(), message), sources(needed) {}

  /// The inputs whose values are needed, as in `Value::sources`. Zero means that the sizes are
  /// needed.
  std::uint64_t sources;
};

Value from_elements(Arrays elements, const Shape& shape, DType dtype);
/// The number of elements, if no size is dynamic.
std::optional<std::int64_t> constant_count(const Array& x);
bool is_small(const Array& x);

/// Runs `f` eagerly, even during a trace. It must not use a traced array.
Values at_once(detail::FunctionRef<Values()> f);

}  // namespace adjoin::onnx
