#include "library/fft/butterfly.h"

#include <numbers>

#include "adjoin/elementwise.h"

namespace adjoin::fft {
namespace {

using Terms = std::vector<Planar>;

Planar rotated(const Planar& z, std::int64_t k, std::int64_t n) {
  if (k == 0) return z;
  if (4 * k == n) return {z.y, -z.x};
  const double half = std::numbers::sqrt2 / 2;
  if (8 * k == n) return {(z.x + z.y) * half, (z.y - z.x) * half};
  if (8 * k == 3 * n) return {(z.y - z.x) * half, (z.x + z.y) * -half};
  const std::complex<double> w = root_of_unity(k, n);
  return z * Planar{w.real(), w.imag()};
}

/// Terms j and n - j have the same cosines and opposite sines, which halves the work twice.
Terms of_odd_prime(const Terms& z) {
  const std::int64_t n = std::ssize(z);
  Terms sums;
  Terms differences;
  Terms result(n, z[0]);
  for (std::int64_t j = 1; 2 * j < n; ++j) {
    result[0] = result[0] + sums.emplace_back(z[j] + z[n - j]);
    differences.push_back(z[j] - z[n - j]);
  }
  const auto plus_multiple = [](const Planar& total, double factor, const Planar& term) {
    return Planar{total.x + (factor * term.x), total.y + (factor * term.y)};
  };
  for (std::int64_t k = 1; 2 * k < n; ++k) {
    Planar even = z[0];
    const double first = root_of_unity(k, n).imag();
    Planar odd{first * differences[0].x, first * differences[0].y};
    for (std::int64_t j = 1; 2 * j < n; ++j) {
      const std::complex<double> w = root_of_unity(j * k, n);
      even = plus_multiple(even, w.real(), sums[j - 1]);
      if (j > 1) odd = plus_multiple(odd, w.imag(), differences[j - 1]);
    }
    result[k] = {even.x - odd.y, even.y + odd.x};
    result[n - k] = {even.x + odd.y, even.y - odd.x};
  }
  return result;
}

}  // namespace

Planar operator+(const Planar& a, const Planar& b) { return {a.x + b.x, a.y + b.y}; }
Planar operator-(const Planar& a, const Planar& b) { return {a.x - b.x, a.y - b.y}; }

Planar operator*(const Planar& a, const Planar& b) {
  return {library::fused_multiply_add(a.x, b.x, -(a.y * b.y)),
          library::fused_multiply_add(a.x, b.y, a.y * b.x)};
}

std::complex<double> root_of_unity(std::int64_t k, std::int64_t n) {
  // Whole quarter turns are taken out exactly, so that the angle which rounds is small.
  k %= n;
  const std::int64_t quarters = ((8 * k) + n) / (2 * n);
  const double rest = static_cast<double>((4 * k) - (quarters * n)) / static_cast<double>(n);
  std::complex<double> w = std::polar(1.0, -rest * (std::numbers::pi / 2));
  for (std::int64_t turn = 0; turn < quarters; ++turn) w = {w.imag(), -w.real()};
  return w;
}

Planar table(const Shape& shape, DType dtype,
             library::FunctionRef<std::complex<double>(std::int64_t)> element) {
  const runtime::Tensor x(dtype, shape.values(), trace::here());
  const runtime::Tensor y(dtype, shape.values(), trace::here());
  for (std::int64_t flat = 0; flat < x.size(); ++flat) {
    const std::complex<double> z = element(flat);
    x.set(flat, runtime::Scalar::from_double(dtype, z.real()));
    y.set(flat, runtime::Scalar::from_double(dtype, z.imag()));
  }
  return {trace::concrete(x), trace::concrete(y)};
}

Terms butterfly(const Terms& terms) {
  const std::int64_t n = std::ssize(terms);
  if (n == 1) return terms;
  if (n == 2) return {terms[0] + terms[1], terms[0] - terms[1]};
  std::int64_t radix = 2;
  while (n % radix != 0) ++radix;
  if (radix == n) return of_odd_prime(terms);
  const std::int64_t length = n / radix;
  std::vector<Terms> parts(radix);
  for (std::int64_t j = 0; j < n; ++j) parts[j % radix].push_back(terms[j]);
  for (Terms& part : parts) part = butterfly(part);
  Terms result(n);
  for (std::int64_t k = 0; k < length; ++k) {
    Terms column;
    for (std::int64_t p = 0; p < radix; ++p) column.push_back(rotated(parts[p][k], p * k, n));
    column = butterfly(column);
    for (std::int64_t q = 0; q < radix; ++q) result[k + (q * length)] = column[q];
  }
  return result;
}

}  // namespace adjoin::fft
