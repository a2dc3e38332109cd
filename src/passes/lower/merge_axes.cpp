#include "passes/lower/merge_axes.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// A batch of videos has five, and tiling an image's two axes makes six.
constexpr std::ptrdiff_t most_axes_left_apart = 7;

bool has_axes_to_merge(const Op& op) {
  const bool moves_rows = (op.code == OpCode::index && op.result()->type.rank() > 1) ||
                          (op.code == OpCode::stack && op.operands[0]->type.rank() > 1) ||
                          (op.code == OpCode::update && op.operands[1]->type.rank() > 1);
  if (!moves_rows && !info(op).has(elementwise) && op.code != OpCode::view &&
      op.code != OpCode::reduce)
    return false;
  if (op.operands[0]->type.is_scalar() && op.result()->type.is_scalar()) return false;
  const Values values = concat(op.operands, op.results);
  const auto is_plain = [](const Value* x) {
    return !x->type.is_reference() && x->type.constant_size() > 0;
  };
  const auto has_many = [](const Value* x) {
    return std::ssize(x->type.dims) - std::ranges::count(x->type.dims, Dim(1)) >
           most_axes_left_apart;
  };
  return std::ranges::any_of(values, has_many) && std::ranges::all_of(values, is_plain);
}

/// `joins` says of each axis whether it becomes part of the one before it.
Dims merged(const Dims& dims, const std::vector<bool>& joins) {
  Dims result;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (joins[axis]) {
      result.back() = result.back().constant() * dims[axis].constant();
    } else {
      result.push_back(dims[axis]);
    }
  }
  return result;
}

std::int64_t place_when_merged(std::int64_t axis, const std::vector<bool>& joins) {
  return std::count(joins.begin(), joins.begin() + axis + 1, false) - 1;
}

class AxisMerger : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (!has_axes_to_merge(op)) return copy(op);
    return {reshaped(with_fewer_axes(op), op.result()->type.dims)};
  }

 private:
  Value* with_fewer_axes(const Op& op) {
    switch (op.code) {
      case OpCode::view: return view(op);
      case OpCode::reduce: return reduce(op);
      case OpCode::index: return on_flat_rows(op, op.result()->type.rank());
      case OpCode::update: return on_flat_rows(op, op.operands[1]->type.rank());
      default: return on_flat_rows(op, std::ranges::max(op.operands, {}, rank_of)->type.rank());
    }
  }

  static std::size_t rank_of(const Value* x) { return x->type.rank(); }

  Value* reshaped(Value* array, const Dims& dims) {
    return builder().emit(OpCode::reshape, {array}, {}, {{array->dtype(), dims}});
  }

  /// The op, with the last `rank` axes of each array merged into one.
  Value* on_flat_rows(const Op& op, std::size_t rank) {
    const auto flattened = [&](const Type& type) {
      std::vector<bool> joins(type.rank());
      std::fill_n(joins.rbegin(), rank - 1, true);
      return merged(type.dims, joins);
    };
    Values operands = (*this)(op.operands);
    for (Value*& operand : operands) {
      if (operand->type.is_array()) operand = reshaped(operand, flattened(operand->type));
    }
    return builder().emit(op.code, operands, op.attributes,
                          {{op.result()->dtype(), flattened(op.result()->type)}});
  }

  Value* reduce(const Op& op) {
    const auto& reduction = op.as<ReduceAttributes>();
    const auto is_reduced = [&](std::int64_t axis) {
      return std::ranges::binary_search(reduction.axes, axis);
    };
    const Dims& dims = op.operands[0]->type.dims;
    std::vector<bool> joins(dims.size());
    for (std::int64_t axis = 1; axis < std::ssize(dims); ++axis)
      joins[axis] = is_reduced(axis) == is_reduced(axis - 1);
    ReduceAttributes attributes{.combine = reduction.combine};
    for (const std::int64_t axis : reduction.axes) {
      if (!joins[axis]) attributes.axes.push_back(place_when_merged(axis, joins));
    }
    return builder().emit(OpCode::reduce, {reshaped((*this)(op.operands[0]), merged(dims, joins))},
                          attributes);
  }

  Value* view(const Op& op) {
    const auto& window = op.as<ViewAttributes>();
    const Dims& from = op.operands[0]->type.dims;
    const Dims& to = op.result()->type.dims;
    const auto is_repeated = [&](std::size_t k) {
      return window.axes[k] == ViewAttributes::repeated;
    };
    const auto is_whole = [&](std::size_t k) {
      return !is_repeated(k) && window.steps[k] == 1 && to[k] == from[window.axes[k]] &&
             std::ranges::count(window.axes, window.axes[k]) == 1;
    };
    std::vector<bool> joins_in_source(from.size());
    std::vector<bool> joins_in_result(to.size());
    for (std::size_t k = 1; k < to.size(); ++k) {
      if (is_whole(k - 1) && is_whole(k) && window.axes[k] == window.axes[k - 1] + 1) {
        joins_in_result[k] = true;
        joins_in_source[window.axes[k]] = true;
      } else {
        joins_in_result[k] = is_repeated(k - 1) && is_repeated(k);
      }
    }
    Values operands = {reshaped((*this)(op.operands[0]), merged(from, joins_in_source))};
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      if (!joins_in_source[axis]) operands.push_back((*this)(op.operands[axis + 1]));
    }
    ViewAttributes attributes;
    for (std::size_t k = 0; k < to.size(); ++k) {
      if (joins_in_result[k]) continue;
      attributes.add_axis(
          is_repeated(k) ? window.axes[k] : place_when_merged(window.axes[k], joins_in_source),
          window.steps[k]);
    }
    return builder().emit(OpCode::view, operands, attributes,
                          {{op.result()->dtype(), merged(to, joins_in_result)}});
  }
};

}  // namespace

bool has_many_axes(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) { found = found || has_axes_to_merge(op); });
  return found;
}

Function merge_axes(const Function& function) { return rewrite_with<AxisMerger>(function); }

}  // namespace adjoin::passes
