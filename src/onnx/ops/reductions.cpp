// Ops that combine elements along axes.
#include "library/reductions.h"
#include "adjoin/statistics.h"
#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

using Reduction = Array (*)(const Operand&, const Axes&, KeepDims);

template <Reduction Combine>
Array reduce(const Call& call) {
  const Array& x = call[0];
  const Integers named = call.known("axes", 1).value_or(Integers());
  const bool is_all = named.empty() && !call.flag("noop_with_empty_axes");
  const Axes axes = is_all ? axes_from(0, x.ndim()) : resolve_axes(named, x.ndim());
  return astype(Combine(x, axes, KeepDims{call.flag("keepdims")}), x.dtype());
}

/// In ONNX, the maximum of no elements is the lowest value, and the minimum the highest.
template <bool IsMax>
Array extreme(const Operand& x, const Axes& axes, KeepDims keep) {
  if (x.dtype() == DType::boolean) return IsMax ? any(x, axes, keep) : all(x, axes, keep);
  return library::extreme_or_identity(x, axes, keep, IsMax);
}

Array l1_norm(const Operand& x, const Axes& axes, KeepDims keep) { return sum(abs(x), axes, keep); }

Array sum_of_squares(const Operand& x, const Axes& axes, KeepDims keep) {
  return sum(square(widened(x)), axes, keep);
}

Array log_of_sum(const Operand& x, const Axes& axes, KeepDims keep) {
  return log(sum(x, axes, keep));
}

template <Array (*Find)(const Operand&, std::optional<int>, KeepDims)>
Array position_of_extreme(const Call& call) {
  const Array& x = call[0];
  const int axis = call.axis(x.ndim());
  const KeepDims keep{call.flag("keepdims")};
  if (!call.flag("select_last_index")) return Find(x, axis, keep);
  return x.shape(axis) - 1 - Find(flip(x, axis), axis, keep);
}

template <Array (*Accumulate)(const Operand&, std::optional<int>, IncludeInitial)>
Array running(const Call& call) {
  const Array& x = call[0];
  const Integers named = call.known(1);
  require_count(named.size(), 1, "the axis");
  const int axis = resolve_axis(named.front(), x.ndim());
  const auto turned = [&](const Array& y) { return call.flag("reverse") ? flip(y, axis) : y; };
  const bool is_exclusive = call.flag("exclusive");
  Array totals = Accumulate(turned(x), axis, IncludeInitial{is_exclusive});
  if (is_exclusive) totals = along(totals, axis, window(0, x.shape(axis)));
  return astype(turned(totals), x.dtype());
}

}  // namespace

Ops reduction_ops() {
  return {
      {"ReduceSum", 1, reduce<sum>},
      {"ReduceProd", 1, reduce<prod>},
      {"ReduceMean", 1, reduce<mean>},
      {"ReduceMax", 1, reduce<extreme<true>>},
      {"ReduceMin", 1, reduce<extreme<false>>},
      {"ReduceL1", 1, reduce<l1_norm>},
      {"ReduceL2", 1, reduce<norm>},
      {"ReduceSumSquare", 1, reduce<sum_of_squares>},
      {"ReduceLogSum", 1, reduce<log_of_sum>},
      {"ReduceLogSumExp", 1, reduce<logsumexp>},
      {"ArgMax", 1, position_of_extreme<argmax>, discrete},
      {"ArgMin", 1, position_of_extreme<argmin>, discrete},
      {"CumSum", 11, running<cumulative_sum>},
      {"CumProd", 26, running<cumulative_prod>},
  };
}

}  // namespace adjoin::onnx
