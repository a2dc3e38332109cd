// The headers for Pinocchio and manif, called as those libraries call them.
#include "adjoin/manif.h"
#include "adjoin/pinocchio.h"
#include "support/arrays.h"

namespace adjoin::test {
namespace {

// NOLINTNEXTLINE(readability-identifier-naming): the names are Pinocchio's.
enum class Ordering : std::uint8_t { LT, LE, EQ, GE, GT };

TEST(Pinocchio, AConditionalIsASelect) {
  using Choice = pinocchio::internal::if_then_else_impl<Scalar, Scalar, Scalar, Scalar>;
  const auto each = [](const Scalar& x) {
    Eigen::VectorX<Scalar> chosen(5);
    for (int k = 0; k < 5; ++k) chosen[k] = Choice::run(static_cast<Ordering>(k), x, 0, 2 * x, -x);
    return chosen;
  };
  // A real-time call has no way to take a C++ branch.
  const Compiled code = jit(jacrev(each)).compile(Scalar(0));
  const auto slopes = [&](double x) {
    std::array<double, 5> out{};
    Workspace workspace(code.workspace_bytes());
    EXPECT_TRUE(code.run({x}, {out}, workspace));
    return out;
  };
  EXPECT_THAT(slopes(-1), testing::ElementsAre(2, 2, -1, -1, -1));
  EXPECT_THAT(slopes(0), testing::ElementsAre(-1, 2, 2, 2, -1));
  EXPECT_THAT(slopes(1), testing::ElementsAre(-1, -1, -1, 2, 2));
}

TEST(Pinocchio, AJointsInertiaIsInvertedAndARotationBecomesAQuaternion) {
  using Matrix3 = Eigen::Matrix3<Scalar>;
  const auto both = jit([](const Matrix3& inertia, const Matrix3& rotation) {
    Matrix3 inverse;
    Eigen::Quaternion<Scalar> turn;
    pinocchio::internal::PerformStYSInversion<Scalar, false>::run(inertia, inverse);
    pinocchio::quaternion::internal::quaternionbase_assign_impl<Scalar, false>::run(turn, rotation);
    return std::pair(Matrix3(inverse * inertia), turn);
  });
  const auto [one, turn] = both(Eigen::Matrix3d{{4, 1, 0}, {1, 3, 1}, {0, 1, 2}},
                                Eigen::Matrix3d{{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}});
  EXPECT_CLOSE(from_eigen(one), eye(3));
  EXPECT_CLOSE(from_eigen(turn.coeffs()), array({0.0, 1.0, 0.0, 0.0}));
}

TEST(Manif, ItsConstantsServeScalars) {
  using Constants = manif::Constants<Scalar>;
  static_assert(manif::internal::is_ad<Scalar>::value);
  EXPECT_EQ(Constants::eps_sqrt, std::sqrt(Constants::eps));
  EXPECT_DOUBLE_EQ((Scalar(90) * Constants::to_rad).value(), std::acos(0));
  EXPECT_DOUBLE_EQ((acos(Scalar(0)) * Constants::to_deg).value(), 90);
}

}  // namespace
}  // namespace adjoin::test
