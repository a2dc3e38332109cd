#include "kernels/lapack.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>
#include "kernels/lapack_support.h"

/// Takes the place of LAPACKE's own, which prints to the host's standard output. The caller gets a
/// status too.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void LAPACKE_xerbla(const char* /*name*/, lapack_int /*info*/) {}

namespace adjoin::kernels {
namespace {

using namespace lapack;

template <class T>
Int run_syevd(char job, Int n, std::span<T> a, std::span<T> values) {
  if (!is_finite(a)) return not_finite;
  return pick<T>(LAPACKE_ssyevd, LAPACKE_dsyevd)(column_major, job, 'L', n, a.data(),
                                                 std::max(n, 1), values.data());
}

template <class T>
Int run_gesdd(char job, Int m, Int n, std::span<T> a, T* s, T* u, T* vh, Int vh_rows) {
  if (!is_finite(a)) return not_finite;
  std::vector<T> copy(a.begin(), a.end());
  return pick<T>(LAPACKE_sgesdd, LAPACKE_dgesdd)(column_major, job, m, n, copy.data(), m, s, u, m,
                                                 vh, vh_rows);
}

/// geqrf and orgqr use no blocks below 128 columns, which is three times as slow from here on.
constexpr Int fewest_blocked_reflectors = 32;
/// With so many rows, blocks pay from a quarter of that on.
constexpr Int fewest_rows_of_a_tall_qr = 400;

/// These two leave R in the upper triangle of `a`, and the first k columns of Q in `q`, which
/// starts as zeros.
template <class T>
Int reflect_singly(Int m, Int n, Int k, std::span<T> a, std::span<T> q) {
  const Int reflectors = std::min(m, n);
  std::vector<T> scales(reflectors);
  const Int info =
      pick<T>(LAPACKE_sgeqrf, LAPACKE_dgeqrf)(column_major, m, n, a.data(), m, scales.data());
  if (info != 0) return info;
  std::copy_n(a.begin(), std::int64_t{m} * reflectors, q.begin());
  return pick<T>(LAPACKE_sorgqr, LAPACKE_dorgqr)(column_major, m, k, reflectors, q.data(), m,
                                                 scales.data());
}

template <class T>
Int reflect_in_blocks(Int m, Int n, Int k, std::span<T> a, std::span<T> q) {
  const Int reflectors = std::min(m, n);
  const Int block = std::clamp<Int>(reflectors / 16, 8, 32);
  std::vector<T> factors(std::size_t(block) * reflectors);
  std::vector<T> work(std::size_t(block) * std::max(n, k));
  Int info = pick<T>(LAPACKE_sgeqrt_work, LAPACKE_dgeqrt_work)(
      column_major, m, n, block, a.data(), m, factors.data(), block, work.data());
  for (std::int64_t j = 0; j < k; ++j) q[j * (m + 1)] = 1;
  for (Int first = (reflectors - 1) / block * block; first >= 0 && info == 0; first -= block) {
    const std::int64_t corner = first * (std::int64_t{m} + 1);
    info = pick<T>(LAPACKE_slarfb_work, LAPACKE_dlarfb_work)(
        column_major, 'L', 'N', 'F', 'C', m - first, k - first, std::min(block, reflectors - first),
        &a[corner], m, &factors[std::size_t(first) * block], block, &q[corner], m, work.data(), k);
  }
  return info;
}

}  // namespace

template <class T>
RoutineStatus Lapack<T>::lu(Arguments arguments) {
  if (!sizes_fit(arguments)) return too_large;
  const Int n = size(arguments, 'n');
  if (n == 0) return done;
  const std::span<T> factors = matrix<T>(arguments, 0, n, n);
  std::vector<Int> pivots(n);
  const auto factor_with = [&](auto routine) {
    std::ranges::copy(matrix<T>(arguments, 2, n, n), factors.begin());
    // A zero pivot is reported, but the factors are complete.
    routine(column_major, n, n, factors.data(), n, pivots.data());
  };
  factor_with(pick<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work));
  if (has_subnormal_pivot(factors, n, n))
    factor_with(pick<T>(LAPACKE_sgetrf2_work, LAPACKE_dgetrf2_work));
  std::ranges::transform(pivots, arguments.buffer<std::int64_t>(1),
                         [](Int pivot) { return pivot - 1; });
  return done;
}

template <class T>
RoutineStatus Lapack<T>::lu_solve(Arguments arguments) {
  if (!sizes_fit(arguments)) return too_large;
  const Int n = size(arguments, 'n');
  const Int k = size(arguments, 'k');
  if (n == 0 || k == 0) return done;
  T* x = arguments.buffer<T>(0);
  std::ranges::copy(matrix<T>(arguments, 3, n, k), x);
  std::vector<Int> pivots;
  for (const std::int64_t row : matrix<std::int64_t>(arguments, 2, n)) {
    pivots.push_back(static_cast<Int>(std::clamp<std::int64_t>(row, 0, n - 1)) + 1);
  }
  const char operation = (arguments.flags & transposed_matrix) != 0 ? 'T' : 'N';
  pick<T>(LAPACKE_sgetrs_work, LAPACKE_dgetrs_work)(column_major, operation, n, k,
                                                    arguments.buffer<T>(1), n, pivots.data(), x, n);
  return done;
}

