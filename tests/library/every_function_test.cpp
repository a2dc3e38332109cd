// The functions that are composed of other ops, for the walk in every_op_test.cpp.
#include "library/every_op.h"

namespace adjoin::test {
namespace {

using X = const Array&;
using linalg::Basis;
using linalg::MatrixNorm;
using linalg::Triangle;

Array other(X x) { return flip(x) * 0.7; }
Array table(X x) { return sin(outer(x, astype(array({1.5, -3.0, 5.0}), x.dtype()))); }
Array places(X x) { return arange(x.size()); }

Array joined(const std::vector<Array>& parts) {
  std::vector<Array> flat;
  for (X part : parts) flat.push_back(ravel(part));
  return concat(flat);
}

/// Not symmetric, and with its eigenvalues and singular values well apart.
Array matrix(X x) { return diag(x + (2 * places(x)) + 1) + (0.2 * sin(outer(3 * x, x + 1))); }
/// Elimination has to swap its rows.
Array shuffled(X x) { return roll(matrix(x), 1, 0) / (places(x) + 1); }
Array tall(X x) { return concat({matrix(x), expand_dims(x)}); }

Case on_vectors(const char* name, Array (*f)(X), int least_size = 0) {
  return {name, f, least_size, {0, 1, 17}};
}

/// One size that is written out, and one that goes to LAPACK.
Case on_matrices(const char* name, Array (*f)(X)) { return {name, f, 0, {3, 9}, 5e-3}; }

/// The same with less code, since second derivatives of these take long to compile.
Case on_factors(const char* name, Array (*f)(X)) { return {name, f, 0, {2, 7}, 5e-3}; }

// The signs of vectors are arbitrary, so these results do not depend on them.
Array spectral_function(X x) {
  const auto [w, v] = linalg::eigh(matrix(x));
  return matmul(v * log(w), transpose(v));
}

Array singular_function(X a) {
  const auto [u, s, vh] = linalg::svd(a, Basis::reduced);
  return matmul(u * log(s), vh) + sum(square(square(u)));
}

Array both_factors(X a) {
  const auto [q, r] = linalg::qr(a);
  return joined({square(q), square(r)});
}

const std::vector<Case> cases = {
    on_vectors("inverse_hyperbolic", [](X x) { return (asinh(x) * acosh(x + 1)) + atanh(x); }),
    on_vectors("logarithms", [](X x) { return (log2(x) * log10(x)) + logaddexp(x, 1 - x); }),
    on_vectors("hypot_nextafter",
               [](X x) { return hypot(x, other(x)) * reciprocal(nextafter(x, 2)); }),
    on_vectors("normal_distribution", [](X x) { return (erfc(x) * ndtr(-4 * x)) + ndtri(x); }),
    on_vectors("gamma", [](X x) { return lgamma((12 * x) + 0.1) + lgamma(-x) + digamma(x - 2); }),
    on_vectors(
        "spread", [](X x) { return var(table(x), 0) + std(table(x), {}, keepdims, 1)(0); }, 1),
    on_vectors(
        "median", [](X x) { return square(median(table(x), 0)); }, 1),
    on_vectors("running_totals",
               [](X x) { return cumsum(table(x), 0) * cumprod(table(x) + 1, 1); }),
    on_vectors("sort",
               [](X x) { return sort(table(x), 0) * sort(table(x), 1, Order::descending); }),
    on_vectors("take_along_axis",
               [](X x) { return square(take_along_axis(table(x), argsort(-table(x)))); }),
    on_vectors("masks", [](X x) { return x.at(x > 0.5).set(sum(square(x(x < 0.4)))) * x; }),
    on_vectors("unique", [](X x) { return sum(cumsum(square(unique_values(x)))); }),
    on_vectors("scatters",
               [](X x) {
                 const Array half = floor_divide(places(x), 2);
                 return x.at(half).multiply(x) +
                        square(x.at(half).min(other(x)).at(half).max(x / 2));
               }),
    on_vectors("roll_tile_repeat",
               [](X x) { return square(joined({roll(x, 3), tile(x, 2), repeat(x, 2)})); }),
    on_vectors("repeat_each", [](X x) { return sum(square(repeat(x, places(x) % 3))); }),
    on_vectors(
        "pad",
        [](X x) {
          return pad(x, {{2, 1}}, {.value = x(0)}) * pad(x, {{1, 2}}, {PadMode::reflect});
        },
        1),
    on_vectors("join_and_split",
               [](X x) {
                 const std::vector<Array> halves = split(hstack({x, other(x)}), 2);
                 return vstack({halves[0] * halves[1], unstack(table(x), 1)[2]});
               }),
    on_vectors("diagonals",
               [](X x) {
                 const Array grid = meshgrid({x, other(x)})[0];
                 return square(joined({triu(grid, 1) + diag(x), diagonal(table(x), -1)}));
               }),
    on_vectors("products",
               [](X x) {
                 const Array t = table(x);
                 return joined({cross(t, cos(t)), vecdot(t, t), tensordot(t, t, {0}, {0}),
                                kron(x, sum(t, 0)), inner(x, x), dot(x, t)});
               }),
    on_vectors("calculus",
               [](X x) { return joined({diff(x * x, 2), trapezoid(x * x, other(x))}); }),
    on_vectors(
        "interp", [](X x) { return interp(x * 1.1, cumsum(x) / 3, square(other(x))); }, 1),
    on_vectors("polyval", [](X x) { return polyval(x, nan_to_num(other(x))); }),
    on_vectors(
        "uniform_bounds",
        [](X x) { return square(random::uniform(random::key(1), x.shape(), x.dtype(), -x, x)); }),
    on_vectors(
        "vector_norms",
        [](X x) {
          return linalg::vector_norm(x, {}, keepdims, 3) *
                 linalg::vector_norm(x, 0, keepdims, -inf);
        },
        1),

    on_matrices("solve", [](X x) { return linalg::solve(shuffled(x), x); }),
    on_matrices("inv", [](X x) { return linalg::matrix_power(shuffled(x), -2); }),
    on_matrices("solve_triangular",
                [](X x) {
                  const Array half = linalg::solve_triangular(matrix(x), table(x), Triangle::upper,
                                                              {.transpose = true});
                  return linalg::solve_triangular(matrix(x), half, Triangle::lower,
                                                  {.unit_diagonal = true});
                }),
    on_matrices("cholesky", [](X x) { return linalg::cho_solve(linalg::cholesky(matrix(x)), x); }),
    on_matrices("det", [](X x) { return linalg::det(shuffled(x) / 2); }),
    on_matrices("slogdet", [](X x) { return linalg::slogdet(shuffled(x)).logabsdet; }),
    on_factors("qr_tall", [](X x) { return both_factors(tall(x) / 8); }),
    on_factors("qr_wide", [](X x) { return both_factors(transpose(tall(x)) / 8); }),
    on_factors("eigh", spectral_function),
    on_factors("svd_tall", [](X x) { return singular_function(tall(x)); }),
    on_factors("svd_wide", [](X x) { return singular_function(transpose(tall(x))); }),
    on_factors("spectra",
               [](X x) {
                 return linalg::eigvalsh(matrix(x)) /
                        linalg::matrix_norm(tall(x), MatrixNorm::nuclear);
               }),
    on_factors("lstsq",
               [](X x) { return linalg::lstsq(tall(x), pad(x, {{1, 0}}), 1e-3).solution; }),
};

INSTANTIATE_TEST_SUITE_P(Composed, EveryFloatOp, ::testing::ValuesIn(cases),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace adjoin::test
