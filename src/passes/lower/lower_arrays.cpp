#include "passes/lower/lower_arrays.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/op_info.h"
#include "passes/batch/products.h"
#include "passes/lower/choose_dots.h"
#include "passes/lower/lower_convolution.h"
#include "passes/lower/lower_dot.h"
#include "support/machine.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// A sum down columns adds whole rows to its results, if a row fills some vectors.
constexpr std::int64_t shortest_streamed_row = 16;
/// The results must stay in the L2 cache while the rows stream past.
constexpr std::int64_t most_streamed_sums = any_machine.caches.l2_bytes / 4 / sizeof(double);
/// A part of such a sum has results of its own, which take as long to add up as a row does.
constexpr double fewest_rows_of_a_part = 64;
/// A smaller array stays in the cache, where it can as well be read column by column.
constexpr double smallest_streamed_array = 1 << 15;
constexpr std::int64_t fewest_channels_in_lanes = 8;
/// oneDNN puts channels in lanes, and past these lengths of a filter it falls back on scalar code.
constexpr std::int64_t most_channels_in_loops = 2;
constexpr std::int64_t widest_padding_for_onednn = 6;
constexpr std::int64_t most_taps_for_onednn = 16;

Dims without_ones(Dims dims) {
  std::erase(dims, Dim(1));
  return dims;
}

/// The weight is [outputs, channels / groups, taps...].
bool suits_onednn(const Convolution& convolution, const Dims& weight) {
  const std::int64_t channels = weight[1].constant();
  const bool is_depthwise_signal =
      convolution.axes.size() == 1 && channels == 1 && weight[0].constant() == convolution.groups;
  const bool has_few_channels =
      std::max(weight[0].constant(), channels * convolution.groups) <= most_channels_in_loops;
  const auto is_wide = [](const Stepping& axis) {
    return axis.padding > widest_padding_for_onednn;
  };
  const auto is_long = [](Dim taps) { return taps.constant() > most_taps_for_onednn; };
  return !is_depthwise_signal && !has_few_channels &&
         std::ranges::none_of(convolution.axes, is_wide) &&
         std::none_of(weight.begin() + 2, weight.end(), is_long);
}

class ArrayLowering : public Cloner {
 public:
  ArrayLowering(Builder& builder, Goal goal) : Cloner(builder), goal_(goal) {}

 protected:
  Values rewrite(const Op& op) override {
    const Values x = (*this)(op.operands);

    if (op.code == OpCode::acc_add) return add_elements(x);
    if (!op.regions.empty() || op.results.size() != 1) return copy(op);
    const Type type = (*this)(op.result()->type);
    Value* lowered = nullptr;
    if (info(op).has(elementwise) && type.is_array()) lowered = map(op, x, type);
    if (op.code == OpCode::view) lowered = view(op, x, type);
    if (op.code == OpCode::reduce) lowered = reduce(op, x[0], type);
    if (op.code == OpCode::reshape && !type.is_reference()) lowered = reshape(x[0], type);
    if (op.code == OpCode::dot && !suits_blas(op, Goal::differentiation) &&
        !may_be_batched(op, goal_))
      lowered = lower_dot(builder(), op.as<DotAttributes>(), x, type);
    if (op.code == OpCode::convolve && !keeps_convolution(op))
      lowered = lower_convolution(builder(), op.as<ConvolutionAttributes>(),
                                  guards_of(op.attributes), x, type);
    return lowered ? Values{lowered} : copy(op);
  }

 private:
  /// The derivatives of a whole convolution are convolutions, with better loops than reverse mode
  /// would make if its channels fill a vector.
  bool keeps_convolution(const Op& op) const {
    const DType dtype = op.result()->dtype();
    const auto& convolution = op.as<ConvolutionAttributes>();
    const Dims& weight =
        convolution.arrange(op.result(), op.operands[0], op.operands[1])[Convolution::weight]
            ->type.dims;
    if (dtype == DType::f64 || (dtype == DType::f32 && !suits_onednn(convolution, weight))) {
      return goal_ == Goal::differentiation &&
             std::min(weight[0].constant() / convolution.groups, weight[1].constant()) >=
                 fewest_channels_in_lanes;
    }
    return is_variable(dtype) || (dtype == DType::f32 && goal_ != Goal::standalone);
  }

  Values add_elements(const Values& x) {
    Builder& b = builder();
    b.for_each(x[1]->type.dims, [&](const Values& rest) {
      b.write(OpCode::acc_add, x[0], b.index(x[1], rest), concat({x.begin() + 2, x.end()}, rest));
    });
    return {};
  }

  Value* map(const Op& op, const Values& x, const Type& type) {
    return builder().tabulate(type.dims, [&](const Values& indices) {
      Values elements;
      for (Value* operand : x) {
        elements.push_back(operand->type.is_scalar() ? operand : builder().index(operand, indices));
      }
      return builder().emit(op.code, elements, op.attributes, {type.element()});
    });
  }

