// The functions of cuSOLVER that Adjoin calls.
#include <cmath>

#include "cuda/simulator/matrices.h"

using namespace adjoin::cuda;
using namespace simulator;

struct cusolverDnContext {
  Stream stream = nullptr;
};

namespace {

constexpr Result invalid_argument = 3;
constexpr Result failed_to_run = 6;

int& integer_at(Allocations& all, const int* first, int k) {
  return Matrices<int>{first, 1, 0}.at(all, 0, k, 0);
}

Result start(cusolverDnContext* handle, const char* kind, std::function<void(Allocations&)> work) {
  return enqueue(handle->stream, kind, std::move(work)) == success ? success : failed_to_run;
}

Result work_size(int n, int* size) {
  *size = n;
  return success;
}

template <class T>
Result potrf(cusolverDnContext* handle, int triangle, int n, Matrices<T> a, Matrices<T> work,
             int* outcome) {
  if (triangle != blas_lower || !a.holds(n, n) || work.leading < n) return invalid_argument;
  return start(handle, "factorisations", [=](Allocations& all) {
    work.at(all, 0, n - 1, 0) = 0;
    integer_at(all, outcome, 0) = 0;
    for (int j = 0; j < n; ++j) {
      for (int i = j; i < n; ++i) {
        T& x = a.at(all, 0, i, j);
        for (int k = 0; k < j; ++k) x -= a.at(all, 0, i, k) * a.at(all, 0, j, k);
        if (i == j && x <= 0) {
          integer_at(all, outcome, 0) = j + 1;
          return;
        }
        x = i == j ? std::sqrt(x) : x / a.at(all, 0, j, j);
      }
    }
  });
}

template <class T>
Result getrf(cusolverDnContext* handle, int m, int n, Matrices<T> a, Matrices<T> work,
             int* pivots) {
  if (m != n || !a.holds(n, n)) return invalid_argument;
  return start(handle, "factorisations", [=](Allocations& all) {
    work.at(all, 0, n - 1, 0) = 0;
    const auto at = [&](int i, int j) -> T& { return a.at(all, 0, i, j); };
    for (int k = 0; k < n; ++k) {
      int best = k;
      for (int i = k; i < n; ++i) best = std::abs(at(i, k)) > std::abs(at(best, k)) ? i : best;
      integer_at(all, pivots, k) = best + 1;
      for (int j = 0; j < n; ++j) std::swap(at(k, j), at(best, j));
      for (int i = k + 1; i < n && at(k, k) != 0; ++i) {
        const T factor = at(i, k) /= at(k, k);
        for (int j = k + 1; j < n; ++j) at(i, j) -= factor * at(k, j);
      }
    }
  });
}

template <class T>
Result getrs(cusolverDnContext* handle, int n, int columns, Matrices<T> a, const int* pivots,
             Matrices<T> b) {
  if (!a.holds(n, n) || !b.holds(n, columns)) return invalid_argument;
  return start(handle, "solves", [=](Allocations& all) {
    const bool is_plain = a.operation == blas_plain;
    const auto exchange = [&](int k) {
      for (int j = 0; j < columns; ++j)
        std::swap(b.at(all, 0, k, j), b.at(all, 0, integer_at(all, pivots, k) - 1, j));
    };
    for (int k = 0; k < n && is_plain; ++k) exchange(k);
    substitute(all, a, false, is_plain, n, columns, b);
    substitute(all, a, true, !is_plain, n, columns, b);
    for (int k = n; k-- > 0 && !is_plain;) exchange(k);
  });
}

}  // namespace

extern "C" {

Result cusolverDnCreate(cusolverDnContext** handle) {
  *handle = new cusolverDnContext;
  return success;
}

Result cusolverDnSetStream(cusolverDnContext* handle, Stream stream) {
  handle->stream = stream;
  return success;
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them.
#define ADJOIN_DEFINE(letter, T)                                                                  \
  Result cusolverDn##letter##potrf_bufferSize(cusolverDnContext*, int, int n, T*, int,            \
                                              int* size) {                                        \
    return work_size(n, size);                                                                    \
  }                                                                                               \
  Result cusolverDn##letter##getrf_bufferSize(cusolverDnContext*, int, int n, T*, int,            \
                                              int* size) {                                        \
    return work_size(n, size);                                                                    \
  }                                                                                               \
  Result cusolverDn##letter##potrf(cusolverDnContext* handle, int triangle, int n, T* a, int lda, \
                                   T* work, int size, int* outcome) {                             \
    return potrf<T>(handle, triangle, n, {a, lda, 0}, {work, size, 0}, outcome);                  \
  }                                                                                               \
  Result cusolverDn##letter##getrf(cusolverDnContext* handle, int m, int n, T* a, int lda,        \
                                   T* work, int* pivots, int*) {                                  \
    return getrf<T>(handle, m, n, {a, lda, 0}, {work, n, 0}, pivots);                             \
  }                                                                                               \
  Result cusolverDn##letter##getrs(cusolverDnContext* handle, int a_op, int n, int columns,       \
                                   const T* a, int lda, const int* pivots, T* b, int ldb, int*) { \
    return getrs<T>(handle, n, columns, {a, lda, 0, a_op}, pivots, {b, ldb, 0});                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
ADJOIN_DEFINE(S, float)
ADJOIN_DEFINE(D, double)

}  // extern "C"

#define ADJOIN_CHECK(name, symbol, type) static_assert(std::is_same_v<decltype(symbol), type>);
ADJOIN_SOLVER_FUNCTIONS(ADJOIN_CHECK)
