#include "cuda/blas.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "cuda/memory.h"
#include "support/errors.h"
#include "support/fork_gate.h"

namespace adjoin::cuda {
namespace {

struct Blas {
  BlasFunctions functions;
  cublasContext* handle = nullptr;

  void check(Result result, Location where) const {
    if (result == success) return;
    if (result == blas_allocation_failed)
      fail(ErrorKind::memory, where, "the GPU has too little memory for cuBLAS; free other arrays");
    throw DeviceError(where, fmt::format("cuBLAS failed: {}", functions.error_text(result)));
  }
};

void* open_library(Location where) {
  // Prefer a cuBLAS that is already loaded, as by PyTorch, since it is known to suit the driver.
  for (const int only_if_loaded : {RTLD_NOLOAD, 0}) {
    for (const char* name : {"libcublas.so.13", "libcublas.so.12"}) {
      if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL | only_if_loaded)) return library;
    }
  }
  throw DeviceError(where,
                    "this matrix product or convolution needs cuBLAS, and neither libcublas.so.13 "
                    "nor libcublas.so.12 was found; put one's folder in LD_LIBRARY_PATH");
}

Blas open_blas(const Session& session) {
  void* library = open_library(session.where());
  Blas blas;
#define ADJOIN_LOAD(name, symbol, type)                                  \
  blas.functions.name = reinterpret_cast<decltype(blas.functions.name)>( \
      find_symbol(library, #symbol, "cuBLAS", session.where()));
  ADJOIN_BLAS_FUNCTIONS(ADJOIN_LOAD)
#undef ADJOIN_LOAD
  // cuBLAS's default mode uses no TF32, and gives the same bits from run to run on one stream.
  blas.check(blas.functions.create(&blas.handle), session.where());
  blas.check(blas.functions.set_stream(blas.handle, session.stream()), session.where());
  return blas;
}

/// The strides of a batch of dots, in bytes: of a, of b and of the product.
using Steps = std::array<std::int64_t, 3>;

Steps steps_between(const Dot& x, const Dot& y) {
  return {static_cast<std::int64_t>(y.a - x.a), static_cast<std::int64_t>(y.b - x.b),
          static_cast<std::int64_t>(y.product - x.product)};
}

std::size_t length_of_run(std::span<const Dot> dots) {
  std::size_t length = 1;
  for (; length < dots.size() && dots[length].form == dots[0].form; ++length) {
    const Steps steps = steps_between(dots[length - 1], dots[length]);
    if (steps != steps_between(dots[0], dots[1]) || std::ranges::min(steps) < 0) break;
  }
  return length;
}

/// cuBLAS is column-major, and so is asked for the transpose of the product, which is b' a'.
template <class T>
Result call(cublasContext* handle, Gemm<T>* one, BatchedGemm<T>* many, std::span<const Dot> run) {
  const Dot::Form& form = run[0].form;
  const auto m = static_cast<int>(form.columns);
  const auto n = static_cast<int>(form.rows);
  const auto k = static_cast<int>(form.depth);
  const int a_op = form.a_transposed ? blas_transposed : blas_plain;
  const int b_op = form.b_transposed ? blas_transposed : blas_plain;
  const int a_row = form.a_transposed ? n : k;
  const int b_row = form.b_transposed ? k : m;
  const T alpha = 1;
  const T beta = 0;
  const T* a = std::bit_cast<T*>(run[0].a);
  const T* b = std::bit_cast<T*>(run[0].b);
  T* product = std::bit_cast<T*>(run[0].product);
  if (run.size() == 1)
    return one(handle, b_op, a_op, m, n, k, &alpha, b, b_row, a, a_row, &beta, product, m);
  Steps steps = steps_between(run[0], run[1]);
  for (std::int64_t& step : steps) step /= byte_size(form.dtype);
  return many(handle, b_op, a_op, m, n, k, &alpha, b, b_row, steps[1], a, a_row, steps[0], &beta,
              product, m, steps[2], static_cast<int>(run.size()));
}

void multiply_run(const Session& session, std::span<const Dot> run) {
  const Dot::Form& form = run[0].form;
  if (form.rows == 0 || form.columns == 0) return;
  if (form.depth == 0) {
    for (const Dot& dot : run)
      clear(session, dot.product, form.rows * form.columns * byte_size(form.dtype));
    return;
  }
  if (std::max({form.rows, form.columns, form.depth}) > std::numeric_limits<int>::max()) {
    fail(ErrorKind::value, session.where(),
         "this matrix is too large for cuBLAS, which counts in 32 bits; multiply it in parts");
  }
  static ForkSafe<std::mutex, Work::lengthy> mutex;
  const std::scoped_lock lock(mutex);
  static const Blas blas = open_blas(session);
  const BlasFunctions& f = blas.functions;
  blas.check(form.dtype == DType::f32 ? call<float>(blas.handle, f.f32, f.batched_f32, run)
                                      : call<double>(blas.handle, f.f64, f.batched_f64, run),
             session.where());
}

}  // namespace

void multiply(const Session& session, std::span<const Dot> dots) {
  while (!dots.empty()) {
    const std::size_t length = length_of_run(dots);
    multiply_run(session, dots.first(length));
    dots = dots.subspan(length);
  }
}

}  // namespace adjoin::cuda
