// Products of f32 matrices.
#pragma once

#include <cstdint>

namespace adjoin::kernels::onednn {

struct Matrix {
  const float* elements = nullptr;
  /// The distance between stored rows, in elements: BLAS's leading dimension.
  std::int64_t spacing = 0;
  bool is_transposed = false;
};

struct Product {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  Matrix a;
  Matrix b;
  float* result = nullptr;
  std::int64_t result_spacing = 0;
  /// If not null, added to each row.
  const float* bias = nullptr;
  bool adds_to_result = false;
};

/// Reads `b` without packing it, which is fastest while it fits in the cache. No size may be zero.
void multiply_in_place(const Product& product, int threads);
/// Packs blocks of both matrices first. It takes no bias.
void multiply_packed(const Product& product, int threads);

}  // namespace adjoin::kernels::onednn
