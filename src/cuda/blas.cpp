#include "cuda/blas.h"

#include <algorithm>
#include <bit>
#include <limits>

#include <functional>
#include <span>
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
  if (void* library = open_any({"libcublas.so.13", "libcublas.so.12"})) return library;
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

/// Calls `action` with the one handle, which serves one thread at a time.
void with_blas(const Session& session,
               const std::function<Result(const BlasFunctions&, cublasContext*)>& action) {
  static ForkSafe<std::mutex, Work::lengthy> mutex;
  const std::scoped_lock lock(mutex);
  static const Blas blas = open_blas(session);
  blas.check(action(blas.functions, blas.handle), session.where());
}

/// cuBLAS is column-major, and so is asked for the transpose of the product, which is b' a'.
template <class T>
Result call(const Session& session, cublasContext* handle, Gemm<T>* one, BatchedGemm<T>* many,
            const Dot& dot, Repetition batch) {
  const Dot::Form& form = dot.form;
  const int m = library_size(session, form.columns);
  const int n = library_size(session, form.rows);
  const int k = library_size(session, form.depth);
  const int a_op = form.a_transposed ? blas_transposed : blas_plain;
  const int b_op = form.b_transposed ? blas_transposed : blas_plain;
  const int a_row = form.a_transposed ? n : k;
  const int b_row = form.b_transposed ? k : m;
  const T alpha = 1;
  const T beta = 0;
  const T* a = std::bit_cast<T*>(dot.a);
  const T* b = std::bit_cast<T*>(dot.b);
  T* product = std::bit_cast<T*>(dot.product);
  if (batch.count == 1)
    return one(handle, b_op, a_op, m, n, k, &alpha, b, b_row, a, a_row, &beta, product, m);
  auto& steps = batch.steps;
  for (std::int64_t& step : steps) step /= byte_size(form.dtype);
  return many(handle, b_op, a_op, m, n, k, &alpha, b, b_row, steps[1], a, a_row, steps[0], &beta,
              product, m, steps[2], library_size(session, batch.count));
}

/// The innermost loop is the batch, and the host runs the others.
void multiply_in_loops(const Session& session, Dot dot, std::span<const Repetition> loops) {
  const Dot::Form& form = dot.form;
  if (loops.size() == 1 && form.depth > 0 && std::ranges::min(loops[0].steps) >= 0) {
    return with_blas(session, [&](const BlasFunctions& f, cublasContext* handle) {
      return form.dtype == DType::f32
                 ? call<float>(session, handle, f.f32, f.batched_f32, dot, loops[0])
                 : call<double>(session, handle, f.f64, f.batched_f64, dot, loops[0]);
    });
  }
  if (loops.empty() && form.depth == 0)
    return clear(session, dot.product, form.rows * form.columns * byte_size(form.dtype));
  if (loops.empty()) return multiply_in_loops(session, dot, std::array{Repetition{1, {}}});
  for (std::int64_t i = 0; i < loops[0].count; ++i) {
    multiply_in_loops(session, dot, loops.subspan(1));
    dot.a += loops[0].steps[0];
    dot.b += loops[0].steps[1];
    dot.product += loops[0].steps[2];
  }
}

template <class T>
Result call(const Session& session, cublasContext* handle, Trsm<T>* solve,
            const LinearSystem& system, bool is_upper) {
  const T one = 1;
  const int rows = library_size(session, system.rows);
  return solve(handle, blas_left, is_upper ? blas_upper : blas_lower,
               system.is_transposed ? blas_transposed : blas_plain, blas_non_unit, rows,
               library_size(session, system.side_count), &one, std::bit_cast<T*>(system.matrix),
               rows, std::bit_cast<T*>(system.sides), rows);
}

}  // namespace

int library_size(const Session& session, std::int64_t size) {
  if (size <= std::numeric_limits<int>::max()) return static_cast<int>(size);
  fail(ErrorKind::value, session.where(),
       "this matrix is too large for cuBLAS, which counts in 32 bits; multiply it in parts");
}

void multiply(const Session& session, const Dot& first, std::vector<Repetition> loops) {
  const auto is_empty = [](const Repetition& loop) { return loop.count <= 0; };
  if (first.form.rows == 0 || first.form.columns == 0 || std::ranges::any_of(loops, is_empty))
    return;
  std::erase_if(loops, [](const Repetition& loop) { return loop.count == 1; });
  for (std::size_t k = loops.size(); k-- > 1;) {
    const auto continues = [&](std::int64_t outer, std::int64_t inner) {
      return outer == inner * loops[k].count;
    };
    if (!std::ranges::equal(loops[k - 1].steps, loops[k].steps, continues)) continue;
    loops[k - 1] = {loops[k - 1].count * loops[k].count, loops[k].steps};
    loops.erase(loops.begin() + static_cast<std::ptrdiff_t>(k));
  }
  std::ranges::stable_sort(loops, {}, &Repetition::count);
  multiply_in_loops(session, first, loops);
}

void solve_triangular(const Session& session, const LinearSystem& system, bool is_upper) {
  if (system.rows == 0 || system.side_count == 0) return;
  with_blas(session, [&](const BlasFunctions& f, cublasContext* handle) {
    return system.dtype == DType::f32
               ? call<float>(session, handle, f.triangular_f32, system, is_upper)
               : call<double>(session, handle, f.triangular_f64, system, is_upper);
  });
}

}  // namespace adjoin::cuda
