// The reference values were computed with mpmath, to 400 digits.
#include <numbers>

#include "support/arrays.h"
#include "support/derivatives.h"

namespace adjoin::test {
namespace {

using X = const Array&;
using Function = Array (*)(const Operand&);
using Table = std::vector<std::pair<double, double>>;

class Special : public BothModes {
 protected:
  static Array apply(Function f, X x) {
    return run([f](X at) { return f(at); }, x);
  }

  static void expect_relative(Function f, const Table& table, double tolerance) {
    std::vector<double> points;
    for (const auto& [x, y] : table) points.push_back(x);
    const std::vector<double> values = apply(f, array(points)).to_vector();
    for (std::size_t k = 0; k < table.size(); ++k) {
      EXPECT_NEAR(values[k] / table[k].second, 1, tolerance) << "at " << points[k];
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Special, ::testing::Values(Mode::eager, Mode::compiled), mode_name);

TEST_P(Special, TailsKeepTheirRelativeAccuracy) {
  expect_relative(erfc,
                  {{-3.0, 1.9999779095030015},
                   {-0.5, 1.5204998778130465},
                   {1e-07, 0.9999998871620833},
                   {0.3, 0.6713732405408726},
                   {1.0, 0.15729920705028513},
                   {2.5, 0.0004069520174449589},
                   {6.1, 6.3146021501937184e-18},
                   {13.7, 1.2613158337408749e-83},
                   {26.3, 8.590249058794049e-303}},
                  1e-15);
  expect_relative(ndtr,
                  {{-37.1, 1.4047119663106221e-301},
                   {-20.3, 6.429244467698346e-92},
                   {-8.2, 1.2019351542735859e-16},
                   {-1.0, 0.15865525393145705},
                   {0.1, 0.539827837277029},
                   {2.0, 0.9772498680518208},
                   {7.0, 0.9999999999987201}},
                  1e-15);
  expect_relative(ndtri,
                  {{1e-300, -37.0470962993612},
                   {1e-30, -11.464024688443615},
                   {1e-08, -5.612001244174789},
                   {0.0004, -3.3527947805048286},
                   {0.0005, -3.290526731491895},
                   {0.1, -1.2815515655446004},
                   {0.4999999, -2.5066282747031063e-07},
                   {0.8, 0.8416212335729144},
                   {0.999999, 4.753424308817087}},
                  1e-15);
  expect_relative(lgamma,
                  {{1e-20, 46.051701859880914},
                   {0.3, 1.0957979948180756},
                   {0.999, 0.0005780385328913802},
                   {1.001, -0.0005763935982833062},
                   {1.5, -0.12078223763524522},
                   {2.0001, 4.2281658112919945e-05},
                   {3.7, 1.428072326665388},
                   {9.9, 12.57717990421988},
                   {10.0, 12.801827480081469},
                   {1000000.0, 12815504.569147611},
                   {-0.5, 1.2655121234846454},
                   {-7.25, -7.54188344347575},
                   {-1e-09, 20.723265837523627},
                   {-5e-324, 744.4400719213812}},
                  1e-15);
  expect_relative(digamma,
                  {{1e-09, -1000000000.5772156},
                   {0.3, -3.502524222200133},
                   {1.0, -0.5772156649015329},
                   {3.7, 1.1671535393615113},
                   {25.0, 3.198742512851974},
                   {1000000000000.0, 27.63102111592805},
                   {-0.25, 2.9141391202135276},
                   {-7.6, 1.071732116277544}},
                  4e-15);
}

TEST_P(Special, AgreeWithTheCLibraryAcrossTheirRange) {
  for (const auto& [dtype, ulp] :
       {std::pair(DType::f64, 0x1p-52), std::pair(DType::f32, 0x1p-23)}) {
    const Array x = linspace(-9.003, dtype == DType::f64 ? 26 : 9, 1500, dtype);
    const std::vector<double> points = x.to_vector();
    const std::vector<double> tails = apply(erfc, x).to_vector();
    const std::vector<double> gammas = apply(lgamma, x).to_vector();
    for (std::size_t k = 0; k < points.size(); ++k) {
      const long double at = points[k];
      ASSERT_NEAR(tails[k] / std::erfc(at), 1, 4 * ulp) << "at " << at;
      // Left of zero, lgamma is a difference of larger terms.
      const double scale = std::max<double>(std::abs(std::lgamma(at)), at < 0 ? 4 : 0);
      ASSERT_NEAR(gammas[k], std::lgamma(at), 6 * ulp * scale) << "at " << at;
    }
    const Array left = linspace(dtype == DType::f64 ? -37 : -12, 1, 1500, dtype);
    EXPECT_CLOSE(apply(ndtri, apply(ndtr, left)), left, 6 * ulp);
  }
}

TEST_P(Special, EdgesAndPoles) {
  const double nan = not_a_number;
  const Array edges = array({-inf, 0.0, inf, nan});
  EXPECT_CLOSE(apply(erfc, edges), array({2.0, 1.0, 0.0, nan}), 0);
  EXPECT_CLOSE(apply(ndtr, edges), array({0.0, 0.5, 1.0, nan}), 0);
  EXPECT_CLOSE(apply(ndtri, array({-0.1, 0.0, 0.5, 1.0, 1.1, nan})),
               array({nan, -inf, 0.0, inf, nan, nan}), 0);
  EXPECT_CLOSE(apply(lgamma, array({-inf, -3.0, 0.0, 1.0, 2.0, inf, nan})),
               array({inf, inf, inf, 0.0, 0.0, inf, nan}), 0);
  EXPECT_CLOSE(apply(digamma, array({-inf, -3.0, -0.0, 0.0, inf, nan})),
               array({nan, nan, inf, -inf, inf, nan}), 0);
}

TEST_P(Special, HighDerivatives) {
  const Unary log_gamma = [](X x) { return lgamma(x); };
  const Table polygammas = {{-1.2200235536979347, 2.8825405488661673},
                            {2.834049156694611, 14.53687624413708},
                            {-6.4349928741909235, 68.54941347116214},
                            {25.879149678427737, 768.7206571990426}};
  for (std::size_t order = 0; order < polygammas.size(); ++order) {
    const Unary f = derivative(log_gamma, std::string_view("rffr").substr(0, order + 1));
    EXPECT_CLOSE(run(vmap(f), array({0.7, -1.3})),
                 array({polygammas[order].first, polygammas[order].second}), 1e-13);
  }
  const double root = std::sqrt(2 * std::numbers::pi);
  EXPECT_CLOSE(run(derivative([](X x) { return ndtr(x); }, "rfr"), 0.0), -1 / root);
  EXPECT_CLOSE(run(derivative([](X p) { return ndtri(p); }, "frr"), 0.5), std::pow(root, 3));
  EXPECT_CLOSE(run(grad([](X x) { return log(ndtr(x)); }), -30.0), 30.033259667433676);
}

TEST_P(Special, AnUntakenPoleDoesNotReachTheGradient) {
  const auto f = [](X x) {
    return sum(where(x > 0, lgamma(x) + digamma(x) + ndtri(x) + acosh(x + 1), x));
  };
  EXPECT_CLOSE(run(grad(f), array({-2.0, 0.0})), array({1.0, 1.0}));
}

TEST_P(Special, StandardSpecialCases) {
  const double nan = not_a_number;
  EXPECT_CLOSE(apply(log2, array({8.0, 0.0, -1.0})), array({3.0, -inf, nan}), 0);
  EXPECT_CLOSE(apply(log10, array({1000.0, inf})), array({3.0, inf}), 0);
  EXPECT_CLOSE(apply(acosh, array({1.0, 0.5, inf})), array({0.0, nan, inf}), 0);
  EXPECT_CLOSE(apply(atanh, array({-1.0, 2.0})), array({-inf, nan}), 0);
  EXPECT_CLOSE(apply(signbit, array({-0.0, 0.0, -inf, -nan, nan})),
               array({true, false, true, true, false}));
  const auto lengths = [](X a, X b) { return hypot(a, b); };
  EXPECT_CLOSE(run(lengths, array({3e300, inf}), array({4e300, nan})), array({5e300, inf}));
  EXPECT_CLOSE(run(grad(lengths), 0.0, 0.0), 0.0);
  EXPECT_CLOSE(run(grad([](X x) { return 1e200 * asinh(x); }), 1e200), 1.0);
}

TEST_P(Special, Logaddexp) {
  const auto f = [](X a, X b) { return logaddexp(a, b); };
  EXPECT_CLOSE(run(f, array({1000.0, -inf, inf, inf, not_a_number, 1.0}),
                   array({1000.0, -inf, inf, -inf, inf, not_a_number})),
               array({1000 + std::numbers::ln2, -inf, inf, inf, not_a_number, not_a_number}));
  EXPECT_CLOSE(run(hessian([](X v) { return logaddexp(v(0), v(1)); }), array({2.0, 2.0})),
               array({{0.25, -0.25}, {-0.25, 0.25}}));
  const auto nested = [](X v) { return logaddexp(logaddexp(v(0) - inf, v(0) - inf), v(1)); };
  EXPECT_CLOSE(run(grad(nested), array({0.5, 1.5})), array({0.0, 1.0}));
}

TEST_P(Special, NextafterIsThatOfTheCLibrary) {
  const Array points = array({-inf, -1.0, -5e-324, -0.0, 0.0, 1.0, 1e308, inf, not_a_number});
  const auto all = [](X x) { return nextafter(expand_dims(x, 1), x); };
  std::vector<double> expected;
  for (const double from : points.to_vector()) {
    for (const double to : points.to_vector()) expected.push_back(std::nextafter(from, to));
  }
  const Array reference = array(expected, {9, 9});
  EXPECT_CLOSE(run(all, points), reference, 0);
  EXPECT_CLOSE(signbit(nan_to_num(run(all, points))), signbit(nan_to_num(reference)));
  EXPECT_EQ(run(all, array({1, 2}, DType::f16))(0, 1).item(), 1 + 0x1p-10);
}

}  // namespace
}  // namespace adjoin::test
