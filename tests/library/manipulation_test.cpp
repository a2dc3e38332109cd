#include "support/arrays.h"

namespace adjoin::test {
namespace {

TEST(Manipulation, Reshapes) {
  const Array x = counting({2, 3});
  EXPECT_CLOSE(reshape(x, {-1, 2}), array({{0, 1}, {2, 3}, {4, 5}}));
  EXPECT_CLOSE(reshape(array({7}), {}), 7);
  EXPECT_CLOSE(reshape(7, {1, 1}), full({1, 1}, 7));
  EXPECT_EQ(expand_dims(x, -1).shape(), Shape({2, 3, 1}));
  EXPECT_CLOSE(squeeze(counting({1, 2, 1})), array({0, 1}));
  EXPECT_EQ(squeeze(counting({1, 2, 1}), 0).shape(), Shape({2, 1}));
  EXPECT_CLOSE(broadcast_to(array({{1}, {2}}), {2, 2}), array({{1, 1}, {2, 2}}));
}

TEST(Manipulation, Reorders) {
  const Array x = counting({2, 3});
  EXPECT_CLOSE(transpose(x), array({{0, 3}, {1, 4}, {2, 5}}));
  EXPECT_CLOSE(flip(x), array({{5, 4, 3}, {2, 1, 0}}));
  EXPECT_CLOSE(flip(x, 0), array({{3, 4, 5}, {0, 1, 2}}));
  const Array cube = counting({2, 3, 4});
  EXPECT_CLOSE(permute_dims(cube, {2, 0, 1})(3, 1, 2), cube(1, 2, 3));
  EXPECT_CLOSE(moveaxis(cube, -1, 0), permute_dims(cube, {2, 0, 1}));
  EXPECT_CLOSE(matrix_transpose(cube), permute_dims(cube, {0, 2, 1}));
}

TEST(Manipulation, Joins) {
  EXPECT_CLOSE(concat({array({1}), zeros({0}), array({2.5, 3.0}), array({4})}),
               array({1.0, 2.5, 3.0, 4.0}));
  EXPECT_CLOSE(concat({counting({2, 1}), counting({2, 2})}, -1), array({{0, 0, 1}, {1, 2, 3}}));
  EXPECT_CLOSE(stack({1.0, 2}), array({1.0, 2.0}));
  EXPECT_CLOSE(stack({array({1, 2}), array({3, 4})}, 1), array({{1, 3}, {2, 4}}));
}

TEST(Manipulation, RejectsBadShapes) {
  const Array x = counting({2, 3});
  EXPECT_ERROR(ShapeError, "6 and 4 elements", reshape(x, {4}));
  EXPECT_ERROR(ShapeError, "6 and 4 elements", reshape(x, {4, -1}));
  EXPECT_ERROR(ShapeError, "-1 twice", reshape(x, {-1, -1}));
  EXPECT_ERROR(ShapeError, "beside a size of 0", reshape(x, {0, -1}));
  EXPECT_ERROR(ShapeError, R"(\[2, 3\] does not broadcast to \[3\])", broadcast_to(x, {3}));
  EXPECT_ERROR(ValueError, "name every axis", permute_dims(x, {0}));
  EXPECT_ERROR(ShapeError, "size is not 1", squeeze(x, 0));
  EXPECT_ERROR(ShapeError, "concat cannot join", concat({x, transpose(x)}));
  EXPECT_ERROR(ShapeError, "stack needs arrays of one shape", stack({x, x(0)}));
  EXPECT_ERROR(ValueError, "no arrays", stack({}));
}

}  // namespace
}  // namespace adjoin::test
