// Short transforms, written out on scalars.
#pragma once

#include <complex>

#include "library/compose.h"

namespace adjoin::fft {

/// The real and imaginary parts of numbers, or of arrays. Unlike a complex `Array`'s, their
/// products are fused and have no special cases.
struct Planar {
  Array x;
  Array y;
};

Planar operator+(const Planar& a, const Planar& b);
Planar operator-(const Planar& a, const Planar& b);
Planar operator*(const Planar& a, const Planar& b);

/// exp(-2 pi i k / n), exact on the axes.
std::complex<double> root_of_unity(std::int64_t k, std::int64_t n);

/// The constant array of `element(flat position)`.
Planar table(const Shape& shape, DType dtype,
             library::FunctionRef<std::complex<double>(std::int64_t)> element);

/// The forward transform of any few scalars.
std::vector<Planar> butterfly(const std::vector<Planar>& terms);

}  // namespace adjoin::fft
