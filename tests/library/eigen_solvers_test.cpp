// Eigen's decompositions and matrix functions on `Scalar`, against Eigen's own on `double`.
#include <unsupported/Eigen/MatrixFunctions>

#include "adjoin/eigen.h"
#include "support/arrays.h"

namespace adjoin::test {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Traced = Eigen::MatrixX<Scalar>;
using Column = Eigen::VectorX<Scalar>;

ADJOIN_TEST_IN_BOTH_MODES(EigenSolvers);

/// Elements between -1 and 1 with no pattern, so that the rank is full and no pivots tie.
MatrixXd scattered(Eigen::Index rows, Eigen::Index columns, int variant = 0) {
  MatrixXd m(rows, columns);
  for (Eigen::Index k = 0; k < m.size(); ++k)
    m(k) = std::sin((1.7 * static_cast<double>((k + 1) * (k + 1))) + variant);
  return m;
}

template <class T>
Eigen::VectorX<T> joined(const std::vector<Eigen::MatrixX<T>>& parts) {
  std::vector<T> all;
  for (const Eigen::MatrixX<T>& part : parts)
    all.insert(all.end(), part.data(), part.data() + part.size());
  return Eigen::Map<Eigen::VectorX<T>>(all.data(), std::ssize(all));
}

template <class T>
Eigen::MatrixX<T> single(const T& number) {
  return Eigen::MatrixX<T>::Constant(1, 1, number);
}

/// Matrices of one rank, along a path through t = 0.
struct MatrixPath {
  int rows = 0;
  int columns = 0;
  int rank = 0;

  bool has_full_rank() const { return rank == std::min(rows, columns); }

