#include "adjoin/data_types.h"
#include "library/linalg/common.h"

namespace adjoin::linalg {
namespace {

Array each_vector(std::string_view name, const Leaves& operands,
                  FunctionRef<Array(const Leaves&)> f) {
  for (X operand : operands) {
    if (operand.ndim() == 0) library::require_rank(operand, 1, name);
  }
  return library::map_batch(name, operands, 1, [&](const Leaves& x) { return Leaves{f(x)}; })[0];
}

}  // namespace

Array block_diag(const std::vector<Array>& blocks, Location where) {
  detail::note(where);
  if (blocks.empty()) return zeros({1, 0});
  return library::fused([&] {
    Leaves matrices = blocks;
    for (Array& matrix : matrices) {
      while (matrix.ndim() < 2) matrix = expand_dims(matrix);
    }
    const auto place = [&](const Leaves& each) {
      Size rows = 0;
      Size columns = 0;
      for (X block : each) {
        rows = rows + block.shape(0);
        columns = columns + block.shape(1);
      }
      Array whole = zeros({rows, columns}, result_type(each));
      rows = columns = 0;
      for (X block : each) {
        whole = whole.at(window(rows, block.shape(0)), window(columns, block.shape(1))).set(block);
        rows = rows + block.shape(0);
        columns = columns + block.shape(1);
      }
      return Leaves{whole};
    };
    return library::map_batch("block_diag", matrices, 2, place)[0];
  });
}

Array toeplitz(const Operand& column, const Operand& row) {
  return each_vector("toeplitz", {column, row}, [](const Leaves& x) {
    return tabulate(x[0].size(), x[1].size(), [&](X i, X j) {
      return where(i >= j, x[0](maximum(i - j, 0)), x[1](maximum(j - i, 0)));
    });
  });
}

Array hankel(const Operand& column, const Operand& row) {
  return each_vector("hankel", {column, row}, [](const Leaves& x) {
    const Array edge = concat({x[0], x[1](slice(1, {}))});
    return tabulate(x[0].size(), x[1].size(), [&](X i, X j) { return edge(i + j); });
  });
}

Array circulant(const Operand& column) {
  return each_vector("circulant", {column}, [](const Leaves& x) {
    return tabulate(x[0].size(), x[0].size(), [&](X i, X j) { return x[0](i - j); });
  });
}

Array companion(const Operand& coefficients) {
  return each_vector("companion", {coefficients}, [](const Leaves& x) {
    const Size degree = library::checked(x[0].size() - 1, x[0].size() > 1,
                                         "companion needs two or more coefficients; give those");
    return tabulate(degree, degree, [&](X i, X j) {
      return where(i == 0, -x[0](j + 1) / x[0](0), where(i == j + 1, 1, 0));
    });
  });
}

Array fiedler(const Operand& a) {
  return each_vector("fiedler", {a}, [](const Leaves& x) {
    const Array column = expand_dims(x[0], 1);
    return is_inexact(column.dtype()) ? abs(column - x[0])
                                      : maximum(column, x[0]) - minimum(column, x[0]);
  });
}

Array hilbert(const Size& n, Location where) {
  return tabulate(n, n, [](X i, X j) { return 1 / astype(i + j + 1, DType::f64); }, where);
}

Array hadamard(const Size& n, DType dtype, Location where) {
  detail::note(where);
  const Size side = library::checked(n, (n > 0) & ((n & (n - 1)) == 0),
                                     "hadamard needs a size that is a power of two; give one");
  return tabulate(side, side, [&](X i, X j) {
    Array parity = i & j;
    for (int shift = 32; shift > 0; shift /= 2) parity ^= parity >> shift;
    return astype(1 - (2 * (parity & 1)), dtype);
  });
}

}  // namespace adjoin::linalg
