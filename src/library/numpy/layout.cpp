#include "adjoin/layout.h"

#include <algorithm>

#include "adjoin/products.h"
#include "api/interop.h"
#include "library/numpy/common.h"

namespace adjoin {
namespace {

void require_axes(X x, int rank, std::string_view function) {
  if (x.ndim() >= rank) return;
  reject(ErrorKind::shape,
         "{} takes an array of rank {} or more, not {}; add an axis with aj::expand_dims", function,
         rank, trace::type_of(x));
}

/// How many lists are around each array.
int depth_of(const Blocks& blocks) {
  if (blocks.array) return 0;
  if (blocks.parts.empty()) reject(ErrorKind::value, "block was given an empty list; leave it out");
  const int depth = depth_of(blocks.parts[0]);
  for (const Blocks& part : std::span(blocks.parts).subspan(1)) {
    if (depth_of(part) != depth)
      reject(ErrorKind::value,
             "the lists of block are nested to different depths; put as many around each array");
  }
  return depth + 1;
}

int highest_rank(const Blocks& blocks) {
  int rank = blocks.array ? blocks.array->ndim() : 0;
  for (const Blocks& part : blocks.parts) rank = std::max(rank, highest_rank(part));
  return rank;
}

Array assembled(const Blocks& blocks, int depth, int rank) {
  if (blocks.array) return library::with_leading_axes(*blocks.array, rank);
  Leaves parts;
  for (const Blocks& part : blocks.parts) parts.push_back(assembled(part, depth - 1, rank));
  return concat(parts, -depth);
}

Leaves split_by(X x, const Cuts& cuts, int axis) {
  return cuts.sections ? split(x, *cuts.sections, axis) : split(x, cuts.positions, axis);
}

}  // namespace

Shape broadcast_shapes(const std::vector<Shape>& shapes, Location where) {
  detail::note(where);
  const Leaves sizes = library::Trace::apply([&](library::Trace& trace) {
    ir::Dims dims;
    for (const Shape& shape : shapes)
      dims = trace::broadcast_dims(dims, trace.dims(shape), "broadcast_shapes");
    Leaves each;
    for (const ir::Dim& dim : dims) each.emplace_back(trace.size(dim));
    return each;
  });
  return std::vector<Size>(sizes.begin(), sizes.end());
}

Array copy(const Operand& x) {
  if (trace::is_traced(x) || trace::on_gpu(x)) return interop::independent(x);
  return trace::concrete(trace::tensor_of(x).copy(), trace::is_weak(x));
}

Array atleast_3d(const Operand& x) {
  return x.ndim() >= 3 ? +x : expand_dims(library::with_leading_axes(x, 2), 2);
}

Array resize(const Operand& x, const Shape& shape) {
  return fused([&] {
    Size count = 1;
    for (const Size& size : shape)
      count = count * checked(size, size >= 0, "resize has a negative size; state every size");
    return reshape(ravel(x).at(iota(count) % maximum(x.size(), 1)).get(false), shape);
  });
}

Array append(const Operand& x, const Operand& values, std::optional<int> axis) {
  return fused(
      [&] { return axis ? concat({x, values}, *axis) : concat({ravel(x), ravel(values)}); });
}

Array column_stack(const std::vector<Array>& arrays, Location where) {
  detail::note(where);
  return fused([&] {
    Leaves columns;
    for (X x : arrays) columns.push_back(x.ndim() < 2 ? expand_dims(ravel(x), 1) : x);
    return concat(columns, 1);
  });
}

Array dstack(const std::vector<Array>& arrays, Location where) {
  detail::note(where);
  return fused([&] {
    Leaves layers;
    for (X x : arrays) layers.push_back(atleast_3d(x));
    return concat(layers, 2);
  });
}

Array block(const Blocks& blocks, Location where) {
  detail::note(where);
  const int depth = depth_of(blocks);
  return fused([&] { return assembled(blocks, depth, std::max(depth, highest_rank(blocks))); });
}

std::vector<Array> array_split(const Operand& x, const Cuts& cuts, int axis) {
  if (cuts.sections.value_or(0) <= 0) return split_by(x, cuts, axis);
  const Size shortest = x.shape(axis) / *cuts.sections;
  const Size longer = x.shape(axis) - (shortest * *cuts.sections);
  Leaves parts;
  for (std::int64_t k = 0; k < *cuts.sections; ++k) {
    parts.push_back(
        along(x, axis, window((shortest * k) + minimum(longer, k), shortest + (longer > k))));
  }
  return parts;
}

std::vector<Array> vsplit(const Operand& x, const Cuts& cuts) {
  require_axes(x, 2, "vsplit");
  return split_by(x, cuts, 0);
}

std::vector<Array> hsplit(const Operand& x, const Cuts& cuts) {
  require_axes(x, 1, "hsplit");
  return split_by(x, cuts, x.ndim() == 1 ? 0 : 1);
}

std::vector<Array> dsplit(const Operand& x, const Cuts& cuts) {
  require_axes(x, 3, "dsplit");
  return split_by(x, cuts, 2);
}

Array flipud(const Operand& x) {
  require_axes(x, 1, "flipud");
  return flip(x, 0);
}

Array fliplr(const Operand& x) {
  require_axes(x, 2, "fliplr");
  return flip(x, 1);
}

Array rollaxis(const Operand& x, int axis, int start) {
  const auto from = static_cast<int>(trace::resolve_axis(axis, x.ndim()));
  const int before =
      start == x.ndim() ? start : static_cast<int>(trace::resolve_axis(start, x.ndim()));
  return moveaxis(x, from, from < before ? before - 1 : before);
}

Array rot90(const Operand& x, std::int64_t turns, int first, int second) {
  require_axes(x, 2, "rot90");
  library::axis_mask({first, second}, x.ndim());
  return fused([&] {
    Array turned = x;
    for (std::int64_t k = 0; k < (turns & 3); ++k)
      turned = swapaxes(flip(turned, second), first, second);
    return turned;
  });
}

Array diagflat(const Operand& x, std::int64_t offset) {
  return fused([&] { return diag(ravel(x), offset); });
}

Array tri(const Size& rows, const Size& columns, std::int64_t offset, DType dtype, Location where) {
  detail::note(where);
  return fused([&] { return tril(ones({rows, columns}, dtype), offset); });
}

Array matvec(const Operand& matrices, const Operand& vectors) {
  library::require_matrices(matrices, "matvec");
  require_axes(vectors, 1, "matvec");
  return fused([&] {
    const Array fitted = with_size(vectors, -1, matrices.shape(-1), "the vectors of matvec");
    return vectors.ndim() == 1 ? matmul(matrices, fitted)
                               : squeeze(matmul(matrices, expand_dims(fitted, -1)), -1);
  });
}

Array vecmat(const Operand& vectors, const Operand& matrices) {
  library::require_matrices(matrices, "vecmat");
  require_axes(vectors, 1, "vecmat");
  return fused([&] {
    const Array fitted = conj(with_size(vectors, -1, matrices.shape(-2), "the vectors of vecmat"));
    return matrices.ndim() == 2 ? matmul(fitted, matrices)
                                : squeeze(matmul(expand_dims(fitted, -2), matrices), -2);
  });
}

}  // namespace adjoin
