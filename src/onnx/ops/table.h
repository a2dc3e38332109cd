// The ops that are computed directly: a row for each, in one file for each family.
#pragma once

#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "onnx/call.h"

namespace adjoin::onnx {

enum Trait : std::uint8_t {
  plain = 0,
  /// No result has a derivative.
  discrete = 1,
  /// Each element of the result comes from the same element of each input.
  elementwise = 2,
  /// It only rearranges the elements of its first input, or of all of them.
  moves_first = 4,
  moves_all = 8,
  /// It takes random numbers.
  draws = 16,
  reads_only_shape = 32,
  /// Of its second input, only the element type counts.
  types_second = 64,
  has_subgraphs = 128,
};

using Rule = std::variant<Array (*)(const Operand&), Array (*)(const Operand&, const Operand&),
                          Array (*)(const Call&), Values (*)(const Call&)>;

struct Op {
  std::string_view name;
  /// The first opset that we support. In earlier ones the op meant something else.
  int first_opset = 1;
  Rule rule;
  int traits = plain;
  /// The inputs from this index on are settings, such as Clip's bounds, and are not trained.
  std::size_t first_setting = SIZE_MAX;

  bool has(int any) const { return (traits & any) != 0; }
  bool is_differentiable() const { return !has(discrete); }
  bool trains(std::size_t input) const { return is_differentiable() && input < first_setting; }
};
using Ops = std::vector<Op>;

/// Null if there is none.
const Op* find_op(std::string_view name);
/// For an op that is computed by ONNX's function body.
bool is_differentiable_body(std::string_view name);
Values compute(const Call& call);

Ops control_ops();
Ops creation_ops();
Ops elementwise_ops();
Ops indexing_ops();
Ops layer_ops();
Ops layout_ops();
Ops pooling_ops();
Ops product_ops();
Ops recurrent_ops();
Ops reduction_ops();
Ops sampling_ops();

// Helpers for the files of ops.

Sizes sizes_of(const Array& x);
/// The product of the sizes of the axes from `first` up to `end`.
Size count_of(const Array& x, int first, int end);
/// `x` with an index along one axis.
Array along(const Array& x, int axis, const Index& index);
/// A vector, reshaped to broadcast along `axis` of an array of rank `rank`.
Array aligned(const Array& vector, int axis, int rank);
/// `arange`, with a size that is known to be `count`.
Array count_up(const Size& count);
/// 0, 1, ... along that axis of `x`, shaped to broadcast with it.
Array positions_along(const Array& x, int axis);
/// `first`, `first` + 1, ... up to `end`.
std::vector<int> axes_from(int first, int end);
/// A half as f32, and anything else as it is.
Array widened(const Array& x);
/// The least value of a type: -inf for a float.
Array lowest(DType dtype);
/// Rounds toward zero, as ONNX's integer division does.
Array divided(const Array& a, const Array& b);
/// The activation of that name. Parameters that it needs and does not get take their defaults.
Array activation(std::string_view name, const Array& x, std::optional<double> alpha,
                 std::optional<double> beta);

// Quantises `x` to integers, each of which stands for (integer - zero point) * scale.
Array quantised(const Array& x, const Array& scale, const Array& zero_point);
/// `x` minus its zero point, if it has one, as i32. A vector of zero points runs along `axis`.
Array centred(const Array& x, const std::optional<Array>& zero_point, int axis);

}  // namespace adjoin::onnx
