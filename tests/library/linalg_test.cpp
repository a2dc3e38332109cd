#include "support/arrays.h"
#include "support/derivatives.h"

namespace adjoin::test {
namespace {

using X = const Array&;
using linalg::Basis;
using linalg::MatrixNorm;
using linalg::Triangle;

Array noise(const Shape& shape, int seed = 0) { return random::normal(random::key(seed), shape); }
Array gram(X a) { return matmul(matrix_transpose(a), a); }

/// `a` in the corner of an identity that is too large to be written out.
Array enlarged(X a) { return eye(10).at(window(0, a.shape(0)), window(0, a.shape(1))).set(a); }

ADJOIN_TEST_IN_BOTH_MODES(Linalg);

TEST_P(Linalg, SolvesSystemsOfEverySize) {
  const auto all = [](X a, X b) {
    const Array definite = gram(a) + eye(a.shape(-1));
    const Array upper = linalg::cholesky(definite, Triangle::upper);
    return std::vector{matmul(a, linalg::solve(a, b)), matmul(linalg::inv(a), matmul(a, b)),
                       matmul(definite, linalg::cho_solve(upper, b, Triangle::upper)),
                       matmul(upper, linalg::solve_triangular(upper, b, Triangle::upper))};
  };
  for (const int n : {0, 1, 2, 8, 9, 20}) {
    const Array b = noise({n, n == 2 ? 9 : 2}, 1);
    for (X each : run(all, noise({2, n, n}), b)) EXPECT_CLOSE(each, stack({b, b}), 1e-10) << n;
  }
}

TEST_P(Linalg, FactorsMultiplyBack) {
  const auto errors = [](X a, Basis basis) {
    const auto [q, r] = linalg::qr(a, basis);
    const auto [u, s, vh] = linalg::svd(a, basis);
    const auto [w, v] = linalg::eigh(gram(a));
    const Window first = window(0, s.size());
    return std::vector{matmul(q, r) - a,
                       tril(r, -1),
                       gram(q) - eye(q.shape(1)),
                       matmul(u(slice(), first) * s, vh(first)) - a,
                       gram(u) - eye(u.shape(1)),
                       gram(transpose(vh)) - eye(vh.shape(0)),
                       s - sort(abs(linalg::svdvals(a)), 0, Order::descending),
                       matmul(v * w, transpose(v)) - gram(a),
                       gram(v) - eye(v.shape(1)),
                       w - sort(linalg::eigvalsh(gram(a)))};
  };
  const std::vector<Shape> shapes = {{0, 3}, {1, 1}, {4, 2}, {3, 4}, {6, 5}, {7, 12}, {12, 7}};
  for (const Shape& shape : shapes) {
    const Array low_rank = outer(noise(shape[0]), noise(shape[1], 1));
    const Array batch = stack({noise(shape), low_rank, zeros(shape), eye(shape[0], shape[1])});
    const auto both = [&](X a) {
      std::vector<Array> largest;
      for (const Basis basis : {Basis::reduced, Basis::complete}) {
        for (X error : errors(a, basis)) largest.push_back(norm(error));
      }
      return stack(largest);
    };
    EXPECT_CLOSE(run(vmap(both), batch), zeros({4, 20}), 1e-12) << shape;
  }
}

TEST_P(Linalg, ExtremeScalesDoNotOverflow) {
  const auto sizes = [](X a) {
    return stack({linalg::svdvals(a)(0), linalg::eigvalsh(a)(1), abs(linalg::qr(a).r(0, 0))});
  };
  const Array a = array({{3.0, 4.0}, {4.0, -3.0}});
  for (const double scale : {1e300, 1e-300})
    EXPECT_CLOSE(run(sizes, a * scale) / scale, full(3, 5.0));
}

TEST_P(Linalg, Determinants) {
  const Array a = array({{0.0, 2.0, 1.0}, {1.0, 1.0, 0.0}, {3.0, 0.0, 4.0}});
  const auto all = [](X m) {
    const auto [sign, logarithm] = linalg::slogdet(m);
    return stack({linalg::det(m), sign, exp(logarithm)});
  };
  for (X m : {a, enlarged(a)}) EXPECT_CLOSE(run(all, m), array({-11.0, -1.0, 11.0}));
  for (const int n : {2, 4, 9}) EXPECT_CLOSE(run(all, ones({n, n})), zeros(3));
  EXPECT_CLOSE(run(all, zeros({0, 0})), ones(3));
  EXPECT_CLOSE(linalg::det(array({{1, 2}, {3, 4}})), -2.0, 0);
}

TEST_P(Linalg, DeterminantOfASingularMatrixHasItsGradient) {
  const auto gradient = grad([](X a) { return linalg::det(a); });
  const Array rank_one = array({{2.0, 3.0}, {4.0, 6.0}});
  const Array cofactors = array({{6.0, -4.0}, {-3.0, 2.0}});
  EXPECT_CLOSE(run(gradient, rank_one), cofactors);
  EXPECT_CLOSE(run(gradient, enlarged(rank_one)), pad(cofactors, {{0, 8}}));
  const Array nilpotent = diag(array({1.0, 2.0, 3.0}), 1);
  const Array corner = zeros({4, 4}).at(3, 0).set(-6);
  EXPECT_CLOSE(run(gradient, nilpotent), corner);
  EXPECT_CLOSE(run(gradient, enlarged(nilpotent)), pad(corner, {{0, 6}}));
}

TEST_P(Linalg, DeterminantHasItsHigherDerivativesAtAnyRank) {
  // det(ones + t e) is a cubic in t, whose leading coefficient is det(e) = 3.
  const Array e = array({{1.0, 2.0, 0.0}, {0.0, 1.0, 1.0}, {1.0, 0.0, 1.0}});
  const Unary small = [&](X t) { return linalg::det(ones({3, 3}) + (t * e)); };
  const Unary large = [&](X t) { return linalg::det(enlarged(ones({3, 3}) + (t * e))); };
  const double quadratic = ((small(1.0) + small(-1.0)) / 2).item();
  for (const char* modes : {"rr", "fr"}) {
    EXPECT_CLOSE(run(derivative(small, modes), 0.0), 2 * quadratic);
    EXPECT_CLOSE(run(derivative(large, modes), 0.0), 2 * quadratic);
  }
  EXPECT_CLOSE(run(derivative(small, "rfr"), 0.0), 18.0);
  EXPECT_CLOSE(run(derivative(large, "fff"), 1.0), 18.0);
}

TEST_P(Linalg, DeterminantGradientDoesNotCancel) {
  const Array a = (1e6 * ones({5, 5})) + eye(5);
  EXPECT_CLOSE(run(grad([](X m) { return linalg::det(m); }), a), (5e6 + 1) * eye(5) - 1e6, 1e-8);
}

TEST_P(Linalg, BadValuesGiveNanAndLeaveTheirNeighboursAlone) {
  for (const int n : {3, 9}) {
    const auto finite = [](X a) {
      std::vector<Array> flags;
      for (X result : {linalg::solve(a, ones(a.shape(0))), linalg::cholesky(a)(0, 0),
                       linalg::eigh(a).eigenvalues, linalg::eigvalsh(a), linalg::svd(a).s,
                       linalg::svdvals(a), linalg::qr(a).r}) {
        flags.push_back(all(isfinite(result)));
      }
      return stack(flags);
    };
    const Array batch = stack({eye(n), ones({n, n}), -eye(n), eye(n).at(1, 1).set(not_a_number)});
    EXPECT_CLOSE(run(vmap(finite), batch), array({{1, 1, 1, 1, 1, 1, 1},
                                                  {0, 0, 1, 1, 1, 1, 1},
                                                  {1, 0, 1, 1, 1, 1, 1},
                                                  {0, 0, 0, 0, 0, 0, 0}},
                                                 DType::boolean));
    EXPECT_TRUE(all(isnan(linalg::svd(full({n, n}, inf)).s)));
    EXPECT_TRUE(
        isnan(run(grad([](X a) { return linalg::cholesky(a)(0, 0); }), ones({n, n}))(0, 0)));
  }
}

TEST_P(Linalg, RepeatedValuesShareTheirDerivativeAndTheirVectorsHaveNone) {
  for (const int n : {3, 7}) {
    const auto gradients = [](X a) {
      return std::vector{grad([](X m) { return sum(log(linalg::eigvalsh(m))); })(a),
                         grad([](X m) { return sum(linalg::svd(m).s); })(a),
                         grad([](X m) { return linalg::eigh(m).eigenvalues(-1); })(a) * a.shape(0),
                         -grad([](X m) { return linalg::trace(linalg::pinv(m)); })(a)};
    };
    for (X gradient : run(gradients, eye(n))) EXPECT_CLOSE(gradient, eye(n));
    const auto vectors = [](X a) { return linalg::eigh(a).eigenvectors; };
    EXPECT_TRUE(all(isnan(run([&](X a) { return jvp(vectors, a, ones_like(a)).second; }, eye(n)))));
  }
}

// These functions are smooth, but the chain rule meets 0 / 0, often with an exact zero on top.
TEST_P(Linalg, DerivativesThroughRepeatedValuesAreRightOrNan) {
  const Unary logarithm = [](X a) {
    const auto [w, v] = linalg::eigh(a);
    return sum(matmul(v * log(w), transpose(v))(0));
  };
  const Unary rebuilt = [](X a) {
    const auto [u, s, vh] = linalg::svd(a);
    return matmul(u * s, vh)(1, 1);
  };
  const Unary distance = [](X a) { return sum(square(linalg::eigvalsh(a) - 1)); };
  const auto expect = [](const Unary& f, X a, X direction, const char* modes, double right) {
    const double got =
        run(derivative([&](X t) { return f(a + (t * direction)); }, modes), 0.0).item();
    EXPECT_TRUE(std::isnan(got) || std::abs(got - right) < 1e-12) << modes << " gave " << got;
  };
  for (const int n : {2, 5}) {
    const Array off = zeros({n, n}).at(0, 1).set(1);
    const Array on = zeros({n, n}).at(1, 1).set(1);
    for (const char* mode : {"f", "r"}) {
      expect(logarithm, eye(n), off, mode, 0.5);
      expect(rebuilt, eye(n), on, mode, 1);
    }
    for (const char* modes : {"ff", "rf", "rr"}) {
      expect(distance, eye(n), off, modes, 1);
      expect(distance, eye(n), on, modes, 2);
    }
  }
  EXPECT_CLOSE(run(grad(rebuilt), diag(array({1.0, 0.0}))), diag(array({0.0, 1.0})));
  EXPECT_TRUE(all(isnan(run(grad([](X a) { return sum(linalg::qr(a).q); }), ones({3, 2})))));
}

TEST_P(Linalg, OnlyTheArbitraryVectorsOfACompleteBasisHaveNoDerivative) {
  const Array a = noise({4, 2});
  const auto tangents = [](X m) {
    const auto of = [&](Basis basis) {
      return jvp([&](X at) { return linalg::qr(at, basis).q; }, m, cos(m)).second;
    };
    return std::pair(of(Basis::reduced), of(Basis::complete));
  };
  const auto [reduced, complete] = run(tangents, a);
  EXPECT_CLOSE(complete, concat({reduced, full({4, 2}, not_a_number)}, 1));
  const auto first = [](X m) { return sum(pow(linalg::svd(m).u(slice(), 0), 4)); };
  EXPECT_CLOSE(sum(run(grad(first), a) * cos(a)), central_difference(first, a, cos(a)), 1e-7);
}

TEST_P(Linalg, LeastSquaresAndRank) {
  const Array a = array({{1.0, 2.0}, {2.0, 4.0}, {0.0, 0.0}});
  const auto fit = run([](X m, X b) { return linalg::lstsq(m, b); }, a, array({1.0, 2.0, 3.0}));
  EXPECT_CLOSE(fit.solution, array({0.2, 0.4}));
  EXPECT_CLOSE(fit.residuals, 9.0);
  EXPECT_CLOSE(fit.rank, 1);
  EXPECT_CLOSE(fit.singular_values, array({5.0, 0.0}));
  EXPECT_CLOSE(run([](X m) { return linalg::pinv(m); }, a), transpose(a) / 25);
  const auto ranks = [](X m, X rtol) { return linalg::matrix_rank(m, rtol); };
  EXPECT_CLOSE(run(ranks, diag(array({1.0, 0.1, 0.01, 1e-3, 1e-4})), array({0.5, 0.005})),
               array({1, 3}));
}

TEST(LinalgFunctions, NormsAndPowers) {
  const Array a = array({{3.0, 0.0}, {-4.0, 5.0}});
  const std::vector<std::pair<MatrixNorm, double>> norms = {
      {MatrixNorm::frobenius, std::sqrt(50.0)},
      {MatrixNorm::nuclear, std::sqrt(80.0)},
      {MatrixNorm::max_column_sum, 7},
      {MatrixNorm::min_column_sum, 5},
      {MatrixNorm::max_singular_value, std::sqrt(45.0)},
      {MatrixNorm::min_singular_value, std::sqrt(5.0)},
      {MatrixNorm::max_row_sum, 9},
      {MatrixNorm::min_row_sum, 3}};
  for (const auto& [kind, value] : norms) {
    EXPECT_CLOSE(linalg::matrix_norm(a, kind, keepdims), full({1, 1}, value));
  }
  const auto norm_of = [&](double order) {
    return linalg::vector_norm(a, {}, KeepDims::no, order);
  };
  EXPECT_CLOSE(stack({norm_of(0), norm_of(1), norm_of(3), norm_of(inf), norm_of(-1)}),
               array({3.0, 12.0, 6.0, 5.0, 0.0}));
  EXPECT_CLOSE(grad([](X x) { return linalg::vector_norm(x, 0, KeepDims::no, 3); })(zeros(2)),
               zeros(2));
  EXPECT_CLOSE(linalg::matrix_power(array({{1, 1}, {1, 0}}), 10), array({{89, 55}, {55, 34}}));
  EXPECT_CLOSE(linalg::matrix_norm(zeros({0, 2}), MatrixNorm::max_row_sum), 0.0);
  EXPECT_CLOSE(linalg::matrix_power(a, 0), eye(2));
  EXPECT_CLOSE(linalg::trace(a, -1), -4.0);
  EXPECT_EQ(linalg::inv(astype(a, DType::f16)).dtype(), DType::f16);
}

TEST(LinalgFunctions, Errors) {
  EXPECT_ERROR(ShapeError, "solve takes square matrices", linalg::solve(ones({2, 3}), ones(2)));
  EXPECT_ERROR(ShapeError, "right-hand side.*size 2", linalg::solve(eye(2), ones(3)));
  EXPECT_ERROR(ShapeError, "for a scalar", linalg::solve(eye(2), 1.0));
  EXPECT_ERROR(ShapeError, "svd takes matrices", linalg::svd(ones(3)));
  EXPECT_ERROR(ShapeError, "leading axes", linalg::solve(ones({2, 2, 2}), ones({3, 2, 2})));
  const JitOptions any_size{.dynamic_axes = {{0, 0}, {0, 1}}};
  EXPECT_ERROR(ShapeError, "must be equal",
               jit([](X a) { return linalg::det(a); }, any_size)(ones({2, 3})));
  const Array endless = zeros({std::int64_t{1} << 32, 0});
  EXPECT_ERROR(ShapeError, "32 bits", linalg::svdvals(endless));
  EXPECT_ERROR(ShapeError, "32 bits", jit([](X a) { return linalg::svdvals(a); })(endless));
}

}  // namespace
}  // namespace adjoin::test