  template <class T>
  Eigen::MatrixX<T> at(const T& t) const {
    const auto moved = [&](int height, int width, int variant) {
      Eigen::MatrixX<T> m = scattered(height, width, variant).template cast<T>();
      const MatrixXd direction = scattered(height, width, variant + 1);
      for (Eigen::Index k = 0; k < m.size(); ++k) m(k) += t * direction(k);
      return m;
    };
    if (has_full_rank()) return moved(rows, columns, 0);
    return moved(rows, rank, 2) * moved(rank, columns, 4);
  }
};

template <class T>
using Parts = Eigen::VectorX<T> (*)(const Eigen::MatrixX<T>&, bool has_full_rank);

/// On constants and compiled, the values must be Eigen's, and both modes' slopes its differences.
void expect_as_eigen(Parts<Scalar> traced, Parts<double> plain,
                     const std::vector<MatrixPath>& paths) {
  for (const MatrixPath& path : paths) {
    SCOPED_TRACE(testing::Message()
                 << path.rows << " by " << path.columns << ", rank " << path.rank);
    const auto f = [&](const Scalar& t) {
      return from_eigen(traced(path.at(t), path.has_full_rank()));
    };
    const auto wanted = [&](double t) {
      return from_eigen(plain(path.at(t), path.has_full_rank()));
    };
    const Array slopes = (wanted(1e-7) - wanted(-1e-7)) / 2e-7;
    const Array weights = sample(slopes.shape());
    const auto total = [&](const Scalar& t) { return sum(weights * f(t)); };
    const auto all = [&](const Scalar& t) {
      return std::pair(jvp(f, t, Scalar(1)), grad(total)(t));
    };
    const auto [forward, reverse] = jit(all)(Scalar(0));
    EXPECT_CLOSE(f(0), wanted(0), 1e-9);
    EXPECT_CLOSE(forward.first, wanted(0), 1e-9);
    EXPECT_CLOSE(forward.second, slopes, 1e-5);
    EXPECT_CLOSE(Operand(reverse), sum(weights * forward.second), 1e-9);
    EXPECT_CLOSE(Operand(grad(total)(Scalar(0))), Operand(reverse), 1e-9);
  }
}

template <class T, class Solver>
Eigen::MatrixX<T> solutions(const Solver& solver) {
  using M = Eigen::MatrixX<T>;
  const M b = scattered(solver.rows(), 2, 7).template cast<T>();
  const M c = scattered(solver.cols(), 1, 8).template cast<T>();
  return joined<T>({solver.solve(b), solver.transpose().solve(c)});
}

template <class T>
Eigen::VectorX<T> of_ldlt(const Eigen::MatrixX<T>& a, bool /*has_full_rank*/) {
  using M = Eigen::MatrixX<T>;
  const Eigen::LDLT<M> ldlt = a.ldlt();
  const M one = M::Identity(a.rows(), a.rows());
  return joined<T>({ldlt.solve(one), ldlt.matrixLDLT(), ldlt.matrixL(), ldlt.matrixU(),
                    ldlt.vectorD(), ldlt.transpositionsP() * one, ldlt.reconstructedMatrix()});
}

TEST(EigenSolver, LdltIsEigens) {
  expect_as_eigen(of_ldlt<Scalar>, of_ldlt<double>, {{1, 1, 1}, {4, 4, 4}, {9, 9, 9}});
}

template <class T>
Eigen::VectorX<T> of_partial_lu(const Eigen::MatrixX<T>& a, bool /*has_full_rank*/) {
  const auto lu = a.lu();
  return joined<T>({solutions<T>(lu), lu.matrixLU(), lu.permutationP() * a, lu.inverse(),
                    single<T>(lu.determinant()), lu.reconstructedMatrix()});
}

TEST(EigenSolver, PartialPivLuIsEigens) {
  expect_as_eigen(of_partial_lu<Scalar>, of_partial_lu<double>, {{4, 4, 4}, {9, 9, 9}});
}

const std::vector<MatrixPath> every_form = {
    {4, 3, 3}, {2, 4, 2}, {4, 4, 2}, {10, 9, 9}, {9, 10, 3}};

template <class T>
Eigen::VectorX<T> of_full_lu(const Eigen::MatrixX<T>& a, bool has_full_rank) {
  auto lu = a.fullPivLu();
  lu.setThreshold(1e-10);
  // Beyond the rank the factors are rounding error, which Eigen's transposed solve reads.
  if (!has_full_rank) return lu.solve(scattered(a.rows(), 1).template cast<T>().eval());
  return joined<T>({solutions<T>(lu), lu.matrixLU(), lu.permutationP() * a * lu.permutationQ(),
                    single<T>(lu.maxPivot())});
}

TEST(EigenSolver, FullPivLuIsEigens) {
  expect_as_eigen(of_full_lu<Scalar>, of_full_lu<double>, every_form);
}

template <class T>
Eigen::VectorX<T> of_qr(const Eigen::MatrixX<T>& a, bool /*has_full_rank*/) {
  const auto qr = a.householderQr();
  return joined<T>({solutions<T>(qr), qr.matrixQR(), qr.householderQ(), qr.hCoeffs(),
                    qr.householderQ().transpose() * a});
}

TEST(EigenSolver, HouseholderQrIsEigens) {
  expect_as_eigen(of_qr<Scalar>, of_qr<double>, {{4, 3, 3}, {2, 4, 2}, {9, 9, 9}});
}

template <class T>
Eigen::VectorX<T> of_full_qr(const Eigen::MatrixX<T>& a, bool has_full_rank) {
  auto qr = a.fullPivHouseholderQr();
  qr.setThreshold(1e-10);
  const Eigen::MatrixX<T> x = qr.solve(scattered(a.rows(), 1).template cast<T>().eval());
  if (!has_full_rank) return x;
  return joined<T>({x, qr.matrixQR(), qr.matrixQ(), a * qr.colsPermutation()});
}

TEST(EigenSolver, FullPivHouseholderQrIsEigens) {
  expect_as_eigen(of_full_qr<Scalar>, of_full_qr<double>, every_form);
}

template <class T>
Eigen::VectorX<T> of_column_qr(const Eigen::MatrixX<T>& a, bool has_full_rank) {
  Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixX<T>> complete;
  complete.setThreshold(1e-10).compute(a);
  if (!has_full_rank)
    return joined<T>({solutions<T>(complete), complete.pseudoInverse(),
                      (complete.matrixZ() * complete.colsPermutation().transpose()).eval().row(0)});
  const auto qr = a.colPivHouseholderQr();
  return joined<T>({solutions<T>(complete), complete.matrixQTZ(), solutions<T>(qr), qr.matrixR(),
                    a * qr.colsPermutation()});
}

TEST(EigenSolver, ColPivAndCompleteOrthogonalAreEigens) {
  expect_as_eigen(of_column_qr<Scalar>, of_column_qr<double>, every_form);
}

TEST(EigenSolver, RanksAndIndicesAreEigensWhereThereAreValues) {
  for (const MatrixPath& path : {MatrixPath{4, 5, 2}, MatrixPath{12, 12, 4}}) {
    const MatrixXd a = path.at(0.0);
    const Traced same = a.cast<Scalar>();
    Eigen::FullPivLU<MatrixXd> plain(a);
    Eigen::FullPivLU<Traced> lu(same);
    plain.setThreshold(1e-10);
    EXPECT_EQ(lu.setThreshold(1e-10).rank(), path.rank);
    EXPECT_EQ(lu.dimensionOfKernel(), plain.dimensionOfKernel());
    EXPECT_FALSE(lu.isInvertible());
    EXPECT_NEAR((same * lu.kernel()).norm().value(), 0, 1e-12);
    EXPECT_EQ(lu.kernel().fullPivLu().rank(), path.columns - path.rank);
    EXPECT_CLOSE(from_eigen(lu.image(same)), from_eigen(MatrixXd(plain.image(a))));
    EXPECT_EQ(same.colPivHouseholderQr().rank(), path.rank);
    EXPECT_EQ(same.fullPivHouseholderQr().nonzeroPivots(), path.rank);
  }
  const auto null_space = [](const Scalar& t) {
    const Traced a = MatrixPath{9, 10, 3}.at(t);
    return (a * Eigen::FullPivLU<Traced>(a).setThreshold(1e-10).kernel()).sum();
  };
  EXPECT_CLOSE(Operand(grad(null_space)(Scalar(0))), 0.0, 1e-10);
  const MatrixXd a = scattered(5, 5);
  const Traced same = a.cast<Scalar>();
  const Eigen::PermutationMatrix<Eigen::Dynamic> order = same.lu().permutationP();
  EXPECT_EQ(order.indices(), a.lu().permutationP().indices());
  EXPECT_EQ(same.ldlt().transpositionsP().indices(), a.ldlt().transpositionsP().indices());
  const auto size = [](const MatrixXd& m) { return m.cwiseAbs().colwise().sum().maxCoeff(); };
  EXPECT_NEAR(same.lu().rcond().value(), 1 / (size(a) * size(a.inverse())), 1e-12);
  EXPECT_NEAR(same.householderQr().logAbsDeterminant().value(),
              a.householderQr().logAbsDeterminant(), 1e-12);
}

TEST(EigenSolver, LdltTakesSingularAndIndefiniteMatricesAsEigenDoes) {
  for (const MatrixXd& a : {MatrixXd{{1, 2}, {2, 4}}, MatrixXd{{0, 1}, {1, 0}},
                            MatrixXd{{0, 0}, {0, 0}}, MatrixXd{{-2, 1}, {1, -3}}}) {
    const Eigen::LDLT<MatrixXd> plain(a);
    const Eigen::LDLT<Traced, Eigen::Upper> ldlt(a.cast<Scalar>());
    const MatrixXd b = MatrixXd::Ones(2, 1);
    EXPECT_EQ(ldlt.info(), plain.info());
    EXPECT_EQ(ldlt.isPositive(), plain.isPositive());
    EXPECT_EQ(ldlt.isNegative(), plain.isNegative());
    EXPECT_CLOSE(from_eigen(ldlt.solve(b)), from_eigen(MatrixXd(plain.solve(b))));
  }
  Eigen::LDLT<Traced> sum(2);
  sum.rankUpdate(Column{{1, 0}}).rankUpdate(Column{{1, 1}}, 2);
  EXPECT_CLOSE(from_eigen(sum.solve(Column{{5, 4}})), ones(2));
}

TEST_P(EigenSolvers, AColumnThatIsSpareGetsNoWeight) {
  const auto fit = [](const Traced& a) -> Column {
    return a.colPivHouseholderQr().solve(Column{{1, 2, 4}});
  };
  EXPECT_CLOSE(from_eigen(run(fit, MatrixXd{{0.1, 0.3}, {0.2, 0.6}, {0.4, 1.2}})),
               array({0.0, 10.0 / 3}));
  EXPECT_CLOSE(from_eigen(run(fit, MatrixXd(MatrixXd::Zero(3, 2)))), zeros(2));
  EXPECT_TRUE(std::isnan(run(fit, MatrixXd{{1, not_a_number}, {0, 1}, {0, 0}})[0].value()));
}

TEST_P(EigenSolvers, ExactZerosKeepTheirSlopes) {
  const auto f = [](const Scalar& t) {
    const Traced m{{2, 1}, {t, 3}};
    const Column b{{1, 0}};
    const auto qr = m.householderQr();
    const Traced q = qr.householderQ();
    return Column{{qr.matrixQR()(0, 1), q(1, 0), qr.solve(b)[1],
                   m.colPivHouseholderQr().solve(b)[1], m.fullPivHouseholderQr().solve(b)[1],
                   m.lu().solve(b)[1], m.completeOrthogonalDecomposition().solve(b)[1],
                   m.ldlt().solve(b)[1], Traced{{t, 0}, {0, 3}}.fullPivLu().determinant()}};
  };
  const double x = -1.0 / 6;
  const Array slopes = array({1.5, 0.5, x, x, x, x, x, x, 3.0});
  EXPECT_CLOSE(from_eigen(run(f, Scalar(0))), array({1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0}));
  EXPECT_CLOSE(from_eigen(run(jacrev(f), Scalar(0))), slopes);
  EXPECT_CLOSE(from_eigen(run(jacfwd(f), Scalar(0))), slopes);
}

TEST(EigenSolver, SmallMatricesHaveNoLoopsAndLargeOnesDoNotGrow) {
  const auto solve = [](const detail::Leaves& x) {
    const Column solution = to_eigen<Traced>(x[0]).ldlt().solve(to_eigen<Column>(x[1]));
    return detail::ErasedTree{{from_eigen(solution)}, {}};
  };
  const auto code = [&](int n) {
    return detail::JitCache({}, {}).ir({zeros({n, n}), zeros(n)}, {1, 1}, solve, true);
  };
  EXPECT_THAT(code(6), testing::Not(testing::ContainsRegex("\\b(for|while|routine)\\b")));
  // Only the elements are written out, and not each step's work on them.
  EXPECT_LT(code(40).size(), 5 * code(20).size());
}

TEST(EigenSolver, AFixedSizeRunsInABatchAndInRealTime) {
  const auto solve = [](const Eigen::Vector3<Scalar>& x) -> Eigen::Vector3<Scalar> {
    const Eigen::Matrix3<Scalar> a = (x * x.transpose()) + Eigen::Matrix3d::Identity();
    return a.ldlt().solve(x) + a.colPivHouseholderQr().solve(x);
  };
  const MatrixXd rows{{1, 2, 2}, {3, 0, 0}};
  const auto each = vmap([&](const Column& x) { return solve(x); });
  EXPECT_CLOSE(from_eigen(each(rows)), from_eigen(rows) / 5);
  const Eigen::Vector3d x(1, 2, 2);
  const Compiled code = jit(solve).compile(x);
  Workspace workspace(code.workspace_bytes());
  Eigen::Vector3d y;
  ASSERT_TRUE(code.run({x}, {y}, workspace));
  EXPECT_CLOSE(view(y), view(x) / 5);
}

TEST(EigenSolver, MisuseIsNamed) {
  const auto says = [](const char* text) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
  };
  const Traced tall = Traced::Ones(3, 2);
  EXPECT_THAT([&] { tall.lu(); }, says("PartialPivLU needs a square matrix"));
  EXPECT_THAT([&] { tall.ldlt(); }, says("LDLT needs a square matrix"));
  EXPECT_THAT([&] { tall.fullPivLu().determinant(); }, says("this one is 3 by 2"));
  EXPECT_THAT([&] { tall.householderQr().solve(Column(2)); }, says("has 2 rows"));
  EXPECT_THAT([&] { Eigen::LDLT<Traced>().solve(tall); }, says("call compute first"));
  EXPECT_EQ(Traced(0, 0).fullPivHouseholderQr().solve(Column(0)).size(), 0);
}

