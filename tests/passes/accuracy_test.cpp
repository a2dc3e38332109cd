#include "passes/accuracy.h"

namespace adjoin::passes {
namespace {

class Accuracy : public ::testing::TestWithParam<AccuracyCase> {};

TEST_P(Accuracy, IsWithinFourUlp) { expect_accurate(GetParam(), {}, 4000); }

INSTANTIATE_TEST_SUITE_P(, Accuracy, ::testing::ValuesIn(accuracy_cases),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace adjoin::passes
