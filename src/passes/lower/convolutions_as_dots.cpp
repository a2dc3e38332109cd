// For each group, a row of a matrix is an image and a window, and a column is a tap and a channel.
#include "passes/lower/convolutions_as_dots.h"

#include "ir/cloner.h"
#include "ir/expr.h"

namespace adjoin::passes {
namespace {

using namespace ir;

class WindowMatrices {
 public:
  WindowMatrices(Builder& builder, const Convolution& convolution, Guards guards,
                 const std::array<Type, 3>& types)
      : b_(builder),
        guards_(convolution.part == Convolution::input ? Guards{guards[1], guards[0]} : guards),
        axes_(convolution.axes),
        input_(types[Convolution::input]),
        weight_(types[Convolution::weight]),
        output_(types[Convolution::output]),
        windows_(output_.dims.begin(), output_.dims.end() - 1),
        taps_(weight_.dims.begin() + 2, weight_.dims.end()),
        groups_(convolution.groups),
        depth_(weight_.dims[1].constant()),
        width_(weight_.dims[0].constant() / groups_),
        rows_(product(windows_)),
        columns_(product(concat_dims(taps_, {depth_}))) {}

  Value* output(Value* x, Value* weight) const {
    Value* products = dots(gather(x), filters(weight), {false, false});
    if (groups_ == 1) return reshaped(products, output_.dims);
    return reshaped(swap_first_axes(products), output_.dims);
  }

  Value* weight(Value* x, Value* y) const {
    Value* sums = reshaped(dots(gather(x), by_group(y), {true, false}), filter_dims());
    Value* grouped =
        b_.tabulate(concat_dims({groups_, width_, depth_}, taps_), [&](const Values& at) {
          return b_.index(sums,
                          concat(concat({at[0]}, {at.begin() + 3, at.end()}), {at[2], at[1]}));
        });
    return reshaped(grouped, weight_.dims);
  }

  Value* input(Value* weight, Value* y) const {
    Value* terms = reshaped(dots(by_group(y), filters(weight), {false, true}), window_dims());
    const Dims positions(input_.dims.begin(), input_.dims.end() - 1);
    Value* grouped = b_.tabulate(concat_dims(positions, {groups_, depth_}), [&](const Values& at) {
      const auto term = [&](const Values& tap) {
        Values window = {at[at.size() - 2], at[0]};
        Expr exists(b_, b_.constant(Scalar::from_bool(true)));
        for (std::size_t k = 0; k < axes_.size(); ++k) {
          const auto [stride, dilation, padding] = axes_[k];
          const Expr start = Expr(b_, at[k + 1]) + padding - Expr(b_, tap[k]) * dilation;
          const Expr number = start / stride;
          exists = exists & equal(number * stride, start) & lies_within(number, windows_[k + 1]);
          window.push_back(number);
        }
        return read_if(exists, terms, concat(concat(window, tap), {at.back()}));
      };
      return b_.tabulate(taps_, term, Combine::sum);
    });
    return reshaped(grouped, input_.dims);
  }

 private:
  Dim product(const Dims& dims) const {
    Expr total(b_, b_.integer(1));
    for (const Dim dim : dims) total = total * Expr(b_, b_.size(dim)).apply(OpCode::max, 0);
    return total.value();
  }

  Dims window_dims() const {
    return concat_dims(concat_dims({groups_}, windows_), concat_dims(taps_, {depth_}));
  }
  Dims filter_dims() const { return concat_dims(concat_dims({groups_}, taps_), {depth_, width_}); }

  Value* reshaped(Value* x, Dims dims) const {
    return b_.emit(OpCode::reshape, {x}, {}, {{x->dtype(), std::move(dims)}});
  }

  Expr lies_within(Expr i, Dim size) const { return (i.like(0) <= i) & (i < b_.size(size)); }

  Value* read_if(Value* exists, Value* array, const Values& at) const {
    return b_.branch(
        exists, [&] { return Values{b_.index(array, at)}; },
        [&] { return Values{b_.constant(array->dtype(), 0)}; })[0];
  }

  Value* swap_first_axes(Value* x) const {
    const Dims& dims = x->type.dims;
    return b_.tabulate({dims[1], dims[0], dims[2]},
                       [&](const Values& at) { return b_.index(x, {at[1], at[0], at[2]}); });
  }

  /// [group, row, column]
  Value* gather(Value* x) const {
    Value* windows = b_.tabulate(window_dims(), [&](const Values& at) {
      Values source = {at[1]};
      Expr exists(b_, b_.constant(Scalar::from_bool(true)));
      for (std::size_t k = 0; k < axes_.size(); ++k) {
        const Expr position(b_, axes_[k].source(b_, at[k + 2], at[k + 2 + axes_.size()]));
        exists = exists & lies_within(position, input_.dims[k + 1]);
        source.push_back(position);
      }
      return read_if(exists, x, concat(source, {Expr(b_, at[0]) * depth_ + at.back()}));
    });
    return reshaped(windows, {groups_, rows_, columns_});
  }

  /// [group, column, output]
  Value* filters(Value* weight) const {
    Value* packed = b_.tabulate(filter_dims(), [&](const Values& at) {
      Value* output = Expr(b_, at[0]) * width_ + at.back();
      return b_.index(weight, concat({output, at[at.size() - 2]}, {at.begin() + 1, at.end() - 2}));
    });
    return reshaped(packed, {groups_, columns_, width_});
  }

  /// [group, row, output]
  Value* by_group(Value* y) const {
    if (groups_ == 1) return reshaped(y, {1, rows_, width_});
    return swap_first_axes(reshaped(y, {rows_, groups_, width_}));
  }

  /// One dot for each group. With a single group there is no loop over them.
  Value* dots(Value* a, Value* b, std::array<bool, 2> transposed) const {
    const auto dot = [&](const Values& group) {
      const auto matrix = [&](Value* x) {
        return groups_ == 1 ? reshaped(x, x->type.inner().dims) : b_.index(x, group);
      };
      return b_.emit(OpCode::dot, {matrix(a), matrix(b)},
                     DotAttributes{.transposed = transposed, .guards = guards_});
    };
    return groups_ == 1 ? dot({}) : b_.tabulate({groups_}, dot);
  }

  Builder& b_;
  /// Which factors of the dots are guarded.
  Guards guards_;
  std::vector<Stepping> axes_;
  Type input_;
  Type weight_;
  Type output_;
  /// The number of images, and then of windows along each axis.
  Dims windows_;
  Dims taps_;
  std::int64_t groups_;
  /// The numbers of input and of output channels in a group.
  std::int64_t depth_;
  std::int64_t width_;
  Dim rows_;
  Dim columns_;
};

class ConvolutionRewriter : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::convolve) return copy(op);
    const Values x = (*this)(op.operands);
    const auto& convolution = op.as<ConvolutionAttributes>();
    const WindowMatrices matrices(
        builder(), convolution, guards_of(op.attributes),
        convolution.arrange((*this)(op.result()->type), x[0]->type, x[1]->type));
    if (convolution.part == Convolution::input) return {matrices.input(x[0], x[1])};
    if (convolution.part == Convolution::weight) return {matrices.weight(x[0], x[1])};
    return {matrices.output(x[0], x[1])};
  }
};

}  // namespace

Function convolutions_as_dots(const Function& function) {
  return rewrite_with<ConvolutionRewriter>(function);
}

}  // namespace adjoin::passes
