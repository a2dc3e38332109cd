// Linear systems, and the Cholesky factor.
#include "kernels/routines.h"
#include "library/linalg/lu.h"

namespace adjoin::linalg {
namespace {

/// A large triangular matrix, as its own factorisation.
struct Triangular {
  Array matrix;
  Triangle triangle;

  Array solve(X b, System system) const {
    const int flags =
        routine_flags(system) | (triangle == Triangle::lower ? kernels::upper_triangle : 0);
    const Array columns = transpose(b);
    return transpose(library::call_routine("triangular_solve", {matrix, columns},
                                           {{b.dtype(), columns.shape()}}, flags)[0]);
  }
};

Triangle opposite(Triangle triangle) {
  return triangle == Triangle::lower ? Triangle::upper : Triangle::lower;
}

Array solve_small_triangular(X a, X b, Triangle triangle, const TriangularOptions& options) {
  small::Matrix elements = small::unpack(a);
  if (options.transpose) elements = small::transposed(elements);
  for (std::size_t i = 0; options.unit_diagonal && i < elements.size(); ++i) elements[i][i] = 1;
  return small::map_columns(b, [&](const small::Vector& column) {
    return small::substitute(elements, column, options.transpose ? opposite(triangle) : triangle);
  });
}

Array solve_large_triangular(X a, X b, Triangle triangle, const TriangularOptions& options) {
  const Array full = options.unit_diagonal ? where(eye(a.shape(0), DType::boolean), 1, a) : a;
  const Array used = triangle == Triangle::lower ? tril(full) : triu(full);
  return solve_with(Triangular{stop_gradient(full), triangle}, used, b, options.transpose);
}

/// With a diagonal of ones, the embedding is triangular too.
Array solve_complex_triangular(X a, X b, Triangle triangle, const TriangularOptions& options) {
  const Array matrix = options.transpose ? transpose(a) : a;
  const auto scaled = [&](X x) {
    return options.unit_diagonal ? x : x / expand_dims(linalg::diagonal(a), 1);
  };
  const Triangle side = options.transpose ? opposite(triangle) : triangle;
  const Array strict = side == Triangle::lower ? tril(scaled(matrix), -1) : triu(scaled(matrix), 1);
  return from_embedded_columns(solve_triangular(embedded(strict), embedded_columns(scaled(b)), side,
                                                {.unit_diagonal = true}),
                               a.shape(0));
}

Array complex_cholesky(X a) {
  const Array factor = from_embedded(cholesky(embedded(a)), a.shape(0), a.shape(0));
  return make_complex(real(factor), tril(imag(factor), -1));
}

Array large_cholesky(X a) {
  const auto value = [](X symmetric) {
    return tril(transpose(library::call_routine("cholesky", {symmetric},
                                                {{symmetric.dtype(), symmetric.shape()}})[0]));
  };
  // With dA = dL L^T + L dL^T, the lower triangle of L^-1 dA L^-T is L^-1 dL but for its diagonal.
  const auto rule = [](X /*a*/, X factor, X tangent) {
    const Array half = solve_triangular(factor, tangent, Triangle::lower);
    const Array inner = solve_triangular(factor, transpose(half), Triangle::lower);
    return tril(matmul(factor, tril(inner) * (1 - (0.5 * identity_like(factor)))));
  };
  return library::with_derivative(a, value, rule);
}

}  // namespace

Array solve(const Operand& a, const Operand& b) {
  return each_system("solve", as_square(a, "solve"), b, [](X matrix, X rhs) {
    if (trace::is_complex(matrix))
      return from_embedded_columns(solve(embedded(matrix), embedded_columns(rhs)), matrix.shape(0));
    return solve_with(Lu::factor(matrix), matrix, rhs, false);
  });
}

Array inv(const Operand& a) {
  const auto invert = [](X matrix) { return Leaves{solve(matrix, identity_like(matrix))}; };
  return each_matrix("inv", as_square(a, "inv"), invert).front();
}

Array solve_triangular(const Operand& a, const Operand& b, Triangle triangle,
                       const TriangularOptions& options) {
  return each_system("solve_triangular", as_square(a, "solve_triangular"), b, [&](X matrix, X rhs) {
    if (trace::is_complex(matrix)) return solve_complex_triangular(matrix, rhs, triangle, options);
    return is_small(matrix) ? solve_small_triangular(matrix, rhs, triangle, options)
                            : solve_large_triangular(matrix, rhs, triangle, options);
  });
}

Array cholesky(const Operand& a, Triangle triangle) {
  const auto factor = [&](X matrix) {
    if (trace::is_complex(matrix)) {
      const Array lower = complex_cholesky(matrix);
      return Leaves{triangle == Triangle::lower ? lower : adjoint(lower)};
    }
    const Array symmetric = symmetrised(matrix);
    const Array lower = is_small(matrix) ? small::pack(small::cholesky(small::unpack(symmetric)))
                                         : large_cholesky(symmetric);
    return Leaves{triangle == Triangle::lower ? lower : transpose(lower)};
  };
  return each_matrix("cholesky", as_square(a, "cholesky"), factor).front();
}

Array cho_solve(const Operand& factor, const Operand& b, Triangle triangle) {
  return each_system("cho_solve", as_square(factor, "cho_solve"), b, [&](X matrix, X rhs) {
    const bool is_lower = triangle == Triangle::lower;
    const Array half =
        solve_triangular(is_lower ? matrix : conj(matrix), rhs, triangle, {.transpose = !is_lower});
    return solve_triangular(is_lower ? conj(matrix) : matrix, half, triangle,
                            {.transpose = is_lower});
  });
}

}  // namespace adjoin::linalg
