#include "passes/lower/moments.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include "ir/norms.h"
#include "support/machine.h"
#include "support/non_finite.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// The mean is guessed from one row in so many, which adds little to the one full sweep.
constexpr std::int64_t sampled_fraction = 8;
/// A smaller array is still in the cache for its second sweep.
constexpr std::int64_t smallest_sampled_array = any_machine.caches.l2_bytes / sizeof(float);

/// A sum of squares between 1 / `limit` and `limit` leaves room for its derivatives. Outside that
/// range the elements are multiplied by `up` or `down`, which makes the largest square a normal
/// number.
struct SafeRange {
  double limit;
  double up;
  double down;
  /// If the mean is larger than this, a tiny sum of squares means that all deviations are zero.
  double largest_tiny_mean;
};

constexpr SafeRange f32_range{0x1p80, 0x1p90, 0x1p-80, 0x1p-15};
constexpr SafeRange f64_range{0x1p700, 0x1p650, 0x1p-650, 0x1p-290};

/// Gives the guess, the sum and the sum of squares if `centred`, and otherwise only the last.
Values take_sums(const ReducedAxes& axes, Expr x, Centred centred) {
  if (centred == Centred::no) return {axes.sum(x * x)};
  const auto [sampled_axes, sample] = axes.sample(x);
  const Expr guess = sampled_axes.mean(sample);
  // Emitted again for each use, so that fusion never has to store it.
  const auto offsets = [&] { return x - axes.spread(guess); };
  const Expr sum = axes.sum(offsets());
  const Expr again = offsets();
  return {guess, sum, axes.sum(again * again)};
}

Expr is_below(Expr x, double bound) {
  return x.wrap(
      x.builder().emit(OpCode::lt, {x, x.like(bound)}, ConditionAttributes{.at_a_kink = true}));
}

/// A power of two near 1 / `size` that is a normal number, as its reciprocal is.
Expr inverse_power_of_two(Expr size) {
  const bool is_wide = size.dtype() == DType::f64;
  const double least =
      is_wide ? std::numeric_limits<double>::min() : double{std::numeric_limits<float>::min()};
  const Expr within = size.apply(OpCode::max, least).apply(OpCode::min, 1 / least).cast(DType::f64);
  const Expr exponent = within.bitcast(DType::i64) & within.like(infinity).bitcast(DType::i64);
  return (1.0 / exponent.bitcast(DType::f64)).cast(size.dtype());
}

class Rescaler {
 public:
  Rescaler(const ReducedAxes& axes, Expr x, Centred centred, Value* epsilon)
      : axes_(axes),
        x_(x),
        centred_(centred),
        epsilon_(epsilon),
        range_(x.dtype() == DType::f64 ? f64_range : f32_range),
        sums_(take_sums(axes, x, centred)) {}

  /// Gives the scale, its reciprocal, and the sums of the scaled elements.
  Values run(const Values& place = {}) const {
    Builder& b = x_.builder();
    const Dims& kept = sums_[0]->type.dims;
    if (place.size() < kept.size()) {
      return b.for_loop(b.size(kept[place.size()]), {},
                        std::vector(2 + sums_.size(), Combine::stack),
                        [&](Value* i, const Values&) { return run(concat(place, {i})); });
    }
    Values first;
    for (Value* sum : sums_) first.push_back(b.index(sum, place));
    const Expr size = epsilon_ ? x_.wrap(first.back()) + epsilon_ : x_.wrap(first.back());
    Expr is_tiny = is_below(size, 1 / range_.limit);
    if (centred_ == Centred::yes)
      is_tiny = is_tiny & is_below(x_.wrap(first[0]).apply(OpCode::abs), range_.largest_tiny_mean);
    Value* is_usual = b.emit(OpCode::bit_and, {is_below(size, range_.limit), ~is_tiny},
                             ConditionAttributes{.at_a_kink = true, .nearly_always = true});
    return b.branch(
        is_usual, [&] { return concat({x_.like(1), x_.like(1)}, first); },
        [&] { return retake(place, select(is_tiny, x_.like(range_.up), x_.like(range_.down))); });
  }

