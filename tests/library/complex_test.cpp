// What is particular to C++ in complex numbers and FFTs. Python's tests compare with NumPy.
#include <complex>
#include <numbers>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

using namespace std::complex_literals;
using Complex = std::complex<double>;

TEST(ComplexNumbers, ShareMemoryWithTheStandardType) {
  std::vector<Complex> numbers = {1.0 + 2.0i, -3.0i};
  const Array z = view(numbers);
  EXPECT_EQ(z.dtype(), DType::c128);
  EXPECT_EQ(z.data<Complex>().data(), numbers.data());
  EXPECT_EQ((z * 1.0i).to_vector<Complex>(), (std::vector<Complex>{-2.0 + 1.0i, 3.0}));
  EXPECT_EQ(sum(z).item<std::complex<float>>(), 1.0F - 1.0if);
  EXPECT_EQ((ones(2, DType::f32) * 1.0i).dtype(), DType::c64);
  EXPECT_ERROR(TypeError, "imaginary", sum(z).item<double>());
}

TEST(ComplexNumbers, HaveDerivativesInTheConventionOfJax) {
  const Array z = asarray(3.0 + 4.0i);
  const auto squared_length = [](const Array& w) { return square(abs(w)); };
  EXPECT_LT(std::abs(grad(squared_length)(z).item<Complex>() - (6.0 - 8.0i)), 1e-14);
  const auto cube = [](const Array& w) { return w * w * w; };
  EXPECT_EQ(jit(grad(grad(holomorphic(cube))))(z).item<Complex>(), 18.0 + 24.0i);
  EXPECT_ERROR(TypeError, "holomorphic", grad(cube)(z));
}

TEST(Fourier, FindsTheFrequencyOfAWave) {
  for (const int n : {12, 37, 64}) {
    const Array wave = exp(arange(n) * (2 * std::numbers::pi * 5.0i / static_cast<double>(n)));
    const Array spectrum = fft::fft(wave, {.norm = fft::Norm::forward});
    EXPECT_LT(max(abs(spectrum - (arange(n) == 5))).item<double>(), 1e-14);
    EXPECT_CLOSE(fft::irfft(fft::rfft(real(wave)), {.n = n}) + 2, real(wave) + 2);
  }
}

TEST(Fourier, RunsInARealTimeCall) {
  const auto transform = jit([](const Array& z) { return fft::fft(z); });
  const std::vector<Complex> signal = {1.0, 1.0i, -1.0, -1.0i};
  std::vector<Complex> spectrum(4);
  const auto compiled = transform.compile(view(signal));
  Workspace workspace(compiled.workspace_bytes());
  ASSERT_TRUE(compiled.run({signal}, {spectrum}, workspace));
  EXPECT_EQ(spectrum, (std::vector<Complex>{0.0, 4.0, 0.0, 0.0}));
}

}  // namespace
}  // namespace adjoin::test
