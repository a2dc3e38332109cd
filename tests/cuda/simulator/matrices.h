// Column-major matrices in the simulator's memory, for its cuBLAS and cuSOLVER.
#pragma once

#include <algorithm>

#include "cuda/simulator/device.h"

namespace simulator {

template <class T>
struct Matrices {
  const T* first;
  int leading;
  long long stride;
  int operation = adjoin::cuda::blas_plain;

  T& at(Allocations& all, long long batch, long long row, long long column) const {
    if (operation == adjoin::cuda::blas_transposed) std::swap(row, column);
    const long long place = (batch * stride) + row + (column * leading);
    return *reinterpret_cast<T*>(
        locate(all, reinterpret_cast<Word>(first) + (place * sizeof(T)), sizeof(T)));
  }
  bool holds(int rows, int columns) const {
    return leading >= std::max(1, operation == adjoin::cuda::blas_plain ? rows : columns);
  }
};

/// Solves in place with one triangle of `a`, after its operation, for each column of `b`.
template <class T>
void substitute(Allocations& all, Matrices<T> a, bool is_upper, bool is_unit, int rows, int columns,
                Matrices<T> b) {
  for (int column = 0; column < columns; ++column) {
    for (int step = 0; step < rows; ++step) {
      const int i = is_upper ? rows - 1 - step : step;
      T& x = b.at(all, 0, i, column);
      for (int k = is_upper ? i + 1 : 0; k < (is_upper ? rows : i); ++k)
        x -= a.at(all, 0, i, k) * b.at(all, 0, k, column);
      if (!is_unit) x /= a.at(all, 0, i, i);
    }
  }
}

}  // namespace simulator
