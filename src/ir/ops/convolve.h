// The attributes of `convolve`. It relates three arrays:
//
//   input [n, positions..., channels]   weight [outputs, channels / groups, window...]
//   output [n, windows..., outputs]
//
// and gives any one from the other two, so its transposes are the same op. What lies outside the
// input counts as zero, and the output has at least as many windows as fit in the input.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/ops/scalar/arithmetic.h"

namespace adjoin::ir {

class Builder;
struct Value;

inline constexpr std::size_t most_spatial_axes = 3;
/// Of a stride, dilation, padding or window, so that products of three cannot overflow.
inline constexpr std::int64_t longest_step = std::int64_t{1} << 20;

struct Stepping {
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  /// Before the first position.
  std::int64_t padding = 0;

  /// The position in the input that one tap of one window lies on.
  Value* source(Builder& builder, Value* window, Value* tap) const;

  void fields(auto& field) {
    field("stride", stride);
    field("dilation", dilation);
    field("padding", padding);
  }
  bool operator==(const Stepping&) const = default;
};

struct Convolution {
  enum Part : std::uint8_t { input, weight, output };

  /// The one that is computed. The other two are the operands, in this order.
  Part part = output;
  std::int64_t groups = 1;
  std::vector<Stepping> axes;

  /// The input, weight and output.
  template <class T>
  std::array<T, 3> arrange(const T& result, const T& first, const T& second) const {
    if (part == input) return {result, first, second};
    return part == weight ? std::array{first, result, second} : std::array{first, second, result};
  }

  bool operator==(const Convolution&) const = default;
};

constexpr std::array<std::string_view, 3> names_of(Convolution::Part /*any*/) {
  return {"input", "weight", "output"};
}

struct ConvolutionAttributes : Convolution {
  /// They apply to each term.
  Guards guards{};
  /// Every copy of the op must add up its terms in the same order (autodiff/reverse/decisions.h).
  bool reproducible = false;

  void fields(auto& field) {
    field("part", part);
    field("groups", groups);
    field("axes", axes);
    field("guards", guards);
    field("reproducible", reproducible);
  }
  bool operator==(const ConvolutionAttributes&) const = default;
};

}  // namespace adjoin::ir
