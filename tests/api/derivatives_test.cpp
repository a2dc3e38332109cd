#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

ADJOIN_TEST_IN_BOTH_MODES(Derivatives);

struct Line {
  Array slope;
  Array offset;
  int power = 1;
};

Array cubic(X x, X y) { return x * x * y; }

TEST_P(Derivatives, ChooseArguments) {
  EXPECT_CLOSE(run(grad(cubic), 3.0, 5), 30.0);
  EXPECT_CLOSE(run(grad<1>(cubic), 3, 5.0), 9.0);
  const auto [value, gradients] = run(value_and_grad<1, 0>(cubic), 3.0, 5.0);
  EXPECT_CLOSE(value, 45.0);
  EXPECT_CLOSE(std::get<0>(gradients), 9.0);
  EXPECT_CLOSE(std::get<1>(gradients), 30.0);
}

TEST_P(Derivatives, KeepTheArgumentsForm) {
  const auto loss = [](const Line& line, X x) {
    const Array y = (line.slope * x) + line.offset;
    return std::pair(sum(pow(y, line.power)), y > 4);
  };
  const auto [gradient, is_large] = run(grad(loss, has_aux), Line{2.0, 1.0, 2}, array({1.0, 2.0}));
  EXPECT_CLOSE(gradient.slope, 26.0);
  EXPECT_CLOSE(gradient.offset, 16.0);
  EXPECT_EQ(gradient.power, 2);
  EXPECT_CLOSE(is_large, array({false, true}));
}

TEST_P(Derivatives, AreZeroWhereNothingFlows) {
  const Array x = array({1.0F, 2.0F});
  EXPECT_CLOSE(run(grad([](X) { return 1.0; }), x), zeros_like(x));
  EXPECT_CLOSE(run(grad([](X v) { return sum(v * stop_gradient(v)); }), x), x);
}

TEST_P(Derivatives, JvpAndVjpPassIntegersThrough) {
  const auto pick = [](X x, X i) { return std::pair(square(x(i)), i + 1); };
  const auto f = [&](X x, X i) {
    const auto [value, tangent] = jvp(pick, std::tuple(x, i), std::tuple(ones_like(x), 0));
    const auto [dx, di] = vjp(pick, x, i).second({2.0, 0});
    return std::vector{value.second, tangent.first, tangent.second, dx, di};
  };
  const std::vector<Array> results = run(f, array({3.0, 5.0}), 1);
  EXPECT_CLOSE(results[0], 2);
  EXPECT_CLOSE(results[1], 10.0);
  EXPECT_CLOSE(results[2], 0);
  EXPECT_CLOSE(results[3], array({0.0, 20.0}));
  EXPECT_CLOSE(results[4], 0);
}

TEST_P(Derivatives, JacobiansHaveResultAxesFirst) {
  const auto f = [](X x) { return stack({x(0) * x(1), x(1), sum(square(x))}); };
  const Array expected = array({{5.0, 3.0}, {0.0, 1.0}, {6.0, 10.0}});
  EXPECT_CLOSE(run(jacfwd(f), array({3.0, 5.0})), expected);
  EXPECT_CLOSE(run(jacrev(f), array({3.0, 5.0})), expected);
  const auto g = [](X m) { return matmul(m, sin(m(0))); };
  EXPECT_EQ(run(jacfwd(g), sample({2, 3})).shape(), Shape({2, 2, 3}));
  EXPECT_CLOSE(run(jacfwd(g), sample({2, 3})), run(jacrev(g), sample({2, 3})));
}

TEST_P(Derivatives, HessiansNest) {
  EXPECT_CLOSE(stack(tree::leaves(run(hessian<0, 1>(cubic), 3.0, 5.0))),
               array({10.0, 6.0, 6.0, 0.0}));
  const auto f = [](const Line& line) { return std::pair(cubic(line.slope, line.offset), 7); };
  const auto [rows, aux] = run(hessian(f, has_aux), Line{3.0, 5.0});
  EXPECT_CLOSE(rows[0].slope, 10.0);
  EXPECT_CLOSE(rows[1].slope, 6.0);
  EXPECT_CLOSE(aux, 7);
}

TEST_P(Derivatives, WorkOnComputedSizes) {
  const auto f = [](X x, X n) { return square(x(slice(0, n))); };
  const Array expected = array({{2.0, 0.0, 0.0}, {0.0, 4.0, 0.0}});
  EXPECT_CLOSE(run(jacfwd(f), array({1.0, 2.0, 3.0}), 2), expected);
  EXPECT_CLOSE(run(jacrev(f), array({1.0, 2.0, 3.0}), 2), expected);
  const auto g = [](X n) { return grad([](X x) { return sum(x * x); })(arange(n, DType::f64)); };
  EXPECT_CLOSE(run(g, 3), array({0.0, 2.0, 4.0}));
}

TEST(Reference, ItsFirstExampleHolds) {
  const auto loss = [](const Line& line, X x, X y) {
    return mean(square((line.slope * x) + line.offset - y));
  };
  EXPECT_EQ(jit(grad(loss))(Line{1.0, 0.0}, array({1.0, 2.0}), array({3.0, 5.0})).slope.item(), -8);
}

TEST(Pullback, OutlivesBorrowedMemory) {
  std::vector<double> argument = {1, 2};
  std::vector<double> captured = {10, 100};
  const auto pullback = vjp([&](X x) { return x * x * view(captured); }, view(argument)).second;
  argument.assign(2, 0.0);
  captured.assign(2, 0.0);
  EXPECT_CLOSE(std::get<0>(pullback(array({1.0, 1.0}))), array({20.0, 400.0}));
  EXPECT_CLOSE(std::get<0>(jit(pullback)(array({0.0, 2.0}))), array({0.0, 800.0}));
}

