#include "passes/accuracy.h"

namespace adjoin::passes {
namespace {

class Accuracy : public ::testing::TestWithParam<AccuracyCase> {};

TEST_P(Accuracy, IsWithinFourUlp) { expect_accurate(GetParam(), {}, 4000); }

// People count digits and take roots with these, and expect whole numbers.
TEST(CompiledMaths, WholeResultsAreExact) {
  const auto expect_inverse = [](Array (*ours)(const Operand&), DType dtype, int count,
                                 auto power) {
    Numbers whole;
    Numbers x;
    for (int k = 0; k < count; ++k) x.push_back(power(whole.emplace_back(k)));
    const auto compiled = jit([&](const Array& a) { return ours(a); });
    EXPECT_EQ(compiled(astype(array(x), dtype)).to_vector(), whole);
  };
  for (const DType dtype : {DType::f32, DType::f64}) {
    const bool is_wide = dtype == DType::f64;
    expect_inverse(log2, dtype, is_wide ? 1024 : 128, [](double k) { return std::exp2(k); });
    expect_inverse(log10, dtype, is_wide ? 309 : 39, [](double k) { return std::pow(10.0, k); });
    expect_inverse(cbrt, dtype, is_wide ? 200000 : 256, [](double k) { return k * k * k; });
  }
}

INSTANTIATE_TEST_SUITE_P(, Accuracy, ::testing::ValuesIn(accuracy_cases),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace adjoin::passes
