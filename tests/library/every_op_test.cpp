// Walks every op and control-flow construct through every transform, interpreted and compiled.
#include "library/every_op.h"

#include "support/derivatives.h"
#include "support/dtype.h"

namespace adjoin::test {
namespace {

using X = const Array&;

/// A scalar that depends on every element of `f`'s result in a different way.
Unary weighted(const Unary& f) {
  return [f](X x) {
    const Array y = f(x);
    return sum(y * sample(y.shape(), 3));
  };
}

/// What every transform makes of one function at one point.
struct Transformed {
  Array value;
  Array tangent;
  Array gradient;
  Array forward_over_reverse;
  Array reverse_over_reverse;
  Array reverse_over_forward;
  Array batched_gradient;
};

Transformed transform(const Unary& f, X x, X direction) {
  const Unary loss = weighted(f);
  const auto [value, tangent] = jvp(f, x, direction);
  const auto [gradient, curvature] = jvp(grad(loss), x, direction);
  return {value,
          tangent,
          gradient,
          curvature,
          grad([&](X at) { return sum(grad(loss)(at) * direction); })(x),
          grad([&](X at) { return jvp(loss, at, direction).second; })(x),
          vmap(grad(loss))(stack({x, direction}))};
}

}  // namespace

TEST_P(EveryFloatOp, ModesAgreeWithFiniteDifferences) {
  const Unary f = GetParam().f;
  const Unary gradient = grad(weighted(f));
  for (const int size : GetParam().sizes) {
    if (size < GetParam().least_size) continue;
    SCOPED_TRACE(size);
    const Array x = sample({size});
    const Array direction = sample({size}, 1);
    const Transformed all = transform(f, x, direction);
    EXPECT_CLOSE(all.value, f(x));
    EXPECT_CLOSE(all.tangent, central_difference(f, x, direction), 1e-5);
    EXPECT_CLOSE(sum(all.gradient * direction), sum(all.tangent * sample(all.value.shape(), 3)),
                 1e-10);
    EXPECT_CLOSE(all.forward_over_reverse, central_difference(gradient, x, direction), 1e-5);
    EXPECT_CLOSE(all.reverse_over_reverse, all.forward_over_reverse, 1e-10);
    EXPECT_CLOSE(all.reverse_over_forward, all.forward_over_reverse, 1e-10);
    EXPECT_CLOSE(all.batched_gradient, stack({all.gradient, gradient(direction)}), 1e-10);
  }
}

TEST_P(EveryFloatOp, CompiledEqualsInterpreted) {
  const auto all = [f = GetParam().f](X x, X direction) { return transform(f, x, direction); };
  for (const int size : GetParam().sizes) {
    if (size < GetParam().least_size) continue;
    SCOPED_TRACE(size);
    const Array x = sample({size});
    const Array direction = sample({size}, 1);
    const std::vector<Array> compiled = tree::leaves(jit(all)(x, direction));
    const std::vector<Array> interpreted = tree::leaves(all(x, direction));
    for (std::size_t k = 0; k < compiled.size(); ++k) {
      EXPECT_CLOSE(compiled[k], interpreted[k], 1e-10) << "in field " << k;
    }
  }
}

TEST_P(EveryFloatOp, OneCompilationServesEverySize) {
  const Unary f = GetParam().f;
  const auto both = [&](X x) {
    return std::pair(f(x), grad([&](X y) { return sum(sin(f(y))); })(x));
  };
  const auto compiled = jit(both, {.dynamic_axes = {{0, 0}}});
  for (const int size : GetParam().sizes) {
    if (size < GetParam().least_size) continue;
    SCOPED_TRACE(size);
    const auto [value, gradient] = compiled(sample({size}));
    const auto [expected_value, expected_gradient] = both(sample({size}));
    EXPECT_CLOSE(value, expected_value, 1e-10);
    EXPECT_CLOSE(gradient, expected_gradient, 1e-10);
  }
}

TEST_P(EveryFloatOp, NarrowFloatsCompile) {
  const Unary f = GetParam().f;
  const auto both = [&](X x) { return std::pair(f(x), grad(weighted(f))(x)); };
  for (const auto& [dtype, tolerance] :
       {std::pair(DType::f32, GetParam().f32_tolerance), std::pair(DType::f16, 0.1)}) {
    SCOPED_TRACE(name(dtype));
    const Array x = astype(sample({17}), dtype);
    const auto [value, gradient] = jit(both)(x);
    EXPECT_CLOSE(value, both(x).first, tolerance);
    EXPECT_CLOSE(gradient, both(x).second, tolerance);
  }
}

namespace {

INSTANTIATE_TEST_SUITE_P(, EveryFloatOp, ::testing::ValuesIn(float_cases),
                         [](const auto& info) { return info.param.name; });

class EveryElementType : public ::testing::TestWithParam<DType> {};

TEST_P(EveryElementType, CompiledEqualsInterpreted) {
  const DType dtype = GetParam();
  std::vector<Case> cases = generic_cases;
  if (is_integer(dtype)) cases.insert(cases.end(), integer_cases.begin(), integer_cases.end());
  for (const int size : vector_sizes) {
    std::vector<Case> chosen = cases;
    std::erase_if(chosen, [size](const Case& each) { return size < each.least_size; });
    const auto all = [&chosen](X x) {
      std::vector<Array> results;
      for (const Case& each : chosen) results.push_back(each.f(x));
      return results;
    };
    // Small integers, so that float arithmetic is exact in any order. One of them is zero.
    const Array x = astype((arange(size) * 7 % 23) - 7, dtype);
    const std::vector<Array> compiled = jit(all)(x);
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      EXPECT_CLOSE(compiled[k], chosen[k].f(x), 0)
          << "in " << chosen[k].name << " at size " << size;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryElementType, ::testing::ValuesIn(all_dtypes),
                         [](const auto& info) { return std::string(name(info.param)); });

}  // namespace
}  // namespace adjoin::test