TEST_P(EigenSolvers, TheExponentialOfADoubleIntegratorFeelsItsDamping) {
  const auto moved = [](const Scalar& damping) {
    const Traced step = Traced{{0, 1, 0}, {0, -damping, 1}, {0, 0, 0}}.exp();
    return step(0, 2);
  };
  EXPECT_CLOSE(Operand(run(moved, Scalar(0))), 0.5);
  EXPECT_CLOSE(Operand(run(grad(moved), Scalar(0))), -1.0 / 6);
  EXPECT_CLOSE(Operand(run(jacfwd(moved), Scalar(0))), -1.0 / 6);
}

TEST_P(EigenSolvers, RootsOfDiagonalMatricesHaveSlopes) {
  for (const double last : {4.0, 1.0}) {
    const auto roots = [&](const Scalar& t) {
      const Traced a{{1, t}, {t, last}};
      const Eigen::SelfAdjointEigenSolver<Traced> eigen(a);
      const Traced general = a.sqrt();
      return Column{{eigen.operatorSqrt()(0, 1), general(0, 1), eigen.operatorInverseSqrt()(0, 1)}};
    };
    const double slope = 1 / (1 + std::sqrt(last));
    const Array slopes = array({slope, slope, -slope / std::sqrt(last)});
    EXPECT_CLOSE(from_eigen(run(jacrev(roots), Scalar(0))), slopes);
    EXPECT_CLOSE(from_eigen(run(jacfwd(roots), Scalar(0))), slopes);
  }
  const auto corner = [](const Scalar& t) {
    return Eigen::SelfAdjointEigenSolver<Traced>(Traced{{1, t}, {t, 1}}).operatorSqrt()(0, 0);
  };
  EXPECT_CLOSE(Operand(run(hessian(corner), Scalar(0))), -0.25);
}