  Value* view(const Op& op, const Values& x, const Type& type) {
    return builder().tabulate(type.dims, [&](const Values& indices) {
      Values source(x.begin() + 1, x.end());
      for (std::size_t k = 0; k < indices.size(); ++k) {
        const std::int64_t axis = op.as<ViewAttributes>().axes[k];
        const std::int64_t step = op.as<ViewAttributes>().steps[k];
        if (axis != ViewAttributes::repeated)
          source[axis] = Expr(builder(), indices[k]) * step + source[axis];
      }
      return builder().index(x[0], source);
    });
  }

  Value* reduce(const Op& op, Value* array, const Type& type) {
    const std::vector<std::int64_t>& axes = op.as<ReduceAttributes>().axes;
    if (suits_streaming(op, array->type, type)) return sum_in_memory_order(axes, array, type);
    Dims reduced;
    for (const std::int64_t axis : axes) reduced.push_back(array->type.dims[axis]);
    return builder().tabulate(type.dims, [&](const Values& kept) {
      const auto element = [&](const Values& inner) {
        Values indices = kept;
        for (std::size_t k = 0; k < axes.size(); ++k)
          indices.insert(indices.begin() + axes[k], inner[k]);
        return builder().index(array, indices);
      };
      return builder().tabulate(reduced, element, op.as<ReduceAttributes>().combine);
    });
  }

  /// Whether a sum goes down the columns of a large array.
  static bool suits_streaming(const Op& op, const Type& array, const Type& result) {
    const std::vector<std::int64_t>& axes = op.as<ReduceAttributes>().axes;
    if (op.as<ReduceAttributes>().combine != Combine::sum || axes.empty() ||
        axes[0] >= std::ssize(result.dims) ||
        (array.dtype != DType::f32 && array.dtype != DType::f64))
      return false;
    const Dim row = array.dims.back();
    const auto sums = result.inner(axes[0]).constant_size();
    return sums && *sums <= most_streamed_sums &&
           (!row.is_constant() || row.constant() >= shortest_streamed_row) &&
           estimate_size(array.inner(axes[0])) >= smallest_streamed_array;
  }

  /// Adds to the sums in the order of the elements in memory. The loops are those of an
  /// element-wise op, so they fuse with one, and so does their reverse.
  Value* sum_in_memory_order(const std::vector<std::int64_t>& axes, Value* array,
                             const Type& type) {
    Builder& b = builder();
    const Dims outer(type.dims.begin(), type.dims.begin() + axes[0]);
    return b.tabulate(outer, [&](const Values& leading) {
      return sum_rows(axes, array, leading, type.inner(axes[0]));
    });
  }

  /// The sums over all axes after `leading`. A long running total would lose accuracy, so each
  /// slice along the next axis is added up by itself if it has many rows.
  Value* sum_rows(const std::vector<std::int64_t>& axes, Value* array, const Values& leading,
                  const Type& type) {
    Builder& b = builder();
    const Type rest = array->type.inner(leading.size());
    const auto is_reduced = [&](std::size_t k) {
      return std::ranges::binary_search(axes, static_cast<std::int64_t>(leading.size() + k));
    };
    Value* sums = b.emit(OpCode::acc_open, {b.zeros(type)});
    if (is_reduced(1) &&
        estimate_size(rest.inner()) >= fewest_rows_of_a_part * estimate_size(type)) {
      b.for_each({rest.dims[0]}, [&](const Values& i) {
        add_elements({sums, sum_rows(axes, array, concat(leading, i), type)});
      });
    } else {
      b.for_each(rest.dims, [&](const Values& at) {
        Values kept;
        for (std::size_t k = 0; k < at.size(); ++k) {
          if (!is_reduced(k)) kept.push_back(at[k]);
        }
        b.write(OpCode::acc_add, sums, b.index(array, concat(leading, at)), kept);
      });
    }
    return b.emit(OpCode::acc_close, {sums});
  }

  /// Adding or dropping axes of size one becomes a loop, which fuses. Any other reshape is free
  /// as it is.
  Value* reshape(Value* array, const Type& type) {
    if (without_ones(array->type.dims) != without_ones(type.dims) && !array->type.is_scalar() &&
        !type.is_scalar()) {
      return nullptr;
    }
    return builder().tabulate(type.dims, [&](const Values& indices) {
      Values source;
      std::size_t next = 0;
      for (const Dim& dim : array->type.dims) {
        while (next < indices.size() && type.dims[next] == Dim(1)) ++next;
        const bool is_one = dim == Dim(1) || next == indices.size();
        source.push_back(is_one ? builder().integer(0) : indices[next++]);
      }
      return builder().index(array, source);
    });
  }

  Goal goal_;
};

}  // namespace

bool has_array_ops(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) {
    if (!op.regions.empty() || op.code == OpCode::index || op.code == OpCode::stack) return;
    const auto is_array = [](const Value* x) { return x->type.is_array(); };
    found |= op.code == OpCode::view || op.code == OpCode::reduce || op.code == OpCode::reshape ||
             std::ranges::any_of(op.operands, is_array);
  });
  return found;
}

Function lower_arrays(const Function& function, Goal goal) {
  return rewrite_with<ArrayLowering>(function, goal);
}

}  // namespace adjoin::passes
