#include "passes/accuracy.h"

namespace adjoin::passes {
namespace {

class AccuracyOnGpu : public ::testing::TestWithParam<AccuracyCase> {};

TEST_P(AccuracyOnGpu, IsWithinFourUlp) { expect_accurate(GetParam(), {.device = "cuda"}, 200); }

INSTANTIATE_TEST_SUITE_P(, AccuracyOnGpu, ::testing::ValuesIn(accuracy_cases),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace adjoin::passes
