#include "kernels/onednn/convolution.h"

#include <algorithm>
#include <span>

#include "kernels/dispatch.h"
#include "kernels/onednn/primitive.h"
#include "runtime/tensor.h"

namespace adjoin::kernels::onednn {
namespace {

using namespace runtime;

/// A plan holds two primitives: the convolution, and the reorder between oneDNN's layout of the
/// weight and ours.
constexpr std::size_t kernel_step = 0;
constexpr std::size_t reorder_step = 1;

/// oneDNN lists the channels as the second axis, whatever their order in memory.
Layout image_layout(Sizes sizes) {
  Sizes strides = dense_strides(sizes);
  std::rotate(sizes.begin() + 1, sizes.end() - 1, sizes.end());
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return layout(sizes, strides);
}

int weight_argument(const ConvolutionCall& call) {
  return call.part == ConvolutionCall::of_weight ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
}

class Planner {
 public:
  Planner(const ConvolutionCall& call, int threads) : call_(call), threads_(threads) {
    Sizes input = {call.images};
    Sizes output = {call.images};
    weight_ = {call.outputs / call.groups, call.channels / call.groups};
    if (call.groups > 1) weight_.insert(weight_.begin(), call.groups);
    for (const ConvolutionAxis& axis : std::span(call.axes).first(call.rank)) {
      input.push_back(axis.positions);
      output.push_back(axis.windows);
      weight_.push_back(axis.taps);
      strides_.push_back(axis.stride);
      gaps_.push_back(axis.dilation - 1);
      before_.push_back(axis.padding);
      after_.push_back(std::max<std::int64_t>(axis.reach() - axis.padding - axis.positions, 0));
    }
    input.push_back(call.channels);
    output.push_back(call.outputs);
    input_ = image_layout(input);
    output_ = image_layout(output);
    any_weight_ = layout(weight_);
  }

  std::vector<Primitive> plan() const {
    const Primitive kernel = call_.part == ConvolutionCall::of_output ? forward() : transposed();
    const Layout ours = layout(weight_, dense_strides(weight_));
    const const_dnnl_memory_desc_t theirs = kernel.layout_of(weight_argument(call_));
    return {kernel, call_.part == ConvolutionCall::of_weight
                        ? Primitive::reorder(threads_, theirs, ours.get())
                        : Primitive::reorder(threads_, ours.get(), theirs)};
  }

 private:
  Primitive forward() const {
    static decltype(dnnl_convolution_forward_primitive_desc_create)* const describe =
        Symbol("dnnl_convolution_forward_primitive_desc_create");
    const Layout bias = call_.bias ? layout({call_.outputs}, {1}) : nullptr;
    return {threads_, [&](dnnl_primitive_desc_t* description, dnnl_primitive_attr_t attributes) {
              return describe(description, engine(), dnnl_forward_inference,
                              dnnl_convolution_direct, input_.get(), any_weight_.get(), bias.get(),
                              output_.get(), strides_.data(), gaps_.data(), before_.data(),
                              after_.data(), attributes);
            }};
  }

  Primitive transposed() const {
    static decltype(dnnl_convolution_backward_data_primitive_desc_create)* const of_input =
        Symbol("dnnl_convolution_backward_data_primitive_desc_create");
    static decltype(dnnl_convolution_backward_weights_primitive_desc_create)* const of_weight =
        Symbol("dnnl_convolution_backward_weights_primitive_desc_create");
    return {threads_, [&](dnnl_primitive_desc_t* description, dnnl_primitive_attr_t attributes) {
              if (call_.part == ConvolutionCall::of_input) {
                return of_input(description, engine(), dnnl_convolution_direct, input_.get(),
                                any_weight_.get(), output_.get(), strides_.data(), gaps_.data(),
                                before_.data(), after_.data(), nullptr, attributes);
              }
              return of_weight(description, engine(), dnnl_convolution_direct, input_.get(),
                               any_weight_.get(), nullptr, output_.get(), strides_.data(),
                               gaps_.data(), before_.data(), after_.data(), nullptr, attributes);
            }};
  }

  const ConvolutionCall& call_;
  int threads_;
  Sizes weight_;
  Sizes strides_;
  Sizes gaps_;
  Sizes before_;
  Sizes after_;
  Layout input_;
  Layout output_;
  Layout any_weight_;
};

Plan plan_for(const ConvolutionCall& call, int threads) {
  Sizes key = {dnnl_convolution, threads,       call.part,    call.groups,
               call.images,      call.channels, call.outputs, call.bias != nullptr};
  for (const auto& [positions, windows, taps, stride, dilation, padding] :
       std::span(call.axes).first(call.rank)) {
    key.insert(key.end(), {positions, windows, taps, stride, dilation, padding});
  }
  return cached(key, [&] { return Planner(call, threads).plan(); });
}

/// A weight, reordered into the layout that a plan's convolution needs.
struct Packed {
  Packed(const Plan& for_plan, const float* weight) : plan(for_plan), elements(layout()) {
    (*plan)[reorder_step].run({{DNNL_ARG_FROM, weight}, {DNNL_ARG_TO, elements.data()}});
  }
  const_dnnl_memory_desc_t layout() const { return (*plan)[reorder_step].layout_of(DNNL_ARG_TO); }

  Plan plan;
  Scratch elements;
};

std::shared_ptr<const Packed> pack(const ConvolutionCall& call, const Plan& plan,
                                   PackedWeights* kept) {
  const PackedWeights::Key key(call.weight, call.part);
  auto packed = std::static_pointer_cast<const Packed>(kept ? kept->find(key) : nullptr);
  if (packed && are_equal(packed->layout(), (*plan)[kernel_step].layout_of(DNNL_ARG_WEIGHTS)))
    return packed;
  packed = std::make_shared<const Packed>(plan, call.weight);
  if (kept) kept->keep(key, packed);
  return packed;
}

}  // namespace

void convolve(const ConvolutionCall& call, int threads, PackedWeights* packed) {
  const Plan plan = plan_for(call, threads);
  const Primitive& kernel = (*plan)[kernel_step];
  if (call.part == ConvolutionCall::of_weight) {
    const Scratch sums(kernel.layout_of(DNNL_ARG_DIFF_WEIGHTS));
    kernel.run({{DNNL_ARG_SRC, call.input},
                {DNNL_ARG_DIFF_DST, call.output},
                {DNNL_ARG_DIFF_WEIGHTS, sums.data()}});
    (*plan)[reorder_step].run({{DNNL_ARG_FROM, sums.data()}, {DNNL_ARG_TO, call.weight}});
    return;
  }
  const std::shared_ptr<const Packed> weight = pack(call, plan, packed);
  const bool is_forward = call.part == ConvolutionCall::of_output;
  kernel.run({{is_forward ? DNNL_ARG_SRC : DNNL_ARG_DIFF_SRC, call.input},
              {DNNL_ARG_WEIGHTS, weight->elements.data()},
              {DNNL_ARG_BIAS, call.bias},
              {is_forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, call.output}});
}

}  // namespace adjoin::kernels::onednn
