// Gathers, scatters, and ops that select or order elements.
#include "adjoin/control.h"
#include "adjoin/sorting.h"
#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

/// The indices of GatherElements and ScatterElements: each element of `positions` gives the index
/// along `axis`, and its own coordinates give the others.
std::vector<Index> element_indices(const Array& x, const Array& positions, int axis) {
  require_rank(positions, x.ndim(), x.ndim(), "the tensor of indices");
  std::vector<Index> indices;
  for (int k = 0; k < x.ndim(); ++k)
    indices.emplace_back(k == axis ? positions : positions_along(positions, k));
  return indices;
}

/// The last axis of `tuples` runs over axes of `x`, after the batch axes that the two share.
std::vector<Index> tuple_indices(const Array& x, const Array& tuples, std::int64_t batch_axes) {
  require_rank(tuples, 1, tuples.ndim(), "the tensor of indices");
  if (!tuples.shape(-1).is_constant())
    throw NotKnown(0, "the indices' last size decides a rank; compile without dynamic_axes");
  const Arrays columns = unstack(tuples, -1);
  if (batch_axes < 0 || batch_axes >= tuples.ndim() || columns.empty() ||
      batch_axes + std::ssize(columns) > x.ndim()) {
    reject(ErrorKind::shape,
           "{} batch axes and {} indices for each element do not fit rank {}; check the inputs",
           batch_axes, columns.size(), x.ndim());
  }
  std::vector<Index> indices;
  for (int axis = 0; axis < batch_axes; ++axis)
    indices.emplace_back(positions_along(columns.front(), axis));
  indices.insert(indices.end(), columns.begin(), columns.end());
  return indices;
}

Array gather_elements(const Call& call) {
  return call[0].at(element_indices(call[0], call[1], call.axis(call[0].ndim()))).get();
}

Array gather_tuples(const Call& call) {
  return call[0].at(tuple_indices(call[0], call[1], call.integer("batch_dims", 0))).get();
}

Array scatter(const Call& call, std::vector<Index> indices) {
  constexpr std::array updates = {&Selection::set, &Selection::add, &Selection::multiply,
                                  &Selection::max, &Selection::min};
  const auto update = updates[call.choice("reduction", {"none", "add", "mul", "max", "min"})];
  return (call[0].at(std::move(indices)).*update)(call[2]);
}

Array scatter_elements(const Call& call) {
  return scatter(call, element_indices(call[0], call[1], call.axis(call[0].ndim())));
}

/// Writes each example's new steps into a cache of keys or values.
Array scatter_steps(const Call& call) {
  const Array& cache = call[0];
  const Array& update = call[1];
  const int axis = call.axis(cache.ndim());
  Array steps = positions_along(update, axis);
  if (call.has(2)) steps += aligned(call[2], 0, update.ndim());
  if (call.choice("mode", {"linear", "circular"}) == 1) steps %= cache.shape(axis);
  return cache.at(element_indices(cache, broadcast_to(steps, update.shape()), axis)).set(update);
}

Array compressed(const Call& call) {
  require_rank(call[1], 1, 1, "the condition");
  const Array kept = nonzero(call[1]).front();
  if (!call.has("axis")) return take(call[0], kept);
  return take(call[0], kept, call.axis(call[0].ndim()));
}

Array nonzero_positions(const Operand& x) {
  if (x.ndim() > 0) return stack(nonzero(x));
  return zeros({0, Size(astype(x != 0, DType::i64))}, DType::i64);
}

Array triangle(const Call& call) {
  const Array& x = call[0];
  require_rank(x, 2, x.ndim(), "the input");
  const Array diagonal = positions_along(x, -1) - positions_along(x, -2);
  const Array offset = call.has(1) ? call.scalar(1) : Array(0);
  return where(call.flag("upper") ? diagonal >= offset : diagonal <= offset, x,
               asarray(0, x.dtype()));
}

Array reverse_sequences(const Call& call) {
  const Array& x = call[0];
  const int time = resolve_axis(call.integer("time_axis"), x.ndim());
  const Array lengths = aligned(call[1], resolve_axis(call.integer("batch_axis"), 2), x.ndim());
  const Array steps = positions_along(x, time);
  return take_along_axis(x, where(steps < lengths, lengths - 1 - steps, steps), time);
}

Values top_k(const Call& call) {
  const int axis = call.axis(call[0].ndim());
  const Order order = call.integer("largest", 1) != 0 ? Order::descending : Order::ascending;
  const auto [values, positions] = adjoin::top_k(call[0], call.scalar(1), axis, order);
  return {values, positions};
}

/// For each slice along the first axis, a rank that sorts the slices lexicographically.
Array ranks_of_slices(const Array& x) {
  const Size count = x.shape(0);
  const Array columns = transpose(reshape(x, {count, count_of(x, 1, x.ndim())}));
  const auto refine = [&](const Array& k, const Array& ranks) {
    return unique_inverse((ranks * count) + unique_inverse(columns(k)).second).second;
  };
  return fori_loop(0, columns.shape(0), refine, zeros(count, DType::i64));
}

Values unique(const Call& call) {
  const int axis = call.has("axis") ? call.axis(call[0].ndim()) : 0;
  const Array x = call.has("axis") ? call[0] : ravel(call[0]);
  Unique found = unique_all(x.ndim() == 1 ? x : ranks_of_slices(moveaxis(x, axis, 0)));
  if (!call.flag("sorted")) {
    const Array order = argsort(found.indices);
    found = {{},
             take(found.indices, order),
             take(argsort(order), found.inverse_indices),
             take(found.counts, order)};
  }
  return {take(x, found.indices, axis), found.indices, found.inverse_indices, found.counts};
}

}  // namespace

Ops indexing_ops() {
  return {
      {"Gather", 1,
       [](const Call& call) { return take(call[0], call[1], call.axis(call[0].ndim())); },
       moves_first},
      {"GatherElements", 11, gather_elements, moves_first},
      {"GatherND", 11, gather_tuples, moves_first},
      {"Scatter", 9, scatter_elements},
      {"ScatterElements", 11, scatter_elements},
      {"ScatterND", 11,
       [](const Call& call) { return scatter(call, tuple_indices(call[0], call[1], 0)); }},
      {"TensorScatter", 24, scatter_steps},
      {"Compress", 9, compressed},
      {"NonZero", 9, nonzero_positions, discrete},
      {"Trilu", 14, triangle},
      {"ReverseSequence", 10, reverse_sequences},
      {"TopK", 10, top_k},
      {"Unique", 11, unique},
  };
}

}  // namespace adjoin::onnx
