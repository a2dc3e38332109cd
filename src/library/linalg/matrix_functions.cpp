// The exponential, the square root and the polar factors. None is differentiated through
// eigenvectors, which have no derivative where eigenvalues repeat.
#include "adjoin/function.h"
#include "library/linalg/common.h"
#include "library/reductions.h"

namespace adjoin::linalg {
namespace {

Array column_sum_norm(X a) {
  return library::largest_or_lowest(sum(abs(stop_gradient(a)), 0), 0)(0);
}

/// The coefficients of the diagonal Pade approximant of exp, from the constant term up.
std::vector<double> pade_coefficients(int degree) {
  std::vector<double> coefficients = {1};
  for (int k = 1; k <= degree; ++k)
    coefficients.push_back(coefficients.back() * (degree - k + 1) / (k * ((2 * degree) - k + 1)));
  return coefficients;
}

/// A matrix as `rest` plus a diagonal of ones and zeros. In a stiff problem the slow rates would be
/// lost if they were added to 1 before the squarings.
struct NearIdentity {
  Array rest;
  Array ones;

  Array on_diagonal(X values) const { return where(eye(rest.shape(0), DType::boolean), values, 0); }

  NearIdentity squared() const {
    const Array weights = ones + expand_dims(ones, 1);
    const Array next = matmul(rest, rest) + where(weights == 0, 0, weights * rest);
    // An element that has left 1 takes it in, so that it can decay with all its digits.
    const Array moved = where(abs(linalg::diagonal(stop_gradient(next))) < 0.5, 0, ones);
    return {next + on_diagonal(moved), ones - moved};
  }
};

/// Scaling and squaring. The norms of powers decide how far to scale, since scaling by the matrix's
/// own norm would lose digits where that is far above its eigenvalues (Al-Mohy and Higham, 2009).
Array exponential(X a) {
  const bool is_single = part_type(a.dtype()) == DType::f32;
  // Within these the approximant's derivative is accurate too.
  const double reach = is_single ? 3 : 4;
  const auto halvings_for = [&](X size) {
    return where(isfinite(size), maximum(ceil(log2(size / reach)), 0), 0);
  };
  const Array most = halvings_for(column_sum_norm(a));
  const Array small = a * pow(2, -most);
  std::array<Array, 3> even = {matmul(small, small)};
  even[1] = matmul(even[0], even[0]);
  even[2] = matmul(even[1], even[0]);
  const Array growth =
      maximum(pow(column_sum_norm(even[1]), 1.0 / 4), pow(column_sum_norm(even[2]), 1.0 / 6));
  const Array halvings =
      clip(halvings_for(growth * pow(2, most)), most - (is_single ? 12 : 100), most);
  const Array back = pow(2, most - halvings);
  for (int k = 0; k < 3; ++k) even[k] *= pow(back, 2 * (k + 1));

  const std::vector<double> c = pade_coefficients(is_single ? 7 : 13);
  const auto series = [&](int first) {
    const auto three_terms = [&](int k) {
      return (c[k] * even[0]) + (c[k + 2] * even[1]) + (c[k + 4] * even[2]);
    };
    const Array low = (c[first] * identity_like(a)) + three_terms(first + 2);
    return is_single ? low : low + matmul(even[2], three_terms(first + 8));
  };
  const Array odd = matmul(small * back, series(1));
  const Array rest = series(0);
  const Array is_slow = abs(linalg::diagonal(stop_gradient(small * back))) < 0.5;
  const NearIdentity first{solve(rest - odd, where(is_slow, 2 * odd, rest + odd)),
                           astype(is_slow, part_type(a.dtype()))};
  const NearIdentity last = fori_loop(
      0, astype(halvings, DType::i64), [](X /*i*/, const NearIdentity& x) { return x.squared(); },
      first);
  return last.rest + last.on_diagonal(last.ones);
}

/// A constant matrix as basis * reduced * basis^H, where `reduced` is upper triangular, or is the
/// vector of a diagonal.
struct Reduced {
  Array reduced;
  Array basis;

