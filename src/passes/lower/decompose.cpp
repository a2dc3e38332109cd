#include "passes/lower/decompose.h"

#include <limits>

#include "ir/cloner.h"
#include "passes/lower/moments.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// (x - mean) / sqrt(variance + epsilon), the mean and the variance.
Values normalised(const ReducedAxes& axes, Expr x, Expr epsilon, Centred centred) {
  const Moments moments = measure_moments(axes, x, centred, epsilon);
  const Expr count = axes.count().cast(x.dtype());
  // Emitted again for each use, so that fusion never has to store it.
  const auto offsets = [&] {
    const Expr scale = axes.spread(moments.scale);
    return centred == Centred::yes ? fma(x, scale, axes.spread(-moments.guess)) : x * scale;
  };
  const auto mean_of = [&](Expr terms, Expr sum) {
    return axes.sum(terms).apply(OpCode::with_value, sum) / count;
  };
  const Expr terms = offsets();
  Expr variance = mean_of(terms * terms, moments.squares);
  Expr mean(x.builder(), x.builder().zeros(variance.value()->type));
  Expr deviations = offsets();
  if (centred == Centred::yes) {
    const Expr error = mean_of(offsets(), moments.sum);
    const Expr difference = variance - error * error;
    Value* is_negative = x.builder().emit(OpCode::lt, {difference, x.like(0)},
                                          ConditionAttributes{.at_a_kink = true});
    variance = select(x.wrap(is_negative), x.like(0), difference);
    mean = (moments.guess + error) * moments.unit;
    deviations = deviations - axes.spread(error);
  }
  // A positive epsilon stays positive, so that equal elements give zeros.
  const Expr least = epsilon.apply(OpCode::min, x.dtype() == DType::f64
                                                    ? std::numeric_limits<double>::min()
                                                    : double{std::numeric_limits<float>::min()});
  const Expr margin = (epsilon * moments.scale * moments.scale).apply(OpCode::max, least);
  return {deviations * axes.spread(1.0 / (variance + margin).apply(OpCode::sqrt)), mean,
          variance * moments.unit * moments.unit};
}

class Decomposer : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::normalise) return copy(op);
    const auto& [axes, centred] = op.as<NormaliseAttributes>();
    const Values x = (*this)(op.operands);
    return normalised({builder(), x[0]->type.dims, axes}, {builder(), x[0]}, {builder(), x[1]},
                      centred ? Centred::yes : Centred::no);
  }
};

}  // namespace

Function decompose(const Function& function) { return rewrite_with<Decomposer>(function); }

}  // namespace adjoin::passes
