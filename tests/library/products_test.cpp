#include "support/arrays.h"

namespace adjoin::test {
namespace {

/// The product of two batches of matrices, without `matmul`.
Array by_definition(const Array& a, const Array& b) {
  return sum(expand_dims(a, -1) * expand_dims(b, -3), -2);
}

TEST(Matmul, MultipliesMatricesAndVectors) {
  const Array a = array({{1.0, 2.0}, {3.0, 4.0}});
  const Array v = array({1.0, 10.0});
  EXPECT_CLOSE(matmul(a, a), array({{7.0, 10.0}, {15.0, 22.0}}));
  EXPECT_CLOSE(matmul(a, v), array({21.0, 43.0}));
  EXPECT_CLOSE(matmul(v, a), array({31.0, 42.0}));
  EXPECT_CLOSE(matmul(v, v), 101.0);
  EXPECT_CLOSE(matmul(astype(a, DType::i32), astype(v, DType::i32)), array({21, 43}, DType::i32));
  EXPECT_CLOSE(matmul(a > 2, v > 0), array({false, true}));
}

TEST(Matmul, BroadcastsBatches) {
  const Array a = sample({2, 1, 3, 4});
  for (const Array& b : {sample({5, 4, 2}), sample({4, 2}), sample({2, 2, 4, 1})}) {
    EXPECT_CLOSE(matmul(a, b), by_definition(a, b));
  }
  EXPECT_CLOSE(matmul(sample({3}), a), sum(sample({3, 1}) * a, -2));
}

TEST(Matmul, TakesTransposesInPlace) {
  const auto f = [](const Array& a, const Array& b) { return matmul(transpose(a), transpose(b)); };
  const Array a = sample({3, 2});
  const Array b = sample({4, 3});
  EXPECT_CLOSE(jit(f)(a, b), by_definition(transpose(a), transpose(b)));
}

TEST(Einsum, Contracts) {
  const Array a = sample({2, 3});
  const Array b = sample({3, 4}, 1);
  const Array c = sample({5, 4, 2}, 2);
  EXPECT_CLOSE(einsum("ij,jk->ik", a, b), matmul(a, b));
  EXPECT_CLOSE(einsum("kj, ji", a, b), transpose(matmul(a, b)));
  EXPECT_CLOSE(einsum("ij,jk,bkl->bil", a, b, c), matmul(matmul(a, b), c));
  EXPECT_CLOSE(einsum("bij,bkj->bik", c, c), matmul(c, matrix_transpose(c)));
  EXPECT_CLOSE(einsum("...j,jk", c, a), matmul(c, a));
  EXPECT_CLOSE(einsum("ij,ij->i", a, a), sum(a * a, 1));
  EXPECT_CLOSE(einsum("ij,kl->", a, b), sum(a) * sum(b));
  EXPECT_CLOSE(einsum("i,j->ji", a(0), b(0)), expand_dims(b(0), 1) * a(0));
  EXPECT_CLOSE(einsum("ij,ij->ij", a, ones({1, 3})), a);
}

TEST(Einsum, TakesDiagonals) {
  const Array a = array({{1, 2}, {3, 4}});
  EXPECT_CLOSE(einsum("ii->i", a), array({1, 4}));
  EXPECT_CLOSE(einsum("ii", a), 5);
}

TEST(Products, RejectBadInput) {
  const Array a = ones({2, 3});
  EXPECT_ERROR(ShapeError, R"(f64\[2, 3\] by f64\[2, 3\].*transpose)", matmul(a, a));
  EXPECT_ERROR(ShapeError, R"(use \* for a scalar)", matmul(a, 2));
  EXPECT_ERROR(ShapeError, "einsum's 'j'", einsum("ij,jk", a, a));
  EXPECT_ERROR(ShapeError, "does not fit an operand of rank 2", einsum("i", a));
  EXPECT_ERROR(ValueError, "one term for each of the 1 operands", einsum("ij,jk", a));
  EXPECT_ERROR(ValueError, "'1' is not a letter", einsum("i1", a));
  EXPECT_ERROR(ValueError, "repeats a letter", einsum("ij->ii", a));
  EXPECT_ERROR(ValueError, "letter of no operand", einsum("ij->k", a));
}

}  // namespace
}  // namespace adjoin::test
