// The C++ side of the linear solvers. tests/python/transforms has the methods and the transforms.
#include "support/arrays.h"

namespace adjoin::test {
namespace {

Array dominant_matrix() { return sample({5, 5}) + (3 * eye(5)); }

TEST(Krylov, EachSolverTakesAMatrixAndHasItsSlopes) {
  const Array b = sample({5}, 1);
  const linalg::KrylovOptions<> options{.x0 = b, .control = {.rtol = 1e-13}};
  const auto slope = [](auto solve) {
    return jit(grad([&](const Array& a) { return sum(square(solve(a))); }))(dominant_matrix());
  };
  const Array expected = slope([&](const Array& a) { return linalg::solve(a, b); });
  EXPECT_CLOSE(slope([&](const Array& a) { return linalg::gmres(a, b, options).x; }), expected,
               1e-10);
  EXPECT_CLOSE(slope([&](const Array& a) { return linalg::bicgstab(a, b, options).x; }), expected,
               1e-10);
  EXPECT_CLOSE(slope([&](const Array& a) { return linalg::cg(a + transpose(a), b, options).x; }),
               slope([&](const Array& a) { return linalg::solve(a + transpose(a), b); }), 1e-10);
}

TEST(Krylov, AFunctionAndItsPreconditionerWorkOnTrees) {
  using Pair = std::pair<Array, Array>;
  const auto scale = [](const Pair& x) { return Pair(2 * x.first, 5 * x.second); };
  const auto unscale = [](const Pair& x) { return Pair(x.first / 2, x.second / 5); };
  const Pair b(ones(3), 10.0);
  const auto [x, info] =
      linalg::cg(scale, b, {.preconditioner = unscale, .control = {.maxiter = 1}});
  EXPECT_CLOSE(x.first, full(3, 0.5));
  EXPECT_DOUBLE_EQ(x.second.item(), 2);
  EXPECT_EQ(info.item<int>(), 0);
  EXPECT_ERROR(ValueError, "after 1 iterations", linalg::cg(scale, b, {.control = {.maxiter = 1}}));
  EXPECT_EQ(linalg::cg(scale, b, {.control = {.maxiter = 1, .throws = false}}).info.item<int>(), 1);
}

TEST(CustomLinearSolve, ReverseModeTakesATransposeOrSymmetry) {
  const auto divide = [](const auto& map, const Array& y) { return y / map(ones_like(y)); };
  const auto inverse = [&](auto... transpose) {
    return [=](const Array& a) {
      return custom_linear_solve([&](const Array& x) { return a * x; }, 1.0, divide, transpose...);
    };
  };
  EXPECT_DOUBLE_EQ(grad(inverse(divide))(2.0).item(), -0.25);
  EXPECT_DOUBLE_EQ(hessian(inverse(symmetric))(2.0).item(), 0.25);
  EXPECT_DOUBLE_EQ(jacfwd(inverse())(2.0).item(), -0.25);
  EXPECT_THROW(grad(inverse())(2.0), ValueError);
}

}  // namespace
}  // namespace adjoin::test