TEST_P(EigenSolvers, LogarithmsAndPowersUndoTheirOpposites) {
  const MatrixXd a{{0.3, -2}, {1.5, 1}};
  const auto round_trip = [](const Traced& m) -> Traced {
    const Traced grown = m.exp();
    const Traced root = grown.pow(0.5);
    return (root * root).log();
  };
  const MatrixXd direction{{1, 2}, {3, 4}};
  const auto [value, slope] =
      run([&](const Traced& m) { return jvp(round_trip, m, Traced(direction.cast<Scalar>())); }, a);
  EXPECT_CLOSE(from_eigen(value), view(a));
  EXPECT_CLOSE(from_eigen(slope), view(direction));
}

TEST(EigenSolver, AFunctionWithNoRealValueIsNaN) {
  const Traced negative{{-1, 0}, {0, 2}};
  const Traced singular{{0, 1}, {0, 0}};
  for (const Traced& m : {Traced(negative.sqrt()), Traced(negative.log()), Traced(singular.log()),
                          Traced(singular.sqrt())})
    EXPECT_TRUE(std::isnan(m(0, 1).value()));
  EXPECT_CLOSE(from_eigen(Traced(negative.pow(-3))), array({{-1.0, 0.0}, {0.0, 0.125}}));
}

TEST_P(EigenSolvers, GeneralisedAndGeneralEigenvaluesHaveSlopes) {
  const auto spectra = [](const Scalar& t) {
    const Traced stiffness{{2 + t, t}, {t, 12}};
    const Traced mass{{1, 0}, {0, 4}};
    const Eigen::GeneralizedSelfAdjointEigenSolver<Traced> modes(stiffness, mass);
    const Traced& v = modes.eigenvectors();
    const Traced turn{{t, -2}, {2, t}};
    const Eigen::EigenSolver<Traced> general(turn);
    return Column{{modes.eigenvalues()[0], v(0, 0) * v(1, 0), general.eigenvalues()[1].real(),
                   general.eigenvalues()[1].imag(), abs(general.eigenvectors()(0, 0)),
                   turn.eigenvalues().cwiseAbs().maxCoeff()}};
  };
  EXPECT_CLOSE(from_eigen(run(spectra, Scalar(0))),
               array({2.0, 0.0, 0.0, 2.0, std::sqrt(0.5), 2.0}));
  EXPECT_CLOSE(from_eigen(run(jacrev(spectra), Scalar(0))),
               array({1.0, -0.25, 1.0, 0.0, 0.0, 0.0}));
}

}  // namespace
}  // namespace adjoin::test
