// The products that come down to `matmul` or to element-wise ops.
#include "adjoin/products.h"

#include <numeric>

#include "adjoin/complex.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "library/compose.h"

namespace adjoin {
namespace {

using library::fused;
using library::reject;
using library::with_size;

/// An operand of `tensordot` as a matrix whose columns run over the summed axes.
struct Flattened {
  Array matrix;
  std::vector<Size> kept;
};

Flattened flatten(const Array& x, const std::vector<int>& summed) {
  const std::vector<bool> is_summed = library::axis_mask(summed, x.ndim());
  std::vector<int> order;
  std::vector<Size> kept;
  Size rows = 1;
  Size columns = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    Size& side = is_summed[axis] ? columns : rows;
    side = side * x.shape(axis);
    if (is_summed[axis]) continue;
    order.push_back(axis);
    kept.push_back(x.shape(axis));
  }
  order.insert(order.end(), summed.begin(), summed.end());
  return {reshape(permute_dims(x, order), {rows, columns}), kept};
}

Array contract(std::string_view name, const Array& a, Array b, const std::vector<int>& a_axes,
               const std::vector<int>& b_axes) {
  return fused([&] {
    for (std::size_t k = 0; k < a_axes.size(); ++k) {
      b = with_size(b, b_axes[k], a.shape(a_axes[k]), name);
    }
    const Flattened left = flatten(a, a_axes);
    const Flattened right = flatten(b, b_axes);
    std::vector<Size> shape = left.kept;
    shape.insert(shape.end(), right.kept.begin(), right.kept.end());
    return reshape(matmul(left.matrix, transpose(right.matrix)), shape);
  });
}

}  // namespace

Array tensordot(const Operand& a, const Operand& b, const std::vector<int>& a_axes,
                const std::vector<int>& b_axes) {
  if (a_axes.size() != b_axes.size()) {
    reject(ErrorKind::value, "tensordot was given {} and {} axes; name as many of each array",
           a_axes.size(), b_axes.size());
  }
  return contract("tensordot", a, b, a_axes, b_axes);
}

Array tensordot(const Operand& a, const Operand& b, int count) {
  if (count < 0 || count > std::min(a.ndim(), b.ndim())) {
    reject(ErrorKind::value, "tensordot cannot sum over {} axes of {} and {}; give from 0 to {}",
           count, trace::type_of(a), trace::type_of(b), std::min(a.ndim(), b.ndim()));
  }
  std::vector<int> a_axes(count);
  std::vector<int> b_axes(count);
  std::iota(a_axes.begin(), a_axes.end(), -count);
  std::iota(b_axes.begin(), b_axes.end(), 0);
  return tensordot(a, b, a_axes, b_axes);
}

Array dot(const Operand& a, const Operand& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return a * b;
  return b.ndim() <= 2 ? matmul(a, b) : contract("dot", a, b, {-1}, {-2});
}

Array inner(const Operand& a, const Operand& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return a * b;
  return b.ndim() == 1 ? matmul(a, b) : contract("inner", a, b, {-1}, {-1});
}

Array outer(const Operand& a, const Operand& b) {
  return fused([&] { return expand_dims(ravel(a), 1) * ravel(b); });
}

Array kron(const Operand& a, const Operand& b) {
  return fused([&] {
    std::vector<Size> a_shape;
    std::vector<Size> b_shape;
    std::vector<Size> joined;
    for (int axis = -std::max(a.ndim(), b.ndim()); axis < 0; ++axis) {
      const Size blocks = -axis <= a.ndim() ? a.shape(axis) : 1;
      const Size block_size = -axis <= b.ndim() ? b.shape(axis) : 1;
      a_shape.insert(a_shape.end(), {blocks, 1});
      b_shape.insert(b_shape.end(), {1, block_size});
      joined.push_back(blocks * block_size);
    }
    return reshape(reshape(a, a_shape) * reshape(b, b_shape), joined);
  });
}

Array vecdot(const Operand& a, const Operand& b, int axis) {
  return fused([&] {
    const trace::ElementType type = trace::common_type({a, b});
    const Array left = conj(library::widened(moveaxis(a, axis, -1), type));
    const Array right = moveaxis(with_size(b, axis, a.shape(axis), "vecdot"), axis, -1);
    return library::convert(sum(left * right, -1), type);
  });
}

Array cross(const Operand& a, const Operand& b, int axis) {
  const auto product = [](const library::Leaves& vectors) {
    const auto component = [&](int j, int k) {
      return (vectors[0](j) * vectors[1](k)) - (vectors[0](k) * vectors[1](j));
    };
    return library::Leaves{stack({component(1, 2), component(2, 0), component(0, 1)})};
  };
  return fused([&] {
    const Array left = moveaxis(with_size(a, axis, 3, "cross"), axis, -1);
    const Array right = moveaxis(with_size(b, axis, 3, "cross"), axis, -1);
    return moveaxis(library::map_batch("cross", {left, right}, 1, product).front(), -1, axis);
  });
}

}  // namespace adjoin