 private:
  Values retake(const Values& place, Expr scale) const {
    const auto [all_axes, terms] = axes_.terms_at(x_, place);
    Values sums = take_sums(all_axes, terms * scale, centred_);
    if (epsilon_) return concat({scale, 1.0 / scale}, sums);
    // Scaling the norm to about 1 keeps its derivatives in range for any tangent that is in range.
    const Expr root = x_.wrap(sums.back()).apply(OpCode::sqrt);
    const Expr best = select(is_at_tip(root), root.like(1), inverse_power_of_two(root / scale));
    for (Value*& sum : sums) sum = best / scale * sum;
    sums.back() = best / scale * sums.back();
    return concat({best, 1.0 / best}, sums);
  }

  const ReducedAxes& axes_;
  Expr x_;
  Centred centred_;
  Value* epsilon_;
  SafeRange range_;
  Values sums_;
};

}  // namespace

bool ReducedAxes::is_reduced(std::size_t axis) const {
  return std::ranges::binary_search(axes_, static_cast<std::int64_t>(axis));
}

Expr ReducedAxes::count() const {
  Expr count(*builder_, builder_->integer(1));
  for (const std::int64_t axis : axes_) count = count * builder_->size(dims_[axis]);
  return count;
}

Expr ReducedAxes::sum(Expr x) const {
  if (axes_.empty()) return x;
  return x.wrap(builder_->emit(OpCode::reduce, {x}, ReduceAttributes{axes_, Combine::sum}));
}

Expr ReducedAxes::spread(Expr statistic) const {
  const std::size_t rank = statistic.value()->type.rank();
  if (rank == 0 || axes_.empty()) return statistic;
  ViewAttributes attributes;
  std::int64_t next = 0;
  for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
    attributes.add_axis(is_reduced(axis) ? ViewAttributes::repeated : next++,
                        is_reduced(axis) ? 0 : 1);
  }
  const Values operands = concat({statistic}, Values(rank, builder_->integer(0)));
  return statistic.wrap(
      builder_->emit(OpCode::view, operands, attributes, {{statistic.dtype(), dims_}}));
}

Expr ReducedAxes::corner(Expr x, const Values& starts) const {
  const auto attributes = ViewAttributes::keeping_axes(dims_.size());
  return x.wrap(
      builder_->emit(OpCode::view, concat({x}, starts), attributes, {{x.dtype(), dims_}}));
}

std::pair<ReducedAxes, Expr> ReducedAxes::sample(Expr x) const {
  if (!is_reduced(0) || x.value()->type.constant_size() < smallest_sampled_array) return {*this, x};
  ReducedAxes fewer = *this;
  fewer.dims_[0] = 1 + ((dims_[0].constant() - 1) / sampled_fraction);
  return {fewer, fewer.corner(x, Values(dims_.size(), builder_->integer(0)))};
}

std::pair<ReducedAxes, Expr> ReducedAxes::terms_at(Expr x, const Values& place) const {
  if (place.empty()) return {*this, x};
  ReducedAxes all(*builder_, dims_, std::vector<std::int64_t>(dims_.size()));
  std::iota(all.axes_.begin(), all.axes_.end(), 0);
  Values starts;
  auto next = place.begin();
  for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
    starts.push_back(is_reduced(axis) ? builder_->integer(0) : *next++);
    if (!is_reduced(axis)) all.dims_[axis] = 1;
  }
  return {all, all.corner(x, starts)};
}

Moments measure_moments(const ReducedAxes& axes, Expr x, Centred centred, Value* epsilon) {
  const Values all = Rescaler(axes, x.apply(OpCode::stop_gradient), centred, epsilon).run();
  const auto if_centred = [&](std::size_t k) {
    return centred == Centred::yes ? x.wrap(all[k]) : x.like(0);
  };
  return {x.wrap(all[0]), x.wrap(all[1]), if_centred(2), if_centred(3), x.wrap(all.back())};
}

}  // namespace adjoin::passes
