// Adjoin's work as a plug-in, which strangers.py loads before and after other libraries.
#include <adjoin/adjoin.h>

/// Uses LLVM, threads, BLAS, LAPACK and oneDNN.
extern "C" double work() {
  const auto f = [](const aj::Array& a) {
    const aj::Array narrow = astype(a, aj::DType::f32);
    return mean(matmul(a, a)) + matmul(narrow, narrow)(0, 0) +
           sum(aj::linalg::inv(a + aj::eye(400))) * 201;
  };
  return aj::jit(f, {.threads = 2})(aj::full({400, 400}, 0.5)).item();
}

extern "C" double sum_over_ranks() {
  return aj::distributed::all_sum(1.0 + aj::distributed::rank()).item();
}