template <class T>
RoutineStatus Lapack<T>::triangular_solve(Arguments arguments) {
  if (!sizes_fit(arguments)) return too_large;
  const Int n = size(arguments, 'n');
  const Int k = size(arguments, 'k');
  if (n == 0 || k == 0) return done;
  const T* a = arguments.buffer<T>(1);
  T* x = arguments.buffer<T>(0);
  std::ranges::copy(matrix<T>(arguments, 2, n, k), x);
  const CBLAS_UPLO triangle = (arguments.flags & upper_triangle) != 0 ? CblasUpper : CblasLower;
  const CBLAS_TRANSPOSE operation =
      (arguments.flags & transposed_matrix) != 0 ? CblasTrans : CblasNoTrans;
  if (k == 1) {
    pick<T>(cblas_strsv, cblas_dtrsv)(CblasColMajor, triangle, operation, CblasNonUnit, n, a, n, x,
                                      1);
  } else {
    pick<T>(cblas_strsm, cblas_dtrsm)(CblasColMajor, CblasLeft, triangle, operation, CblasNonUnit,
                                      n, k, 1, a, n, x, n);
  }
  return done;
}

template <class T>
RoutineStatus Lapack<T>::cholesky(Arguments arguments) {
  if (!sizes_fit(arguments)) return too_large;
  const Int n = size(arguments, 'n');
  if (n == 0) return done;
  const std::span<T> factor = matrix<T>(arguments, 0, n, n);
  std::ranges::copy(matrix<T>(arguments, 1, n, n), factor.begin());
  const Int info =
      pick<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(column_major, 'L', n, factor.data(), n);
  // OpenBLAS does not report a NaN, but any NaN spreads to the last element.
  return finish<T>(std::isnan(factor.back()) ? not_finite : info, {factor});
}

template <class T>
RoutineStatus Lapack<T>::qr(Arguments arguments) {
  if (!blocked_workspace_fits(arguments)) return too_large;
  const Int m = size(arguments, 'm');
  const Int n = size(arguments, 'n');
  const Int k = size(arguments, 'k');
  const Int reflectors = std::min(m, n);
  if (k != reflectors && k != m) return bad_sizes;
  const std::span<T> q = matrix<T>(arguments, 0, m, k);
  const std::span<T> r = matrix<T>(arguments, 1, k, n);
  const std::span<T> a = matrix<T>(arguments, 2, m, n);
  if (reflectors == 0) {
    set_to_identity(q, k);
    return done;
  }
  if (!is_finite(a)) return finish<T>(not_finite, {q, r});
  std::vector<T> packed(a.begin(), a.end());
  std::ranges::fill(q, T{0});
  std::ranges::fill(r, T{0});
  const Int info = reflectors < (m < fewest_rows_of_a_tall_qr ? fewest_blocked_reflectors
                                                              : fewest_blocked_reflectors / 4)
                       ? reflect_singly<T>(m, n, k, packed, q)
                       : reflect_in_blocks<T>(m, n, k, packed, q);
  for (std::int64_t j = 0; j < n; ++j) {
    std::copy_n(&packed[j * m], std::min<std::int64_t>(j + 1, k), &r[j * k]);
  }
  return finish<T>(info, {q, r});
}

template <class T>
RoutineStatus Lapack<T>::eigh(Arguments arguments) {
  if (!quadratic_workspace_fits(arguments, arguments.size('n'))) return too_large;
  const Int n = size(arguments, 'n');
  const std::span<T> values = matrix<T>(arguments, 0, n);
  const std::span<T> vectors = matrix<T>(arguments, 1, n, n);
  std::ranges::copy(matrix<T>(arguments, 2, n, n), vectors.begin());
  return finish<T>(run_syevd('V', n, vectors, values), {values, vectors});
}

template <class T>
RoutineStatus Lapack<T>::eigvalsh(Arguments arguments) {
  if (!blocked_workspace_fits(arguments)) return too_large;
  const Int n = size(arguments, 'n');
  const std::span<T> values = matrix<T>(arguments, 0, n);
  const std::span<T> a = matrix<T>(arguments, 1, n, n);
  std::vector<T> copy(a.begin(), a.end());
  return finish<T>(run_syevd<T>('N', n, copy, values), {values});
}

template <class T>
RoutineStatus Lapack<T>::svd(Arguments arguments) {
  if (!quadratic_workspace_fits(arguments, arguments.size('k'))) return too_large;
  const Int m = size(arguments, 'm');
  const Int n = size(arguments, 'n');
  const Int k = size(arguments, 'k');
  const Int p = size(arguments, 'p');
  const Int q = size(arguments, 'q');
  const bool is_reduced = p == k && q == k;
  if (k != std::min(m, n) || (!is_reduced && (p != m || q != n))) return bad_sizes;
  const std::span<T> u = matrix<T>(arguments, 0, m, p);
  const std::span<T> s = matrix<T>(arguments, 1, k);
  const std::span<T> vh = matrix<T>(arguments, 2, q, n);
  if (k == 0) {
    set_to_identity(u, p);
    set_to_identity(vh, q);
    return done;
  }
  const Int info = run_gesdd(is_reduced ? 'S' : 'A', m, n, matrix<T>(arguments, 3, m, n), s.data(),
                             u.data(), vh.data(), q);
  return finish<T>(info, {u, s, vh});
}

template <class T>
RoutineStatus Lapack<T>::svdvals(Arguments arguments) {
  if (!quadratic_workspace_fits(arguments, arguments.size('k'))) return too_large;
  const Int m = size(arguments, 'm');
  const Int n = size(arguments, 'n');
  if (arguments.size('k') != std::min(m, n)) return bad_sizes;
  const std::span<T> s = matrix<T>(arguments, 0, std::min(m, n));
  if (s.empty()) return done;
  const std::span<T> a = matrix<T>(arguments, 1, m, n);
  return finish<T>(run_gesdd<T>('N', m, n, a, s.data(), nullptr, nullptr, 1), {s});
}

template struct Lapack<float>;
template struct Lapack<double>;

}  // namespace adjoin::kernels
