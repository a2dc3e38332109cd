// What the calls of LAPACK on real and on complex matrices share.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <span>

// NOLINTBEGIN(readability-identifier-naming): LAPACKE takes its complex types from these.
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(readability-identifier-naming)
#include <lapacke.h>

#include "kernels/routines.h"

namespace adjoin::kernels::lapack {

using Arguments = const RoutineArguments&;
using Int = lapack_int;
using enum RoutineStatus;

inline constexpr int column_major = LAPACK_COL_MAJOR;

template <class T>
constexpr auto pick(auto on_float, auto on_double) {
  if constexpr (std::is_same_v<T, float>) {
    return on_float;
  } else {
    return on_double;
  }
}

inline bool fits(double count) { return count <= std::numeric_limits<Int>::max(); }

inline bool sizes_fit(Arguments arguments) {
  return fits(static_cast<double>(std::ranges::max(arguments.sizes)));
}

/// LAPACK also counts its workspace in 32 bits. These are upper bounds.
inline bool blocked_workspace_fits(Arguments arguments, double squares = 0) {
  const auto longest = static_cast<double>(std::ranges::max(arguments.sizes));
  return fits(squares + (256 * longest));
}

inline bool quadratic_workspace_fits(Arguments arguments, std::int64_t side) {
  return blocked_workspace_fits(arguments, 5 * std::pow(static_cast<double>(side), 2));
}

inline Int size(Arguments arguments, char letter) {
  return static_cast<Int>(arguments.size(letter));
}

/// The buffer at `position`, which has these two sizes.
template <class T>
std::span<T> matrix(Arguments arguments, std::size_t position, std::int64_t rows,
                    std::int64_t columns = 1) {
  return {arguments.buffer<T>(position), static_cast<std::size_t>(rows * columns)};
}

template <class T>
bool is_finite(std::span<T> elements) {
  return std::ranges::all_of(
      elements, [](T x) { return std::isfinite(std::real(x)) && std::isfinite(std::imag(x)); });
}

/// OpenBLAS's getrf leaves the column below a subnormal pivot undivided. LAPACK's getrf2 does not.
template <class T>
bool has_subnormal_pivot(std::span<T> factors, std::int64_t rows, std::int64_t count) {
  for (std::int64_t k = 0; k < count; ++k) {
    const T pivot = factors[k * (rows + 1)];
    const auto size = std::max(std::abs(std::real(pivot)), std::abs(std::imag(pivot)));
    if (std::fpclassify(size) == FP_SUBNORMAL) return true;
  }
  return false;
}

template <class T>
void set_to_identity(std::span<T> square, std::int64_t side) {
  std::ranges::fill(square, T{0});
  for (std::int64_t i = 0; i < side; ++i) square[i * (side + 1)] = 1;
}

/// Turns LAPACK's `info` into results of NaN.
template <class T>
RoutineStatus finish(Int info, std::initializer_list<std::span<T>> results) {
  if (info == LAPACK_WORK_MEMORY_ERROR) return out_of_memory;
  if (info == 0) return done;
  for (const std::span<T> result : results) {
    std::ranges::fill(result, T(1) * std::numeric_limits<decltype(std::real(T()))>::quiet_NaN());
  }
  return done;
}

/// The `info` that we report in place of running an iterative routine on inf or NaN, on which it
/// might never converge.
inline constexpr Int not_finite = 1;

}  // namespace adjoin::kernels::lapack
