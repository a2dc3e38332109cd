// A norm measures x from a guess g at its mean. For any constant g,
//
//   mean = g + mean(x - g)      variance = mean((x - g)²) - mean(x - g)²
//
// so every derivative is exact with none through g, and both sums take one sweep, forward and
// backward. Little cancels, since a g that is the mean of an eighth of the elements lies within
// sqrt(8) deviations of the true one.
#include "passes/decompose.h"

#include <algorithm>

#include "ir/cloner.h"
#include "ir/expr.h"

namespace adjoin::passes {
namespace {

using namespace ir;

constexpr std::int64_t sampled_fraction = 8;
/// A smaller array is still in the cache for its second sweep.
constexpr std::int64_t smallest_sampled_array = 1 << 18;

class Norm {
 public:
  Norm(Builder& builder, const Op& op, Value* x)
      : builder_(builder),
        axes_(op.attributes.ints.begin() + 1, op.attributes.ints.end()),
        is_centred_(op.attributes.ints[0] != 0),
        x_(builder, x) {}

  Values emit(Value* epsilon) const {
    if (!is_centred_) {
      const Expr variance = mean_square(x_);
      return {scaled(x_, variance, epsilon), builder_.zeros(variance.value()->type), variance};
    }
    const Expr guess = mean(sample()).apply(OpCode::stop_gradient);
    // Made again for each use, so that it is never stored.
    const auto offsets = [&] { return x_ - spread(guess); };
    const Expr error = mean(offsets());
    const Expr difference = mean_square(offsets()) - error * error;
    const Expr variance = select(difference < 0.0, difference.like(0), difference);
    return {scaled(offsets() - spread(error), variance, epsilon), guess + error, variance};
  }

 private:
  Expr mean(Expr x) const {
    Expr count(builder_, builder_.integer(1));
    for (const std::int64_t axis : axes_) count = count * builder_.size(x.value()->type.dims[axis]);
    Value* sum = builder_.emit(OpCode::reduce, {x}, {.ints = axes_, .outputs = {Combine::sum}});
    return x.wrap(sum) / count.cast(x.dtype());
  }

  Expr mean_square(Expr x) const { return mean(x * x); }

  Expr scaled(Expr x, Expr variance, Value* epsilon) const {
    return x * spread(1.0 / (variance + epsilon).apply(OpCode::sqrt));
  }

  Expr view(Value* x, const Dims& dims, bool repeats_along_axes) const {
    Attributes attributes;
    std::int64_t next = 0;
    for (std::int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      const bool repeats = repeats_along_axes && std::ranges::binary_search(axes_, axis);
      attributes.ints.push_back(repeats ? -1 : next++);
      attributes.ints.push_back(repeats ? 0 : 1);
    }
    const Values operands = concat({x}, Values(x->type.rank(), builder_.integer(0)));
    return x_.wrap(builder_.emit(OpCode::view, operands, attributes, {{x->dtype(), dims}}));
  }

  Expr spread(Value* statistic) const { return view(statistic, x_.value()->type.dims, true); }

  Expr sample() const {
    const Type& type = x_.value()->type;
    if (axes_[0] != 0 || type.constant_size() < smallest_sampled_array) return x_;
    Dims dims = type.dims;
    dims[0] = 1 + ((dims[0].constant() - 1) / sampled_fraction);
    return view(x_, dims, false);
  }

  Builder& builder_;
  std::vector<std::int64_t> axes_;
  bool is_centred_;
  Expr x_;
};

class Decomposer : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::normalise) return copy(op);
    return Norm(builder(), op, (*this)(op.operands[0])).emit((*this)(op.operands[1]));
  }
};

}  // namespace

Function decompose(const Function& function) { return rewrite_with<Decomposer>(function); }

}  // namespace adjoin::passes
