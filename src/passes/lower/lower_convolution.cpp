// Each part is a nest of sums, whose last two loops make a small matrix product that the schedule
// tiles. They work on a padded input, so that they need no tests, and on a copy of the weight whose
// last axis is that of the SIMD lanes.
#include "passes/lower/lower_convolution.h"

#include "ir/expr.h"

namespace adjoin::passes {
namespace {

using namespace ir;

class ConvolutionLoops {
 public:
  ConvolutionLoops(Builder& builder, const Convolution& convolution, Guards guards,
                   const std::array<Type, 3>& types)
      : b_(builder),
        guards_(guards),
        axes_(convolution.axes),
        input_(types[Convolution::input]),
        weight_(types[Convolution::weight]),
        output_(types[Convolution::output]),
        taps_(weight_.dims.begin() + 2, weight_.dims.end()),
        groups_(convolution.groups),
        depth_(weight_.dims[1].constant()),
        width_(weight_.dims[0].constant() / groups_) {}

  Value* output(Value* x, Value* weight) const {
    Value* padded = pad(x);
    Value* filters = pack(weight);
    Value* grouped = b_.tabulate(concat_dims(windows(), {groups_, width_}), [&](const Values& at) {
      const auto product = [&](const Values& inner) -> Value* {
        const Term term{.window = {at.begin(), at.end() - 2},
                        .tap = {inner.begin(), inner.end() - 1},
                        .group = at[at.size() - 2],
                        .channel = inner.back(),
                        .output = at.back()};
        Value* element = b_.index(padded, in_padded(term));
        return b_.product(element, filter(filters, packed_dims(), in_packed(term)), guards_);
      };
      return b_.tabulate(concat_dims(taps_, {depth_}), product, Combine::sum);
    });
    return b_.emit(OpCode::reshape, {grouped}, {}, {output_});
  }

  /// Each tap of each window adds one sum over the outputs to each of its channels.
  Value* input(Value* weight, Value* y) const {
    const Dims layout = concat_dims(taps_, {groups_, width_, depth_});
    Value* filters = copied(layout, [&](const Values& at) {
      const auto rest = at.end() - 3;
      return b_.index(weight,
                      concat({Expr(b_, rest[0]) * width_ + rest[1], rest[2]}, {at.begin(), rest}));
    });
    Value* sums = b_.emit(OpCode::acc_open, {b_.zeros({y->dtype(), padded_dims()})});
    // The windows of a row come next to the channels, since they share the filter.
    const Dims rows(output_.dims.begin(), output_.dims.end() - 2);
    b_.for_each(
        concat_dims(concat_dims(rows, taps_), {groups_, windows().back(), depth_}),
        [&](const Values& at) {
          const auto taps = at.begin() + std::ssize(rows);
          const auto rest = at.end() - 3;
          Term term{concat({at.begin(), taps}, {rest[1]}), {taps, rest}, rest[0], rest[2], nullptr};
          const auto product = [&](const Values& output) {
            term.output = output[0];
            Value* tap =
                filter(filters, layout, concat(term.tap, {term.group, term.output, term.channel}));
            return b_.product(tap, b_.index(y, in_output(term)), guards_);
          };
          b_.write(OpCode::acc_add, sums, b_.tabulate({width_}, product, Combine::sum),
                   in_padded(term));
        });
    return cropped(b_.emit(OpCode::acc_close, {sums}));
  }

  /// Each row of windows adds one sum to each element of the weight.
  Value* weight(Value* x, Value* y) const {
    Value* padded = pad(x);
    Value* sums = b_.emit(OpCode::acc_open, {b_.zeros({y->dtype(), packed_dims()})});
    const Dims rows(output_.dims.begin(), output_.dims.end() - 2);
    b_.for_each(concat_dims(rows, packed_dims()), [&](const Values& at) {
      const auto taps = at.begin() + std::ssize(rows);
      const auto rest = at.end() - 3;
      Term term{{}, {taps, rest}, rest[0], rest[1], rest[2]};
      const auto product = [&](const Values& window) {
        term.window = concat({at.begin(), taps}, window);
        Value* element = b_.index(padded, in_padded(term));
        return b_.product(element, b_.index(y, in_output(term)), guards_);
      };
      b_.write(OpCode::acc_add, sums, b_.tabulate({windows().back()}, product, Combine::sum),
               in_packed(term));
    });
    Value* packed = b_.emit(OpCode::acc_close, {sums});
    Value* grouped =
        b_.tabulate(concat_dims({groups_, width_, depth_}, taps_), [&](const Values& at) {
          return b_.index(packed, concat({at.begin() + 3, at.end()}, {at[0], at[2], at[1]}));
        });
    return b_.emit(OpCode::reshape, {grouped}, {}, {weight_});
  }

