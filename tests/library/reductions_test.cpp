#include "support/arrays.h"

namespace adjoin::test {
namespace {

Array matrix() { return array({{1.0, 5.0, 5.0}, {4.0, -2.0, 6.0}}); }

TEST(Reductions, TakeAxes) {
  EXPECT_CLOSE(sum(matrix()), 19.0);
  EXPECT_CLOSE(sum(matrix(), 0), array({5.0, 3.0, 11.0}));
  EXPECT_CLOSE(sum(matrix(), -1, keepdims), array({{11.0}, {8.0}}));
  EXPECT_CLOSE(sum(matrix(), {1, 0}, keepdims), full({1, 1}, 19.0));
  EXPECT_CLOSE(sum(2.0), 2.0);
  EXPECT_CLOSE(prod(matrix()), -1200.0);
  EXPECT_CLOSE(prod(matrix(), 0, keepdims), array({{4.0, -10.0, 30.0}}));
  EXPECT_CLOSE(mean(matrix(), 0), array({2.5, 1.5, 5.5}));
  EXPECT_CLOSE(max(matrix(), 1), array({5.0, 6.0}));
  EXPECT_CLOSE(min(matrix()), -2.0);
  EXPECT_CLOSE(any(matrix() < 0, 1), array({false, true}));
  EXPECT_CLOSE(all(matrix() > 0, 1), array({true, false}));
  EXPECT_CLOSE(norm(array({{3.0, 4.0}, {0.0, 0.0}}), 1), array({5.0, 0.0}));
}

TEST(Reductions, FindTheFirstExtreme) {
  EXPECT_CLOSE(argmax(matrix()), 5);
  EXPECT_CLOSE(argmax(matrix(), 1), array({1, 2}));
  EXPECT_CLOSE(argmin(matrix(), 0, keepdims), array({{0, 1, 0}}));
  EXPECT_CLOSE(argmin(matrix(), {}, keepdims), full({1, 1}, 4));
  EXPECT_CLOSE(argmin(array({1.0, not_a_number, 0.0, not_a_number})), 1);
}

TEST(Reductions, Widen) {
  EXPECT_CLOSE(sum(full({300}, 1, DType::i8)), 300);
  EXPECT_CLOSE(sum(array({true, true, false})), 2);
  EXPECT_CLOSE(mean(array({1, 2})), 1.5);
  EXPECT_CLOSE(sum(ones({4096}, DType::bf16)), asarray(4096, DType::bf16));
}

TEST(Reductions, LogsumexpDoesNotOverflow) {
  const Array x = array({{1000.0, 1000.0}, {-inf, -inf}, {inf, 0.0}, {-inf, 2.0}});
  EXPECT_CLOSE(logsumexp(x, 1), array({1000 + std::log(2.0), -inf, inf, 2.0}));
}

TEST(Reductions, OfNothing) {
  const Array nothing = zeros({0});
  EXPECT_CLOSE(any(nothing), false);
  EXPECT_CLOSE(all(nothing), true);
  EXPECT_CLOSE(logsumexp(nothing), -inf);
  EXPECT_CLOSE(mean(nothing), not_a_number);
  EXPECT_CLOSE(max(zeros({0, 2}), 1), nothing);
}

TEST(Reductions, RejectBadAxes) {
  const Array x = matrix();
  EXPECT_ERROR(IndexError, "axis 2 is out of range for rank 2", sum(x, 2));
  EXPECT_ERROR(IndexError, "for a scalar.*aj::expand_dims", sum(1.0, 0));
  EXPECT_ERROR(ValueError, "axis 1 is repeated", sum(x, {1, -1}));
  EXPECT_ERROR(ValueError, "argmax of an empty axis", argmax(zeros({0})));
}

}  // namespace
}  // namespace adjoin::test
