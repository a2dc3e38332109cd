#include "passes/moments.h"

#include <algorithm>
#include <numeric>

namespace adjoin::passes {
namespace {

using namespace ir;

constexpr std::int64_t sampled_fraction = 8;
/// A smaller array is still in the cache for its second sweep.
constexpr std::int64_t smallest_sampled_array = 1 << 18;
/// So few squares are taken twice in any case, which costs less than a branch.
constexpr std::int64_t most_terms_without_branch = 8;

/// A sum of squares from 1 / `limit` to `limit` leaves room for its derivatives. Times `up` or
/// `down`, the largest element of any other vector has a square that is a normal number.
struct SafeRange {
  double limit;
  double up;
  double down;
  /// Around a larger mean, deviations with such tiny squares can only be zero.
  double largest_tiny_mean;
};

constexpr SafeRange f32_range{0x1p80, 0x1p90, 0x1p-80, 0x1p-15};
constexpr SafeRange f64_range{0x1p700, 0x1p650, 0x1p-650, 0x1p-290};

/// The guess, the sum and the squares, or only the squares.
Values take_sums(const ReducedAxes& axes, Expr x, Centred centred) {
  if (centred == Centred::no) return {axes.sum(x * x)};
  const auto [sampled_axes, sample] = axes.sample(x);
  const Expr guess = sampled_axes.mean(sample);
  // Made again for each use, so that it is never stored.
  const auto offsets = [&] { return x - axes.spread(guess); };
  const Expr sum = axes.sum(offsets());
  const Expr again = offsets();
  return {guess, sum, axes.sum(again * again)};
}

Expr is_below(Expr x, double bound) {
  return x.wrap(x.builder().emit(OpCode::lt, {x, x.like(bound)}, {.ints = {at_a_kink}}));
}

/// `sums`, but taken again wherever the scale is not 1.
Values retake_sums(const ReducedAxes& axes, Expr x, Centred centred, Value* scale,
                   const Values& sums, const Values& place = {}) {
  Builder& b = x.builder();
  if (place.size() < scale->type.rank()) {
    return b.for_loop(b.size(scale->type.dims[place.size()]), {},
                      std::vector(sums.size(), Combine::stack), [&](Value* i, const Values&) {
                        return retake_sums(axes, x, centred, scale, sums, concat(place, {i}));
                      });
  }
  const Expr own_scale(b, b.index(scale, place));
  Values first;
  for (Value* sum : sums) first.push_back(b.index(sum, place));
  const auto again = [&] {
    const auto [all_axes, terms] = axes.terms_at(x, place);
    return take_sums(all_axes, terms * own_scale, centred);
  };
  Value* is_usual = b.emit(OpCode::eq, {own_scale, own_scale.like(1)}, {.ints = {nearly_always}});
  return b.branch(is_usual, [&] { return first; }, again);
}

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
  return x.wrap(builder_->emit(OpCode::reduce, {x}, {.ints = axes_, .outputs = {Combine::sum}}));
}

Expr ReducedAxes::spread(Expr statistic) const {
  const std::size_t rank = statistic.value()->type.rank();
  if (rank == 0 || axes_.empty()) return statistic;
  Attributes attributes;
  std::int64_t next = 0;
  for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
    attributes.ints.push_back(is_reduced(axis) ? -1 : next++);
    attributes.ints.push_back(is_reduced(axis) ? 0 : 1);
  }
  const Values operands = concat({statistic}, Values(rank, builder_->integer(0)));
  return statistic.wrap(
      builder_->emit(OpCode::view, operands, attributes, {{statistic.dtype(), dims_}}));
}

Expr ReducedAxes::corner(Expr x, const Values& starts) const {
  Attributes attributes;
  for (std::int64_t axis = 0; axis < std::ssize(dims_); ++axis)
    attributes.ints.insert(attributes.ints.end(), {axis, 1});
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
  x = x.apply(OpCode::stop_gradient);
  Values sums = take_sums(axes, x, centred);
  const SafeRange range = x.dtype() == DType::f64 ? f64_range : f32_range;
  const Expr size = epsilon ? x.wrap(sums.back()) + epsilon : x.wrap(sums.back());
  const Expr is_moderate = is_below(size, range.limit);
  Expr is_tiny = is_below(size, 1 / range.limit);
  if (centred == Centred::yes)
    is_tiny = is_tiny & is_below(x.wrap(sums[0]).apply(OpCode::abs), range.largest_tiny_mean);
  const auto choose = [&](double if_tiny, double if_huge) {
    return select(is_moderate, select(is_tiny, x.like(if_tiny), x.like(1)), x.like(if_huge));
  };
  const Expr scale = choose(range.up, range.down);
  const Value* count = axes.count();
  sums = centred == Centred::no && count->is_constant() &&
                 count->scalar.as_int() <= most_terms_without_branch
             ? take_sums(axes, x * axes.spread(scale), centred)
             : retake_sums(axes, x, centred, scale, sums);
  const auto if_centred = [&](std::size_t k) {
    return centred == Centred::yes ? x.wrap(sums[k]) : x.like(0);
  };
  return {scale, choose(1 / range.up, 1 / range.down), if_centred(0), if_centred(1),
          x.wrap(sums.back())};
}

}  // namespace adjoin::passes