  static Reduced schur(X a) {
    const DType dtype = complex_type(a.dtype());
    const Leaves parts = call_by_rows("complex_schur", astype(stop_gradient(a), dtype),
                                      {{dtype, a.shape()}, {dtype, a.shape()}});
    return {triu(parts[0]), parts[1]};
  }
};

Array solve_reduced(const Reduced& a, const Reduced& b, X c) {
  const auto square = [&](X x, int axis) {
    Array fitted = x;
    for (int k = 0; k < x.ndim(); ++k)
      fitted = library::with_size(fitted, k, c.shape(axis), "solve_sylvester");
    return fitted;
  };
  const Array left = square(a.reduced, 0);
  const Array right = square(b.reduced, 1);
  const Array rhs = matmul(adjoint(square(a.basis, 0)), matmul(c, square(b.basis, 1)));
  Array y;
  if (left.ndim() == 1) {
    // Only skew matrices are solved for this way, and a real one has zeros on its diagonal.
    const Array is_known =
        eye(c.shape(0), c.shape(1), DType::boolean) & Array(!trace::is_complex(c));
    y = where(is_known, 0, rhs / (expand_dims(left, 1) + right));
  } else {
    const auto next_column = [&](X j, X columns) {
      const Array rest = rhs(slice(), j) - matmul(right(slice(), j), columns);
      return columns.at(j).set(back_substitute(left, right(j, j), rest, c.shape(0)));
    };
    y = transpose(fori_loop(0, c.shape(1), next_column, zeros_like(transpose(rhs))));
  }
  const Array x = matmul(square(a.basis, 0), matmul(y, adjoint(square(b.basis, 1))));
  // A cotangent of zero stays zero, however bad the matrices are.
  return where(all(c == 0), 0, trace::is_complex(c) ? x : real(x));
}

/// The x with a x + x b = c. The transposed equation is one of the same kind, with a and b swapped.
Array sylvester(X a, X b, X c, const Reduced& of_a, const Reduced& of_b) {
  if (library::is_running_at_once()) return solve_reduced(of_a, of_b, c);
  using Saved = std::tuple<Array, Array, Array, Reduced, Reduced>;
  std::function<Array(X, X, X, const Reduced&, const Reduced&)> solver;
  const auto value = [](X /*a*/, X /*b*/, X rhs, const Reduced& p, const Reduced& q) {
    return solve_reduced(p, q, rhs);
  };
  const auto forward = [&](X left, X right, X rhs, const Reduced& p, const Reduced& q) {
    const Array x = solver(left, right, rhs, p, q);
    return std::pair(x, Saved(left, right, x, p, q));
  };
  const auto backward = [&](const Saved& saved, X cotangent) {
    const auto& [left, right, x, p, q] = saved;
    const Array y = transpose(solver(right, left, transpose(cotangent), q, p));
    const auto none = [](const Reduced& part) {
      return tree::map([](X leaf) { return zeros_like(leaf); }, part);
    };
    return std::tuple(library::guarded_matmul(-y, transpose(x), {true, false}),
                      library::guarded_matmul(-transpose(x), y, {false, true}), y, none(p),
                      none(q));
  };
  solver = custom_vjp(value, forward, backward);
  return solver(a, b, c, of_a, of_b);
}

/// The root of the Schur form, column by column (Bjorck and Hammarling, 1983). It gives the root
/// and its own Schur form.
Leaves square_root(X a) {
  const auto [t, z] = Reduced::schur(a);
  // Rounding must not choose the side of the cut for a negative eigenvalue.
  const Array values = linalg::diagonal(t);
  const Array is_real = abs(imag(values)) <= 16 * epsilon(a) * abs(real(values));
  const Array roots =
      sqrt(make_complex(real(values), where(is_real & (real(values) < 0), 0, imag(values))));
  // Between two eigenvalues of zero, rounding must not look like a block that has no root.
  const Array noise = column_sum_norm(t) * (Array(a.shape(0)) * (4 * epsilon(a)));
  const auto next_column = [&](X j, X root) {
    const Array column = back_substitute(root, roots(j), t(slice(), j), j, noise);
    return root.at(slice(), j).set(column.at(j).set(roots(j)));
  };
  const Array root = fori_loop(0, a.shape(0), next_column, zeros_like(t));
  return {matmul(z, matmul(root, adjoint(z))), root, z};
}

/// For a matrix with no more columns than rows. With a = u p, the skew u^H du solves a Sylvester
/// equation in p.
Array tall_unitary_factor(X a) {
  const auto value = [](const Leaves& x) {
    const auto [w, s, vh] = svd(x[0], Basis::reduced);
    const Size n = x[0].shape(1);
    return Leaves{matmul(w, vh), library::with_size(s, 0, n, "polar"),
                  adjoint(library::with_size(vh, 0, n, "polar"))};
  };
  const auto rule = [](const Leaves& x, const Leaves& y, const Leaves& dx) {
    X u = y[0];
    const Array p = symmetrised(matmul(adjoint(u), x[0]));
    const Array inner = matmul(adjoint(u), dx[0]);
    const Reduced of_p{stop_gradient(y[1]), stop_gradient(y[2])};
    Array change = matmul(u, sylvester(p, p, inner - adjoint(inner), of_p, of_p));
    if (!library::are_same(u.shape(0), u.shape(1)))
      change += adjoint(solve(p, adjoint(dx[0] - matmul(u, inner))));
    return Leaves{change, zeros_like(y[1]), zeros_like(y[2])};
  };
  return library::with_derivative(Leaves{a}, value, rule)[0];
}

Array unitary_factor(X a) {
  const auto tall = [&] { return tall_unitary_factor(a); };
  const auto wide = [&] { return adjoint(tall_unitary_factor(adjoint(a))); };
  const Size rows = a.shape(0);
  const Size columns = a.shape(1);
  if (library::are_same(rows, columns)) return tall();
  if (rows.is_constant() && columns.is_constant())
    return rows.value() > columns.value() ? tall() : wide();
  return adjoin::cond(Array(rows) >= Array(columns), tall, wide);
}

}  // namespace

Array expm(const Operand& a) {
  return each_matrix("expm", as_square(a, "expm"),
                     [](X matrix) { return Leaves{exponential(matrix)}; })[0];
}

Array sqrtm(const Operand& a) {
  const auto rule = [](const Leaves& /*a*/, const Leaves& y, const Leaves& dx) {
    const Reduced root{stop_gradient(y[1]), stop_gradient(y[2])};
    return Leaves{sylvester(y[0], y[0], astype(dx[0], y[0].dtype()), root, root), zeros_like(y[1]),
                  zeros_like(y[2])};
  };
  return each_matrix("sqrtm", as_square(a, "sqrtm"), [&](X matrix) {
    return Leaves{library::with_derivative(
        Leaves{matrix}, [](const Leaves& x) { return square_root(x[0]); }, rule)[0]};
  })[0];
}

Array root_from_eigh(X a, const Eigh& parts) {
  const auto value = [](const Leaves& x) {
    return Leaves{matmul(x[2] * x[1], transpose(x[2])), x[1], x[2]};
  };
  const auto rule = [](const Leaves& /*x*/, const Leaves& y, const Leaves& dx) {
    const Reduced root{diag(stop_gradient(y[1])), stop_gradient(y[2])};
    return Leaves{sylvester(y[0], y[0], dx[0], root, root), zeros_like(y[1]), zeros_like(y[2])};
  };
  const Leaves inputs = {a, sqrt(stop_gradient(parts.eigenvalues)),
                         stop_gradient(parts.eigenvectors)};
  return library::with_derivative(inputs, value, rule)[0];
}

Polar polar(const Operand& a, PolarSide side) {
  const Leaves parts = each_matrix("polar", a, [&](X matrix) {
    const Array u = unitary_factor(matrix);
    return Leaves{u, symmetrised(side == PolarSide::right ? matmul(adjoint(u), matrix)
                                                          : matmul(matrix, adjoint(u)))};
  });
  return {parts[0], parts[1]};
}

Array solve_sylvester(const Operand& a, const Operand& b, const Operand& c) {
  constexpr std::string_view name = "solve_sylvester";
  return each_matrix(name, {as_square(a, name), as_square(b, name), c}, [&](const Leaves& x) {
    const Array rhs = library::with_size(library::with_size(x[2], 0, x[0].shape(0), name), 1,
                                         x[1].shape(0), name);
    return Leaves{sylvester(x[0], x[1], rhs, Reduced::schur(x[0]), Reduced::schur(x[1]))};
  })[0];
}

}  // namespace adjoin::linalg
