#include "kernels/blas.h"

#include <cblas.h>
#include <omp.h>

#include <algorithm>

#include <limits>

#include "runtime/headroom.h"

namespace adjoin::kernels {
namespace {

using namespace runtime;

/// A tile has at least this many rows or columns and this many products, so that packing the other
/// matrix again for each tile stays cheap.
constexpr std::int64_t min_tile_side = 64;
constexpr double min_tile_products = 1 << 20;
/// Enough for many cores. It is not their number, on which no bit may depend.
constexpr std::int64_t max_tiles = 16;

struct Tile {
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

template <class T, auto gemm>
void multiply_tile(const DotCall& call, bool adds, Tile tile) {
  const auto size = [](std::int64_t value) { return static_cast<blasint>(value); };
  const T* a = static_cast<const T*>(call.a) + (tile.row * (call.a_transposed ? 1 : call.depth));
  const T* b = static_cast<const T*>(call.b) + (tile.column * (call.b_transposed ? call.depth : 1));
  T* product = static_cast<T*>(call.product) + (tile.row * call.columns) + tile.column;
  gemm(CblasRowMajor, call.a_transposed ? CblasTrans : CblasNoTrans,
       call.b_transposed ? CblasTrans : CblasNoTrans, size(tile.rows), size(tile.columns),
       size(call.depth), 1, a, size(call.a_transposed ? call.rows : call.depth), b,
       size(call.b_transposed ? call.depth : call.columns), adds ? 1 : 0, product,
       size(call.columns));
}

}  // namespace

bool blas_dot(const DotCall& call, bool adds, int threads) {
  if (std::max({call.rows, call.columns, call.depth}) > std::numeric_limits<blasint>::max()) {
    return false;
  }
  // OpenBLAS would split the work by the number of threads, which changes the rounding. So we split
  // it ourselves, by size alone.
  const bool by_rows = call.rows >= call.columns;
  const std::int64_t side = by_rows ? call.rows : call.columns;
  const double products =
      static_cast<double>(call.rows * call.columns) * static_cast<double>(call.depth);
  std::int64_t tiles = 1;
  while (tiles < max_tiles && side >= 2 * tiles * min_tile_side * (tiles > 1 ? 2 : 1) &&
         products >= static_cast<double>(2 * tiles) * min_tile_products) {
    tiles *= 2;
  }
  threads = BlasWorkspace::affordable(static_cast<int>(std::min<std::int64_t>(threads, tiles)));
  const BlasWorkspace workspace(threads);
#pragma omp parallel for schedule(static) num_threads(threads)
  for (std::int64_t k = 0; k < tiles; ++k) {
    omp_set_num_threads(1);  // Lasts only for this region.
    const std::int64_t first = side * k / tiles;
    const std::int64_t count = (side * (k + 1) / tiles) - first;
    const Tile tile =
        by_rows ? Tile{first, count, 0, call.columns} : Tile{0, call.rows, first, count};
    if (call.element_bytes == sizeof(double)) {
      multiply_tile<double, cblas_dgemm>(call, adds, tile);
    } else {
      multiply_tile<float, cblas_sgemm>(call, adds, tile);
    }
  }
  return true;
}

}  // namespace adjoin::kernels