 private:
  /// The indices of one product. `window` starts with the image.
  struct Term {
    Values window;
    Values tap;
    Value* group;
    Value* channel;
    Value* output;
  };

  Dims windows() const { return {output_.dims.begin(), output_.dims.end() - 1}; }
  Dims packed_dims() const { return concat_dims(taps_, {groups_, depth_, width_}); }

  Dims padded_dims() const {
    Dims dims = input_.dims;
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      const auto [stride, dilation, padding] = axes_[k];
      const Expr reached = (Expr(b_, b_.size(output_.dims[k + 1])) - 1) * stride +
                           (((taps_[k].constant() - 1) * dilation) + 1);
      const Expr size = Expr(b_, b_.size(dims[k + 1])).apply(OpCode::max, 0);
      dims[k + 1] = (size + padding).apply(OpCode::max, reached).value();
    }
    return dims;
  }

  Value* pad(Value* x) const {
    const Dims dims = padded_dims();
    if (dims == input_.dims) return x;
    return b_.tabulate(dims, [&](Values at) {
      Expr is_inside(b_, b_.constant(Scalar::from_bool(true)));
      for (std::size_t k = 0; k < axes_.size(); ++k) {
        const Expr position = Expr(b_, at[k + 1]) - axes_[k].padding;
        is_inside =
            is_inside & (position.like(0) <= position) & (position < b_.size(input_.dims[k + 1]));
        at[k + 1] = position;
      }
      return b_.branch(
          is_inside, [&] { return Values{b_.index(x, at)}; },
          [&] { return Values{b_.constant(x->dtype(), 0)}; })[0];
    });
  }

  /// A copy of the weight as one matrix, whose reshape keeps it from being folded into its reads.
  Value* copied(const Dims& layout, const Builder::Element& element) const {
    const Type rows{weight_.dtype, {layout.begin(), layout.end() - 1}};
    const Type matrix{weight_.dtype, {rows.constant_size().value(), layout.back()}};
    return b_.emit(OpCode::reshape, {b_.tabulate(layout, element)}, {}, {matrix});
  }

  Value* filter(Value* matrix, const Dims& layout, const Values& at) const {
    Expr row(b_, at[0]);
    for (std::size_t axis = 1; axis + 1 < at.size(); ++axis)
      row = row * layout[axis].constant() + at[axis];
    return b_.index(matrix, {row, at.back()});
  }

  Value* pack(Value* weight) const {
    return copied(packed_dims(), [&](const Values& at) {
      const auto rest = at.end() - 3;
      Value* output = Expr(b_, rest[0]) * width_ + rest[2];
      return b_.index(weight, concat({output, rest[1]}, {at.begin(), rest}));
    });
  }

  Values in_padded(const Term& term) const {
    Values at = term.window;
    for (std::size_t k = 0; k < axes_.size(); ++k)
      at[k + 1] = Stepping{axes_[k].stride, axes_[k].dilation}.source(b_, at[k + 1], term.tap[k]);
    return concat(at, {Expr(b_, term.group) * depth_ + term.channel});
  }

  static Values in_packed(const Term& term) {
    return concat(term.tap, {term.group, term.channel, term.output});
  }

  Values in_output(const Term& term) const {
    return concat(term.window, {Expr(b_, term.group) * width_ + term.output});
  }

  /// Without the padding.
  Value* cropped(Value* sums) const {
    return b_.tabulate(input_.dims, [&](Values at) {
      for (std::size_t k = 0; k < axes_.size(); ++k)
        at[k + 1] = Expr(b_, at[k + 1]) + axes_[k].padding;
      return b_.index(sums, at);
    });
  }

  Builder& b_;
  Guards guards_;
  std::vector<Stepping> axes_;
  Type input_;
  Type weight_;
  Type output_;
  Dims taps_;
  std::int64_t groups_;
  /// The numbers of input and of output channels in a group.
  std::int64_t depth_;
  std::int64_t width_;
};

}  // namespace

Value* lower_convolution(Builder& builder, const Convolution& convolution, Guards guards,
                         const Values& operands, const Type& result) {
  const ConvolutionLoops loops(builder, convolution, guards,
                               convolution.arrange(result, operands[0]->type, operands[1]->type));
  if (convolution.part == Convolution::input) return loops.input(operands[0], operands[1]);
  if (convolution.part == Convolution::weight) return loops.weight(operands[0], operands[1]);
  return loops.output(operands[0], operands[1]);
}

}  // namespace adjoin::passes
