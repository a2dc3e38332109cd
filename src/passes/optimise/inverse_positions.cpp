#include "passes/optimise/inverse_positions.h"

#include <algorithm>

#include "ir/expr.h"
#include "ir/loop.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Iterations that all reach one element, as those of an edge's padding do, are a term each.
constexpr std::int64_t most_repeated_positions = 4;

/// Empty if a segment has no inverse.
std::vector<std::vector<Segment>> in_layers(const std::vector<Segment>& segments) {
  std::vector<Segment> parts;
  for (const Segment& segment : segments) {
    if (std::abs(segment.slope) == 1) {
      parts.push_back(segment);
    } else if (segment.end - segment.first <= most_repeated_positions) {
      for (std::int64_t i = segment.first; i < segment.end; ++i)
        parts.push_back({i, i + 1, 1, segment.at(i) - i});
    } else {
      return {};
    }
  }
  std::ranges::stable_sort(parts, {}, [](const Segment& part) { return part.range().low; });
  std::vector<std::vector<Segment>> layers;
  for (const Segment& part : parts) {
    const auto with_room = std::ranges::find_if(layers, [&](const std::vector<Segment>& layer) {
      return layer.back().range().high < part.range().low;
    });
    (with_room == layers.end() ? layers.emplace_back() : *with_room).push_back(part);
  }
  return layers;
}

Expr iteration_at(const std::vector<Segment>& layer, Expr position) {
  const auto inverse = [&](const Segment& part) {
    return part.slope > 0 ? position - part.offset : -position + part.offset;
  };
  Expr iteration = inverse(layer[0]);
  for (const Segment& part : std::span(layer).subspan(1))
    iteration = select(position < part.range().low, iteration, inverse(part));
  return iteration;
}

Expr is_reached(const std::vector<Segment>& layer, Expr position) {
  Expr reached = position.wrap(position.builder().constant(Scalar::from_bool(false)));
  for (auto part = layer.begin(); part != layer.end();) {
    Range run = part->range();
    for (++part; part != layer.end() && part->range().low == run.high + 1; ++part)
      run.high = part->range().high;
    reached = ((position.wrap(position.builder().integer(run.low)) <= position) &
               (position < run.high + 1)) |
              reached;
  }
  return reached;
}

}  // namespace

std::vector<const Op*> loops_around(const Op& add) {
  std::vector<const Op*> loops;
  for (const Block* block = add.block; block != add.operands[0]->block; block = block->outer) {
    if (is_loop(*block->owner)) loops.insert(loops.begin(), block->owner);
  }
  return loops;
}

std::optional<InversePositions> InversePositions::of(const Op& add, PiecewiseForms& forms) {
  InversePositions inverse;
  std::vector<const Value*> unused;
  for (const Op* loop : loops_around(add)) {
    if (!Loop(*loop).is_tabulate()) return std::nullopt;
    unused.push_back(Loop(*loop).index());
    inverse.counts_.push_back(Loop(*loop).constant_count().value_or(0));
  }
  for (const Value* position : add.operands_from(2)) {
    Piecewise form = forms.of(position);
    if (!form) return std::nullopt;
    Axis& axis = inverse.axes_.emplace_back();
    if (form.index) {
      const auto loop = std::ranges::find(unused, form.index);
      if (loop == unused.end()) return std::nullopt;
      *loop = nullptr;
      axis.loop = loop - unused.begin();
      inverse.is_shifted_ |= position != form.index;
    } else {
      form.segments[0].end = 1;
    }
    axis.layers = in_layers(form.segments);
    if (axis.layers.empty()) return std::nullopt;
  }
  if (std::ranges::count(unused, nullptr) < std::ssize(unused)) return std::nullopt;
  return inverse;
}

double InversePositions::iterations() const {
  double iterations = 1;
  for (const std::int64_t count : counts_) iterations *= static_cast<double>(count);
  return iterations;
}

std::size_t InversePositions::most_terms() const {
  std::size_t terms = 1;
  for (const Axis& axis : axes_) terms = std::min<std::size_t>(terms * axis.layers.size(), 1 << 20);
  return terms;
}

bool InversePositions::is_permuted() const {
  std::size_t next = 0;
  return std::ranges::any_of(axes_,
                             [&](const Axis& axis) { return axis.loop && axis.loop != next++; });
}

Values InversePositions::read(Builder& builder, Value* terms, const Values& indices) const {
  Values values;
  for (std::size_t k = 0; k < most_terms(); ++k) {
    Values iterations(counts_.size());
    Expr is_inside(builder, builder.constant(Scalar::from_bool(true)));
    std::size_t choices = k;
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      const Axis& axis = axes_[a];
      const Layer& layer = axis.layers[choices % axis.layers.size()];
      choices /= axis.layers.size();
      if (axis.loop) iterations[*axis.loop] = iteration_at(layer, {builder, indices[a]});
      is_inside = is_inside & is_reached(layer, {builder, indices[a]});
    }
    values.push_back(builder.branch(
        is_inside, [&] { return Values{builder.index(terms, iterations)}; },
        [&] { return Values{builder.constant(terms->dtype(), 0)}; })[0]);
  }
  return values;
}

}  // namespace adjoin::passes
