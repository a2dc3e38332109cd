// Dots on the BLAS that the program provides.
#include "runtime.h"

enum { row_major = 101, not_transposed = 111, transposed = 112 };

void cblas_sgemm(int layout, int a_form, int b_form, int m, int n, int k, float alpha,
                 const float* a, int lda, const float* b, int ldb, float beta, float* c, int ldc);
void cblas_dgemm(int layout, int a_form, int b_form, int m, int n, int k, double alpha,
                 const double* a, int lda, const double* b, int ldb, double beta, double* c,
                 int ldc);

/// BLAS refuses a stride of zero, even for an empty matrix.
static int stride_of(int row_length) { return row_length > 1 ? row_length : 1; }

int32_t dot(struct StandaloneContext* context, const struct StandaloneDot* x) {
  (void)context;
  if ((uint64_t)(x->rows | x->columns | x->depth) > INT32_MAX) return 1;
  const bool has_bias = x->bias != NULL;
  const int64_t row_bytes = x->columns * x->element_bytes;
  for (int64_t row = 0; has_bias && row < x->rows; ++row)
    __builtin_memcpy((char*)x->product + (row * row_bytes), x->bias, row_bytes);

  const int m = (int)x->rows;
  const int n = (int)x->columns;
  const int k = (int)x->depth;
  const int a_form = x->a_transposed ? transposed : not_transposed;
  const int b_form = x->b_transposed ? transposed : not_transposed;
  const int lda = stride_of(x->a_transposed ? m : k);
  const int ldb = stride_of(x->b_transposed ? k : n);
  if (x->element_bytes == sizeof(float)) {
    cblas_sgemm(row_major, a_form, b_form, m, n, k, 1, x->a, lda, x->b, ldb, has_bias, x->product,
                stride_of(n));
  } else {
    cblas_dgemm(row_major, a_form, b_form, m, n, k, 1, x->a, lda, x->b, ldb, has_bias, x->product,
                stride_of(n));
  }
  return 0;
}
