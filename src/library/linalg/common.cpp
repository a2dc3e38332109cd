#include "library/linalg/common.h"

#include <algorithm>

#include "adjoin/data_types.h"

namespace adjoin::linalg {

bool is_small(X a, int limit) {
  return std::ranges::all_of(a.shape(), [&](const Size& size) {
    return size.is_constant() && size.value() >= 1 && size.value() <= limit;
  });
}

Array as_square(X a, std::string_view name) {
  library::require_matrices(a, name);
  const Size rows = a.shape(-2);
  const Size columns = a.shape(-1);
  if (rows.is_constant() && columns.is_constant() && rows.value() != columns.value()) {
    library::reject(
        ErrorKind::shape,
        "{} takes square matrices, not {}; for others there are lstsq, pinv, qr and svd", name,
        trace::type_of(a));
  }
  return library::with_size(a, -1, rows, fmt::format("the rows and columns of {}", name));
}

Leaves each_matrix(std::string_view name, const Leaves& operands,
                   FunctionRef<Leaves(const Leaves&)> f) {
  for (X operand : operands) library::require_matrices(operand, name);
  const DType dtype = trace::promote_to_float(trace::common_type(operands)).dtype;
  return library::map_batch(name, operands, 2, [&](Leaves matrices) {
    for (Array& matrix : matrices) matrix = library::widened(matrix, {dtype});
    Leaves results = f(matrices);
    for (Array& result : results) {
      if (is_float(result.dtype())) result = asarray(result, dtype);
    }
    return results;
  });
}

Leaves each_matrix(std::string_view name, X a, FunctionRef<Leaves(X)> f) {
  return each_matrix(name, Leaves{a}, [&](const Leaves& matrices) { return f(matrices[0]); });
}

Array each_system(std::string_view name, X a, X b, FunctionRef<Array(X a, X b)> solver) {
  library::require_matrices(a, name);
  if (b.ndim() == 0) {
    library::reject(ErrorKind::shape, "{} cannot solve for a scalar; pass a vector or a matrix",
                    name);
  }
  return library::fused([&] {
    const bool is_vector = b.ndim() == 1;
    const Array fitted = library::with_size(b, is_vector ? 0 : -2, a.shape(-2),
                                            fmt::format("the right-hand side of {}", name));
    const auto solve_one = [&](const Leaves& system) {
      const Array x = solver(system[0], system[1]);
      return Leaves{is_vector ? squeeze(x, 1) : x};
    };
    return each_matrix(name, {a, is_vector ? expand_dims(fitted, 1) : fitted}, solve_one).front();
  });
}

Array identity_like(X square) { return eye(square.shape(-1), square.dtype()); }

Array symmetrised(X a) { return (0.5 * a) + (0.5 * matrix_transpose(a)); }

double epsilon(X a) { return finfo(a.dtype()).eps; }

}  // namespace adjoin::linalg
