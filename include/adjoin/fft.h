// Discrete Fourier transforms of any length, in O(n log n) time. The forward transform is the sum
// of x(j) exp(-2 pi i j k / n). Integers become floats, and halves are computed in f32.
#pragma once

#include <optional>
#include <vector>

#include "adjoin/array.h"

namespace adjoin::fft {

/// Which direction is divided by n. With `ortho`, both are divided by its root.
enum class Norm : std::uint8_t { backward, ortho, forward };

// NOLINTBEGIN(readability-redundant-member-init): lets callers leave fields out.
struct Options {
  /// The length of the signal. The operand is cut, or padded with zeros, to fit it.
  std::optional<Size> n = {};
  int axis = -1;
  Norm norm = Norm::backward;
};

struct OptionsN {
  /// A length for each of `axes`, where -1 is the axis's own.
  std::optional<std::vector<Size>> s = {};
  /// By default the last ones that `s` has lengths for, or else all.
  std::optional<std::vector<int>> axes = {};
  Norm norm = Norm::backward;
};
// NOLINTEND(readability-redundant-member-init)

/// The discrete Fourier transform along one axis. Any length takes O(n log n) time.
Array fft(const Operand& x, const Options& options = {});
/// The inverse of `fft`.
Array ifft(const Operand& x, const Options& options = {});
/// The n / 2 + 1 terms of a real signal's transform from which the others follow.
Array rfft(const Operand& x, const Options& options = {});
/// The real signal with those terms. By default its length is even.
Array irfft(const Operand& x, const Options& options = {});
/// The transform of a signal that equals its own reversed conjugate, which is real.
Array hfft(const Operand& x, const Options& options = {});
/// The inverse of `hfft`.
Array ihfft(const Operand& x, const Options& options = {});

/// `fft` along several axes.
Array fftn(const Operand& x, const OptionsN& options = {});
/// The inverse of `fftn`.
Array ifftn(const Operand& x, const OptionsN& options = {});
/// `fftn` of a real signal, with the last of the axes halved.
Array rfftn(const Operand& x, const OptionsN& options = {});
/// The inverse of `rfftn`.
Array irfftn(const Operand& x, const OptionsN& options = {});

/// The frequency of each term of `fft`, for samples that are `spacing` apart.
Array fftfreq(const Size& n, const Operand& spacing = Operand(1.0, {}), DType dtype = DType::f64);
/// The frequency of each term of `rfft`.
Array rfftfreq(const Size& n, const Operand& spacing = Operand(1.0, {}), DType dtype = DType::f64);

/// Moves the term of frequency zero to the middle.
Array fftshift(const Operand& x, const Axes& axes = {});
/// The inverse of `fftshift`.
Array ifftshift(const Operand& x, const Axes& axes = {});

}  // namespace adjoin::fft
