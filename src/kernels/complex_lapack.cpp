#include "kernels/complex_lapack.h"

#include <vector>

#include "kernels/lapack_support.h"

namespace adjoin::kernels {
namespace {

using namespace lapack;

/// `done` if the routine can go ahead.
RoutineStatus check_complex_sizes(Arguments arguments, std::int64_t side) {
  if (arguments.size('c') != 2) return bad_sizes;
  return quadratic_workspace_fits(arguments, side) ? done : too_large;
}

template <class T>
std::span<std::complex<T>> numbers(Arguments arguments, std::size_t position, std::int64_t rows,
                                   std::int64_t columns = 1) {
  return matrix<std::complex<T>>(arguments, position, rows, columns);
}

template <class T>
std::vector<T> copy_of(std::span<T> elements) {
  return {elements.begin(), elements.end()};
}

}  // namespace

template <class T>
RoutineStatus ComplexLapack<T>::lu(Arguments arguments) {
  if (const RoutineStatus status = check_complex_sizes(arguments, 0); status != done) return status;
  const Int m = size(arguments, 'm');
  const Int n = size(arguments, 'n');
  if (arguments.size('k') != std::min(m, n)) return bad_sizes;
  std::vector<Int> pivots(std::min(m, n));
  if (pivots.empty()) return done;
  const auto factors = numbers<T>(arguments, 0, m, n);
  const auto factor_with = [&](auto routine) {
    std::ranges::copy(numbers<T>(arguments, 2, m, n), factors.begin());
    routine(column_major, m, n, factors.data(), m, pivots.data());
  };
  factor_with(pick<T>(LAPACKE_cgetrf_work, LAPACKE_zgetrf_work));
  if (has_subnormal_pivot(factors, m, std::ssize(pivots)))
    factor_with(pick<T>(LAPACKE_cgetrf2_work, LAPACKE_zgetrf2_work));
  std::ranges::transform(pivots, arguments.buffer<std::int64_t>(1),
                         [](Int pivot) { return pivot - 1; });
  return done;
}

template <class T>
RoutineStatus ComplexLapack<T>::qr(Arguments arguments) {
  if (const RoutineStatus status = check_complex_sizes(arguments, 0); status != done) return status;
  const Int m = size(arguments, 'm');
  const Int n = size(arguments, 'n');
  const Int k = size(arguments, 'k');
  const Int reflectors = std::min(m, n);
  if (k != reflectors && k != m) return bad_sizes;
  const auto q = numbers<T>(arguments, 0, m, k);
  const auto r = numbers<T>(arguments, 1, k, n);
  if (reflectors == 0) {
    set_to_identity(q, k);
    return done;
  }
  auto packed = copy_of(numbers<T>(arguments, 2, m, n));
  if (!is_finite(std::span(packed))) return finish<std::complex<T>>(not_finite, {q, r});
  std::vector<std::complex<T>> scales(reflectors);
  Int info =
      pick<T>(LAPACKE_cgeqrf, LAPACKE_zgeqrf)(column_major, m, n, packed.data(), m, scales.data());
  std::ranges::fill(q, T{0});
  std::ranges::fill(r, T{0});
  std::copy_n(packed.begin(), std::int64_t{m} * reflectors, q.begin());
  for (std::int64_t j = 0; j < n; ++j)
    std::copy_n(&packed[j * m], std::min<std::int64_t>(j + 1, k), &r[j * k]);
  if (info == 0)
    info = pick<T>(LAPACKE_cungqr, LAPACKE_zungqr)(column_major, m, k, reflectors, q.data(), m,
                                                   scales.data());
  return finish<std::complex<T>>(info, {q, r});
}

template <class T>
RoutineStatus ComplexLapack<T>::eigh(Arguments arguments) {
  const RoutineStatus status = check_complex_sizes(arguments, arguments.size('n'));
  const Int n = size(arguments, 'n');
  if (status != done || n == 0) return status;
  const std::span<T> values = matrix<T>(arguments, 0, n);
  const auto vectors = numbers<T>(arguments, 1, n, n);
  std::ranges::copy(numbers<T>(arguments, 2, n, n), vectors.begin());
  const Int info = is_finite(vectors)
                       ? pick<T>(LAPACKE_cheevd, LAPACKE_zheevd)(column_major, 'V', 'L', n,
                                                                 vectors.data(), n, values.data())
                       : not_finite;
  finish<T>(info, {values});
  return finish<std::complex<T>>(info, {vectors});
}

template <class T>
RoutineStatus ComplexLapack<T>::svd(Arguments arguments) {
  const RoutineStatus status = check_complex_sizes(arguments, 2 * arguments.size('k'));
  if (status != done) return status;
  const Int m = size(arguments, 'm');
  const Int n = size(arguments, 'n');
  const Int k = size(arguments, 'k');
  const Int p = size(arguments, 'p');
  const Int q = size(arguments, 'q');
  const bool is_reduced = p == k && q == k;
  if (k != std::min(m, n) || (!is_reduced && (p != m || q != n))) return bad_sizes;
  const auto u = numbers<T>(arguments, 0, m, p);
  const std::span<T> s = matrix<T>(arguments, 1, k);
  const auto vh = numbers<T>(arguments, 2, q, n);
  if (k == 0) {
    set_to_identity(u, p);
    set_to_identity(vh, q);
    return done;
  }
  auto a = copy_of(numbers<T>(arguments, 3, m, n));
  const Int info = is_finite(std::span(a)) ? pick<T>(LAPACKE_cgesdd, LAPACKE_zgesdd)(
                                                 column_major, is_reduced ? 'S' : 'A', m, n,
                                                 a.data(), m, s.data(), u.data(), m, vh.data(), q)
                                           : not_finite;
  finish<T>(info, {s});
  return finish<std::complex<T>>(info, {u, vh});
}

template <class T>
RoutineStatus ComplexLapack<T>::schur(Arguments arguments) {
  const RoutineStatus status = check_complex_sizes(arguments, 0);
  const Int n = size(arguments, 'n');
  if (status != done || n == 0) return status;
  const auto t = numbers<T>(arguments, 0, n, n);
  const auto z = numbers<T>(arguments, 1, n, n);
  std::ranges::copy(numbers<T>(arguments, 2, n, n), t.begin());
  std::vector<std::complex<T>> values(n);
  Int sorted = 0;
  const Int info = is_finite(t) ? pick<T>(LAPACKE_cgees, LAPACKE_zgees)(
                                      column_major, 'V', 'N', nullptr, n, t.data(), n, &sorted,
                                      values.data(), z.data(), n)
                                : not_finite;
  return finish<std::complex<T>>(info, {t, z});
}

template <class T>
RoutineStatus ComplexLapack<T>::eig(Arguments arguments) {
  const RoutineStatus status = check_complex_sizes(arguments, 0);
  const Int n = size(arguments, 'n');
  if (status != done || n == 0) return status;
  const auto values = numbers<T>(arguments, 0, n);
  const auto vectors = numbers<T>(arguments, 1, n, n);
  auto a = copy_of(numbers<T>(arguments, 2, n, n));
  const Int info = is_finite(std::span(a)) ? pick<T>(LAPACKE_cgeev, LAPACKE_zgeev)(
                                                 column_major, 'N', 'V', n, a.data(), n,
                                                 values.data(), nullptr, 1, vectors.data(), n)
                                           : not_finite;
  return finish<std::complex<T>>(info, {values, vectors});
}

template <class T>
RoutineStatus ComplexLapack<T>::eig_of_real(Arguments arguments) {
  const RoutineStatus status = check_complex_sizes(arguments, 0);
  const std::int64_t n = arguments.size('n');
  if (status != done || n == 0) return status;
  const auto values = numbers<T>(arguments, 0, n);
  const auto vectors = numbers<T>(arguments, 1, n, n);
  std::vector<T> a = copy_of(matrix<T>(arguments, 2, n, n));
  std::vector<T> real(n);
  std::vector<T> imaginary(n);
  std::vector<T> packed(a.size());
  const Int info = is_finite(std::span(a))
                       ? pick<T>(LAPACKE_sgeev, LAPACKE_dgeev)(column_major, 'N', 'V', n, a.data(),
                                                               n, real.data(), imaginary.data(),
                                                               nullptr, 1, packed.data(), n)
                       : not_finite;
  // A conjugate pair shares two columns, which hold the parts of the first of its vectors.
  for (std::int64_t j = 0; j < n && info == 0; ++j) {
    values[j] = {real[j], imaginary[j]};
    const T* first = &packed[(imaginary[j] < 0 ? j - 1 : j) * n];
    for (std::int64_t i = 0; i < n; ++i) {
      const T part = imaginary[j] == 0 ? 0 : first[n + i];
      vectors[(j * n) + i] = {first[i], imaginary[j] < 0 ? -part : part};
    }
  }
  return finish<std::complex<T>>(info, {values, vectors});
}

template struct ComplexLapack<float>;
template struct ComplexLapack<double>;

}  // namespace adjoin::kernels
