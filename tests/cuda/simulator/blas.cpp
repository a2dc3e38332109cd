// The functions of cuBLAS that Adjoin calls: C = alpha op(A) op(B) + beta C, column-major.
#include <algorithm>

#include "cuda/simulator/matrices.h"

using namespace adjoin::cuda;
using namespace simulator;

struct cublasContext {
  Stream stream = nullptr;
};

namespace {

constexpr Result invalid_value = 7;
constexpr Result execution_failed = 13;

template <class T>
Result gemm(cublasContext* handle, int m, int n, int k, T alpha, Matrices<T> a, Matrices<T> b,
            T beta, Matrices<T> c, int count) {
  if (std::min({m, n, k, count}) < 0 || !a.holds(m, k) || !b.holds(k, n) || !c.holds(m, n))
    return invalid_value;
  const auto work = [=](Allocations& all) {
    for (int batch = 0; batch < count; ++batch) {
      for (int place = 0; place < m * n; ++place) {
        T sum = 0;
        for (int i = 0; i < k; ++i)
          sum += a.at(all, batch, place % m, i) * b.at(all, batch, i, place / m);
        T& result = c.at(all, batch, place % m, place / m);
        result = beta == 0 ? alpha * sum : (alpha * sum) + (beta * result);
      }
    }
  };
  return enqueue(handle->stream, "products", work) == success ? success : execution_failed;
}

template <class T>
Result trsm(cublasContext* handle, int side, int triangle, int diagonal, int m, int n, T alpha,
            Matrices<T> a, Matrices<T> b) {
  if (side != blas_left || alpha != 1 || std::min(m, n) < 0 || !a.holds(m, m) || !b.holds(m, n))
    return invalid_value;
  const bool is_upper = (triangle == blas_upper) != (a.operation == blas_transposed);
  const auto work = [=](Allocations& all) {
    substitute(all, a, is_upper, diagonal != blas_non_unit, m, n, b);
  };
  return enqueue(handle->stream, "solves", work) == success ? success : execution_failed;
}

}  // namespace

extern "C" {

Result cublasCreate_v2(cublasContext** handle) {
  *handle = new cublasContext;
  return success;
}

Result cublasSetStream_v2(cublasContext* handle, Stream stream) {
  handle->stream = stream;
  return success;
}

const char* cublasGetStatusString(Result /*status*/) { return "the simulator refuses"; }

Result cublasSgemmStridedBatched(cublasContext* handle, int a_op, int b_op, int m, int n, int k,
                                 const float* alpha, const float* a, int lda, long long a_stride,
                                 const float* b, int ldb, long long b_stride, const float* beta,
                                 float* c, int ldc, long long c_stride, int count) {
  return gemm<float>(handle, m, n, k, *alpha, {a, lda, a_stride, a_op}, {b, ldb, b_stride, b_op},
                     *beta, {c, ldc, c_stride}, count);
}

Result cublasDgemmStridedBatched(cublasContext* handle, int a_op, int b_op, int m, int n, int k,
                                 const double* alpha, const double* a, int lda, long long a_stride,
                                 const double* b, int ldb, long long b_stride, const double* beta,
                                 double* c, int ldc, long long c_stride, int count) {
  return gemm<double>(handle, m, n, k, *alpha, {a, lda, a_stride, a_op}, {b, ldb, b_stride, b_op},
                      *beta, {c, ldc, c_stride}, count);
}

Result cublasSgemm_v2(cublasContext* handle, int a_op, int b_op, int m, int n, int k,
                      const float* alpha, const float* a, int lda, const float* b, int ldb,
                      const float* beta, float* c, int ldc) {
  return cublasSgemmStridedBatched(handle, a_op, b_op, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta,
                                   c, ldc, 0, 1);
}

Result cublasDgemm_v2(cublasContext* handle, int a_op, int b_op, int m, int n, int k,
                      const double* alpha, const double* a, int lda, const double* b, int ldb,
                      const double* beta, double* c, int ldc) {
  return cublasDgemmStridedBatched(handle, a_op, b_op, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta,
                                   c, ldc, 0, 1);
}

Result cublasStrsm_v2(cublasContext* handle, int side, int triangle, int a_op, int diagonal, int m,
                      int n, const float* alpha, const float* a, int lda, float* b, int ldb) {
  return trsm<float>(handle, side, triangle, diagonal, m, n, *alpha, {a, lda, 0, a_op},
                     {b, ldb, 0});
}

Result cublasDtrsm_v2(cublasContext* handle, int side, int triangle, int a_op, int diagonal, int m,
                      int n, const double* alpha, const double* a, int lda, double* b, int ldb) {
  return trsm<double>(handle, side, triangle, diagonal, m, n, *alpha, {a, lda, 0, a_op},
                      {b, ldb, 0});
}

}  // extern "C"

#define ADJOIN_CHECK(name, symbol, type) static_assert(std::is_same_v<decltype(symbol), type>);
ADJOIN_BLAS_FUNCTIONS(ADJOIN_CHECK)
