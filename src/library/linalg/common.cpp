#include "library/linalg/common.h"

#include <algorithm>

#include "adjoin/data_types.h"
#include "library/reductions.h"

namespace adjoin::linalg {

bool is_small(X a, int limit) {
  return !trace::is_complex(a) && std::ranges::all_of(a.shape(), [&](const Size& size) {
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
      if (is_float(result.dtype())) result = asarray(result, part_type(dtype));
      if (is_complex(result.dtype())) result = asarray(result, complex_type(dtype));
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

Array adjoint(X a) { return conj(matrix_transpose(a)); }

Array embedded(X a) {
  const Array upper = stack({real(a), -imag(a)}, -1);
  const Array lower = stack({imag(a), real(a)}, -1);
  const Size rows = 2 * a.shape(0);
  return reshape(stack({upper, lower}, 1),
                 {rows, library::are_same(a.shape(0), a.shape(1)) ? rows : 2 * a.shape(1)});
}

Array embedded_columns(X b) {
  return reshape(stack({real(b), imag(b)}, 1), {2 * b.shape(0), b.shape(1)});
}

Array from_embedded_columns(X pairs, const Size& rows) {
  const Array both = reshape(pairs, {rows, 2, pairs.shape(1)});
  return make_complex(both(slice(), 0), both(slice(), 1));
}

Array from_embedded(X a, const Size& rows, const Size& columns) {
  return from_embedded_columns(reshape(a, {a.shape(0), columns, 2})(ellipsis, 0), rows);
}

Array settling_phases(X columns) {
  // Not the very largest, which rounding would choose among equals.
  const Array sizes = abs(stop_gradient(columns));
  const Array is_large = sizes >= 0.875 * library::largest_or_lowest(sizes, 0);
  const Array rows = expand_dims(library::iota(columns.shape(0)), 1);
  const Array first =
      library::extreme_or_identity(where(is_large, rows, columns.shape(0)), 0, KeepDims::no, false);
  return tabulate(columns.shape(1),
                  [&](X j) { return conj(sign(columns.at(first(j), j).get(1))); });
}

Leaves call_by_rows(const std::string& name, X a, std::vector<library::ResultLike> results) {
  for (library::ResultLike& like : results) {
    if (like.shape.size() == 2) like.shape = {like.shape[1], like.shape[0]};
  }
  Leaves parts = library::call_routine(name, {transpose(a)}, results);
  for (Array& part : parts) part = transpose(part);
  return parts;
}

Array back_substitute(X t, X shift, X b, const Size& count, const std::optional<Array>& noise) {
  const auto step = [&](X k, X x) {
    const Array i = Array(count) - 1 - k;
    const Array rest = b(i) - sum(t(i) * x);
    const Array pivot = t(i, i) + shift;
    Array is_zero = rest == 0;
    if (noise) is_zero = is_zero | ((abs(rest) <= *noise) & (abs(rest) > square(abs(pivot))));
    return x.at(i).set(where(is_zero, 0, rest / pivot));
  };
  return fori_loop(0, count, step, zeros_like(b));
}

Array symmetrised(X a) {
  if (trace::is_complex(a)) return (a / 2) + (adjoint(a) / 2);
  return (0.5 * a) + (0.5 * matrix_transpose(a));
}

double epsilon(X a) { return finfo(a.dtype()).eps; }

}  // namespace adjoin::linalg
