// Pooling, as loops with the channels innermost, which is the layout that a convolution gives.
#include <algorithm>

#include "ir/expr.h"
#include "ir/loop.h"
#include "library/compose.h"
#include "library/nn/windows.h"
#include "support/non_finite.h"

namespace adjoin::nn {
namespace {

using ir::Builder;
using ir::Combine;
using ir::Expr;
using ir::Value;
using ir::Values;
using library::Sliding;

class Pooling {
 public:
  Pooling(std::string_view name, const Array& x, const PerAxis& window, const PoolOptions& options)
      : axes_(library::slidings(
            library::for_each_axis(window, library::spatial_rank(x, name), 1, "the window"),
            options.stride.value_or(window), options.dilation, options.padding,
            options.padding_after)),
        keeps_overhang_(options.ceil_mode),
        counts_padding_(options.count_padding) {
    for (const Sliding& axis : axes_) {
      taps_ *= axis.window;
      if (const std::int64_t most = std::max(axis.padding, axis.padding_after);
          most >= axis.reach()) {
        library::reject(ErrorKind::value,
                        "{} with a padding of {} would have windows of {} that hold only padding; "
                        "use less, or pad with aj::pad",
                        name, most, axis.reach());
      }
    }
  }

  Value* emit(Builder& builder, Value* x, Combine combine) const {
    const std::size_t last = x->type.rank() - 1;
    Value* image = trace::move_axis(builder, x, 1, last);
    ir::Dims dims = image->type.dims;
    for (std::size_t k = 0; k < axes_.size(); ++k)
      dims[k + 1] = library::count_windows(builder, dims[k + 1], axes_[k], keeps_overhang_);
    Value* pooled = builder.tabulate(dims, [&](const Values& at) -> Value* {
      // One loop over the whole window, since nested maxima would not share ties equally.
      const auto term = [&](const Values& tap) {
        return read(builder, image, source_of(builder, at, tap[0]), combine);
      };
      const Expr total(builder, builder.tabulate({taps_}, term, combine));
      if (combine == Combine::max) return without_ties_in_padding(total, image, at);
      return total / count_terms(builder, image, at, counts_padding_).cast(total.dtype());
    });
    return trace::move_axis(builder, pooled, last, 1);
  }

 private:
  Values source_of(Builder& builder, Values at, Value* tap) const {
    Expr rest(builder, tap);
    for (std::size_t k = axes_.size(); k-- > 0;) {
      const Expr outer = k == 0 ? rest.like(0) : rest / axes_[k].window;
      at[k + 1] = axes_[k].source(builder, at[k + 1], rest - outer * axes_[k].window);
      rest = outer;
    }
    return at;
  }

  Value* read(Builder& builder, Value* image, const Values& source, Combine combine) const {
    Expr is_inside(builder, builder.constant(ir::Scalar::from_bool(true)));
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      const Expr position(builder, source[k + 1]);
      if (axes_[k].padding > 0) is_inside = is_inside & (position.like(0) <= position);
      if (axes_[k].padding_after > 0 || keeps_overhang_)
        is_inside = is_inside & (position < builder.size(image->type.dims[k + 1]));
    }
    return builder.branch(
        is_inside, [&] { return Values{builder.index(image, source)}; },
        [&] { return Values{builder.constant(ir::identity(combine, image->dtype()))}; })[0];
  }

  /// Padding ties with a maximum of -inf or NaN, and would take a share of its derivative.
  /// Multiplying by a positive factor restores that share, and leaves -inf and NaN unchanged.
  Expr without_ties_in_padding(Expr maximum, const Value* image, const Values& at) const {
    const auto is_padded = [](const Sliding& axis) {
      return axis.padding + axis.padding_after > 0;
    };
    if (!is_float(maximum.dtype()) || !(keeps_overhang_ || std::ranges::any_of(axes_, is_padded)))
      return maximum;
    const Expr inside = count_terms(maximum.builder(), image, at, false).apply(ir::OpCode::max, 1);
    const Expr factor = static_cast<double>(taps_) / inside.cast(maximum.dtype());
    return maximum * select(maximum.like(-infinity) < maximum, maximum.like(1), factor);
  }

  Expr count_terms(Builder& builder, const Value* image, const Values& at,
                   bool counts_padding) const {
    Expr count(builder, builder.integer(1));
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      const Sliding& axis = axes_[k];
      const Expr size(builder, builder.size(image->type.dims[k + 1]));
      const Expr first = size.like(counts_padding ? -static_cast<double>(axis.padding) : 0);
      const Expr end = counts_padding ? size + axis.padding_after : size;
      const auto counts = [&](const Values& tap) -> Value* {
        const Expr position(builder, axis.source(builder, at[k + 1], tap[0]));
        return ((first <= position) & (position < end)).cast(DType::i64);
      };
      const bool is_whole =
          !keeps_overhang_ && (counts_padding || axis.padding + axis.padding_after == 0);
      count = count * (is_whole ? builder.integer(axis.window)
                                : builder.tabulate({axis.window}, counts, Combine::sum));
    }
    return count;
  }

  std::vector<Sliding> axes_;
  bool keeps_overhang_;
  bool counts_padding_;
  std::int64_t taps_ = 1;
};

}  // namespace

Array max_pool(const Operand& x, const PerAxis& window, const PoolOptions& options) {
  const Pooling pooling("max_pool", x, window, options);
  return library::rearranged(x, [&](Builder& builder, Value* value) {
    return pooling.emit(builder, value, Combine::max);
  });
}

Array average_pool(const Operand& x, const PerAxis& window, const PoolOptions& options) {
  const Pooling pooling("average_pool", x, window, options);
  const library::ElementType type = library::float_type(x);
  const auto emit = [&](Builder& builder, Value* value) {
    return pooling.emit(builder, value, Combine::sum);
  };
  return library::fused(
      [&] { return library::convert(library::rearranged(library::widened(x, type), emit), type); });
}

}  // namespace adjoin::nn