TEST(OutsideJit, ValuesAreConcrete) {
  const auto f = [](X x) {
    Array power = x;
    while (power < 20) power *= x;
    return power.item() > 30 ? -power : power;
  };
  EXPECT_CLOSE(grad(f)(3.0), 27.0);
  EXPECT_CLOSE(grad(f)(2.0), -80.0);
  EXPECT_CLOSE(grad(grad(f))(3.0), 18.0);
  EXPECT_CLOSE(jvp(grad(f), 3.0, 2.0).second, 36.0);
  EXPECT_CLOSE(std::get<0>(vjp(f, 3.0).second(1.0)), 27.0);
}

TEST(OutsideJit, ValuesFromLoopsAreConcrete) {
  const auto f = [](X x) {
    const Array total = fori_loop(0, 3, [&](X i, X y) { return y + (x * i); }, 0.0);
    return total > 5 ? total * x : total;
  };
  EXPECT_CLOSE(grad(f)(1.0), 3.0);
  EXPECT_CLOSE(grad(f)(2.0), 12.0);
}

TEST(Trees, AStructThatCanBeIteratedOverKeepsAllItsFields) {
  struct Net {
    std::vector<Array> layers;
    Array scale;

    auto begin() { return layers.begin(); }
    auto end() { return layers.end(); }
    auto size() const { return layers.size(); }
  };
  const auto f = [](const Net& net) { return net.layers[0] * net.scale; };
  const auto compiled = jit(f);
  EXPECT_CLOSE(compiled(Net{{2.0}, 3.0}), 6.0);
  EXPECT_CLOSE(compiled(Net{{2.0}, 10.0}), 20.0);
  EXPECT_CLOSE(grad(f)(Net{{2.0}, 3.0}).scale, 2.0);
  EXPECT_EQ(detail::named_leaves(Net{{2.0}, 3.0}).size(), 2);
}

TEST(DerivativeErrors, SayWhatToDo) {
  const auto same = [](X x) { return x; };
  const auto twice = [](X x) { return std::pair(x, x); };
  const auto positive = [](X x) { return x > 0; };
  const Array x = ones({2});
  const auto pullback = vjp(same, x).second;
  EXPECT_ERROR(ShapeError, R"(returns f64\[2\].*aj::sum)", grad(same)(x));
  EXPECT_ERROR(TypeError, "returns 2 arrays.*aj::has_aux", grad(twice)(1.0));
  EXPECT_ERROR(TypeError, "argument of type i64; write 3.0", grad(same)(3));
  EXPECT_ERROR(TypeError, "jacfwd cannot differentiate a result of type bool",
               jacfwd(positive)(1.0));
  EXPECT_ERROR(ShapeError, "tangent of jvp.*aj::ones_like", jvp(same, x, 1.0));
  EXPECT_ERROR(TypeError, R"(cotangent has type f32\[2\])", pullback(astype(x, DType::f32)));
}

TEST(DerivativeErrors, APlainFloatBesideArrays) {
  struct Line {
    Array slope;
    double offset;
  };
  const auto loss = [](const Line& line) { return square(2 * line.slope + line.offset - 1); };
  const auto make = [](X x) { return Line{x, 5}; };
  const Line line{1.0, 5};
  EXPECT_ERROR(TypeError, "plain float.*aj::Scalar.*aj::Static", grad(loss)(line));
  EXPECT_ERROR(TypeError, "plain float", jacfwd(loss)(line));
  EXPECT_ERROR(TypeError, "plain float", vjp(loss, line));
  EXPECT_ERROR(TypeError, "plain float", jvp(loss, line, line));
  EXPECT_ERROR(TypeError, "plain float", jvp(make, 1.0, 1.0));
  EXPECT_CLOSE(grad([&](X x, const Line& held) { return x * loss(held); })(1.0, line), 36.0);
}

TEST_P(Derivatives, AFloatThatIsMarkedStaticIsHeldFixed) {
  struct Line {
    std::map<double, Array> slopes;
    Static<double> offset;
    int power;
  };
  const auto loss = [](const Line& line) {
    return pow(2 * line.slopes.at(0.5) + line.offset.value - 1, line.power);
  };
  EXPECT_CLOSE(run(grad(loss), Line{{{0.5, 1.0}}, 5, 2}).slopes.at(0.5), 24.0);
  const auto total = [](const nn::NormOptions& options) {
    return sum(nn::layer_norm(array({1.0, 2.0}), options));
  };
  EXPECT_CLOSE(grad(total)(nn::NormOptions{.bias = zeros(2)}).bias.value_or(0), ones(2));
}

TEST(DerivativeErrors, NothingToDifferentiateIn) {
  struct Spring {
    double stiffness;
  };
  const auto energy = [](const Spring& spring) { return square(spring.stiffness); };
  const Spring spring{3};
  EXPECT_ERROR(TypeError, "holds no arrays.*aj::Scalar", grad(energy)(spring));
  EXPECT_ERROR(TypeError, "holds no arrays", jacfwd(energy)(spring));
  EXPECT_ERROR(TypeError, "holds no arrays", vjp(energy, spring));
  EXPECT_ERROR(TypeError, "holds no arrays", jvp(energy, spring, spring));
  const auto biased = [](X x, const std::optional<Array>& bias) { return x + bias.value_or(0); };
  EXPECT_FALSE(std::get<1>(grad<0, 1>(biased)(3.0, std::optional<Array>())));
  const auto sine = [](X x) { return sin(x); };
  EXPECT_ERROR(TypeError, "jvp cannot differentiate in an argument of type i64", jvp(sine, 0, 1));
  EXPECT_ERROR(TypeError, "vjp cannot differentiate", vjp(sine, 0));
}

}  // namespace
}  // namespace adjoin::test
