// Convolution and its two transposes; see convolve.h.
#include <algorithm>

#include "ir/ops/convolve.h"
#include "ir/ops/rules.h"

namespace adjoin::ir {

Value* Stepping::source(Builder& builder, Value* window, Value* tap) const {
  return Expr(builder, window) * stride + (Expr(builder, tap) * dilation - padding);
}

}  // namespace adjoin::ir

namespace adjoin::ops {
namespace {

using namespace ir;

void expect_attributes(const Op& op) {
  const Convolution& convolution = op.as<ConvolutionAttributes>();
  expect(op, !convolution.axes.empty() && convolution.axes.size() <= most_spatial_axes,
         "needs a stride, dilation and padding for one to three axes");
  const auto expect_from = [&](std::int64_t least, std::int64_t number) {
    expect(op, number >= least && number <= longest_step,
           "has groups, a stride, a dilation or a padding out of range");
  };
  expect_from(1, convolution.groups);
  for (const auto& [stride, dilation, padding] : convolution.axes) {
    expect_from(1, stride);
    expect_from(1, dilation);
    expect_from(0, padding);
  }
}

void expect_arrays(const Op& op, const Type& result, const Type& first, const Type& second) {
  expect_attributes(op);
  const auto& convolution = op.as<ConvolutionAttributes>();
  const auto types = convolution.arrange(result, first, second);
  for (const Type& type : types) {
    expect(op, type.kind == Kind::value || type.kind == Kind::buffer, "takes arrays");
    expect(op, type.rank() == convolution.axes.size() + 2, "has an array of the wrong rank");
    expect_type(op, type.element(), result.element());
  }
  const auto& [x, weight, y] = types;
  const auto is_moderate = [](Dim dim) { return dim.constant() <= longest_step; };
  expect(op, weight.constant_size() && std::ranges::all_of(weight.dims, is_moderate),
         "needs a weight whose sizes are constants up to 2^20");
  expect(op, x.dims[0] == y.dims[0], "has images that differ in number");
  expect(op,
         weight.dims[0] == y.dims.back() && weight.dims[0].constant() % convolution.groups == 0 &&
             Dim(weight.dims[1].constant() * convolution.groups) == x.dims.back(),
         "has channels that do not fit its weight");
}

Types convolve_type(const Op& op, const Types& declared) {
  expect_operands(op, 2);
  const Type& result = declared_type(op, declared);
  expect(op,
         result.is_array() && op.operands[0]->type.is_array() && op.operands[1]->type.is_array(),
         "takes and gives arrays");
  expect_arrays(op, result, op.operands[0]->type, op.operands[1]->type);
  return {result};
}

Types convolve_into_type(const Op& op, const Types& /*declared*/) {
  const bool has_bias = op.operands.size() == 4;
  if (!has_bias) expect_operands(op, 3);
  const Type& result = op.operands[0]->type;
  expect(op, result.kind == Kind::buffer && result.dtype == DType::f32,
         "writes to a buffer of f32");
  expect_arrays(op, result, op.operands[1]->type, op.operands[2]->type);
  if (has_bias) {
    expect(op, op.as<ConvolutionAttributes>().part == Convolution::output,
           "adds a bias to an output only");
    expect_bias(op, op.operands[3]->type, result);
  }
  return {};
}

/// The place in an image of the input that a tap of a window lies on, if it is inside.
std::optional<std::int64_t> source_of(const Convolution& convolution,
                                      const std::array<Tensor, 3>& arrays, std::int64_t window,
                                      std::int64_t tap) {
  const auto& [x, weight, y] = arrays;
  std::int64_t place = 0;
  std::int64_t step = 1;
  for (std::size_t k = convolution.axes.size(); k-- > 0;) {
    const auto [stride, dilation, padding] = convolution.axes[k];
    const std::int64_t position =
        (window % y.shape()[k + 1] * stride) + (tap % weight.shape()[k + 2] * dilation) - padding;
    if (position < 0 || position >= x.shape()[k + 1]) return std::nullopt;
    place += position * step;
    step *= x.shape()[k + 1];
    window /= y.shape()[k + 1];
    tap /= weight.shape()[k + 2];
  }
  return place;
}

/// Calls `visit` with the positions in the three arrays of each product's elements.
void for_each_product(const Convolution& convolution, const std::array<Tensor, 3>& arrays,
                      const std::function<void(std::array<std::int64_t, 3>)>& visit) {
  if (std::ranges::any_of(arrays, [](const Tensor& array) { return array.size() == 0; })) return;
  const auto& [x, weight, y] = arrays;
  const std::int64_t outputs = weight.shape()[0];
  const std::int64_t depth = weight.shape()[1];
  const std::int64_t taps = weight.size() / outputs / depth;
  const std::int64_t windows = y.size() / y.shape()[0] / outputs;
  for (std::int64_t row = 0; row < y.size() / outputs; ++row) {
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const auto place = source_of(convolution, arrays, row % windows, tap);
      if (!place) continue;
      const std::int64_t pixel =
          (row / windows * (x.size() / x.shape()[0])) + (*place * x.shape().back());
      for (std::int64_t o = 0; o < outputs; ++o) {
        const std::int64_t first = pixel + (o / (outputs / convolution.groups) * depth);
        for (std::int64_t c = 0; c < depth; ++c)
          visit({first + c, ((o * depth + c) * taps) + tap, (row * outputs) + o});
      }
    }
  }
}

void convolve(const Op& op, const Tensor& result, const Tensor& first, const Tensor& second) {
  const auto& convolution = op.as<ConvolutionAttributes>();
  const DType wide = is_float(result.dtype()) ? DType::f64 : result.dtype();
  std::vector<Scalar> sums(result.size(), Scalar::from_int(wide, 0));
  const std::size_t in_first = convolution.part == Convolution::input ? 1 : 0;
  const std::size_t in_second = convolution.part == Convolution::output ? 1 : 2;
  for_each_product(convolution, convolution.arrange(result, first, second), [&](auto at) {
    const std::array factors = {first.get(at[in_first]).cast(wide),
                                second.get(at[in_second]).cast(wide)};
    Scalar& sum = sums[at[convolution.part]];
    sum = combine(Combine::sum, sum, guarded_product(factors[0], factors[1], convolution.guards));
  });
  for (std::int64_t k = 0; k < result.size(); ++k) result.set(k, sums[k].cast(result.dtype()));
}

void evaluate_convolve(Evaluation& e) {
  Tensor result(e.op.result()->dtype(), e.shape, e.op.where);
  convolve(e.op, result, e.operands[0].tensor, e.operands[1].tensor);
  e.results = {std::move(result)};
}

void evaluate_convolve_into(Evaluation& e) {
  convolve(e.op, e.operands[0].tensor, e.operands[1].tensor, e.operands[2].tensor);
  if (e.operands.size() == 4) add_bias(e.operands[0].tensor, e.operands[3].tensor);
}

void transpose_convolve(const Op& op, Cotangents& cotangents) {
  Value* total = cotangents.total(op.result());
  if (!total) return;
  const auto& forward = op.as<ConvolutionAttributes>();
  Builder& builder = cotangents.builder();
  const auto arrays = forward.arrange(total, op.operands[0], op.operands[1]);
  const auto guards =
      forward.arrange(!cotangents.counts_everywhere(total), forward.guards[0], forward.guards[1]);
  for (const auto part : {Convolution::weight, Convolution::input, Convolution::output}) {
    if (part == forward.part || !cotangents.wants(arrays[part])) continue;
    ConvolutionAttributes attributes{{part, forward.groups, forward.axes}};
    Values others;
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      if (k == part) continue;
      attributes.guards[others.size()] = guards[k] || (k == forward.part && guards[part]);
      others.push_back(builder.cast_elements(arrays[k], total->dtype()));
    }
    cotangents.add(arrays[part], builder.emit(OpCode::convolve, others, attributes,
                                              {arrays[part]->type.with(total->dtype())}));
  }
}

constexpr std::array convolution_rows = {
    OpInfo{.code = OpCode::convolve,
           .name = "convolve",
           .traits = bilinear,
           .attributes = attributes_like<ConvolutionAttributes>,
           .infer = convolve_type,
           .evaluate = evaluate_convolve,
           .transpose = transpose_convolve},
    OpInfo{.code = OpCode::convolve_into,
           .name = "convolve_into",
           .traits = touches_reference,
           .attributes = attributes_like<ConvolutionAttributes>,
           .infer = convolve_into_type,
           .evaluate = evaluate_convolve_into},
};

}  // namespace

std::span<const ir::OpInfo> convolution_ops() { return convolution_rows; }

}  // namespace adjoin::ops
