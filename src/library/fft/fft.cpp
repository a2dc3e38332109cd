// The lengths, axes and scales of the transforms.
#include "adjoin/fft.h"

#include "adjoin/complex.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/fft/transform.h"

namespace adjoin::fft {
namespace {

using library::fused;
using library::reject;
using library::X;

/// The axes of a transform, counted from the first, and the length of the signal along each.
struct Signal {
  Signal(X x, const OptionsN& options, bool is_halved) {
    const auto count = static_cast<int>(options.axes ? options.axes->size()
                                                     : (options.s ? options.s->size() : x.ndim()));
    if (options.s && std::ssize(*options.s) != count) {
      reject(ErrorKind::value,
             "a Fourier transform was given {} lengths for {} axes; give one for each",
             options.s->size(), count);
    }
    for (int k = 0; k < count; ++k) {
      const int axis = options.axes ? (*options.axes)[k] : k - count;
      axes.push_back(static_cast<int>(trace::resolve_axis(axis, x.ndim())));
      Size n = x.shape(axis);
      if (options.s && !library::are_same((*options.s)[k], -1)) {
        n = (*options.s)[k];
      } else if (is_halved && k + 1 == count && !options.s) {
        n = 2 * (n - 1);
      }
      lengths.emplace_back(library::checked(
          n, n > 0, "a Fourier transform needs a length of at least 1; give a longer signal or n"));
    }
    library::axis_mask(axes, x.ndim());
  }

  /// `x` cut or padded to the signal's lengths, but to `last` along the last of its axes.
  Array fitted(Array x, const std::optional<Size>& last = {}) const {
    for (std::size_t k = 0; k < axes.size(); ++k) {
      const Size n = last && k + 1 == axes.size() ? *last : lengths[k];
      const Size own = x.shape(axes[k]);
      if (library::are_same(own, n)) continue;
      std::vector<std::pair<Size, Size>> widths(x.ndim(), {0, 0});
      widths[axes[k]].second = maximum(n - own, 0);
      x = library::along(pad(x, widths), axes[k], window(0, n));
    }
    return x;
  }

  Array scaled(X x, Norm norm, Direction direction) const {
    if (norm == (direction == Direction::forward ? Norm::backward : Norm::forward)) return x;
    Array count = 1.0;
    for (const Size& n : lengths) count = count * n;
    const Array factor = 1 / (norm == Norm::ortho ? sqrt(count) : count);
    return trace::is_complex(x) ? library::on_parts(x, [&](X part) { return part * factor; })
                                : x * factor;
  }

  std::vector<int> all_but_last() const {
    if (axes.empty())
      reject(ErrorKind::value, "a real Fourier transform was given no axes; name one or more");
    return {axes.begin(), axes.end() - 1};
  }

  std::vector<int> axes;
  std::vector<Size> lengths;
};

Array as_complex(X x) { return astype(x, trace::promote_to_complex(trace::element_type(x)).dtype); }

OptionsN for_one_axis(const Options& options) {
  if (options.n && library::are_same(*options.n, -1))
    reject(ErrorKind::value, "a Fourier transform cannot have the length -1; leave n out");
  return {options.n ? std::optional(std::vector{*options.n}) : std::nullopt,
          std::vector{options.axis}, options.norm};
}

Array complex_transform(X x, const OptionsN& options, Direction direction) {
  return fused([&] {
    const Signal signal(x, options, false);
    return signal.scaled(transform(signal.fitted(as_complex(x)), signal.axes, direction),
                         options.norm, direction);
  });
}

Options mirrored(Options options) {
  if (options.norm != Norm::ortho)
    options.norm = options.norm == Norm::forward ? Norm::backward : Norm::forward;
  return options;
}

Array frequencies(X terms, const Size& n, X spacing, DType dtype) {
  library::require_scalar(spacing, "fftfreq");
  if (!is_float(dtype))
    reject(ErrorKind::type, "frequencies are floats, not {}; convert them with aj::astype", dtype);
  return astype(terms / (astype(spacing, DType::f64) * n), dtype);
}

Array shifted(X x, const Axes& axes, int sign) {
  const std::vector<bool> is_shifted = library::axis_mask(axes, x.ndim());
  return fused([&] {
    Array result = +x;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (is_shifted[axis]) result = roll(result, sign * (x.shape(axis) / 2), axis);
    }
    return result;
  });
}

}  // namespace

Array fftn(const Operand& x, const OptionsN& options) {
  return complex_transform(x, options, Direction::forward);
}

Array ifftn(const Operand& x, const OptionsN& options) {
  return complex_transform(x, options, Direction::inverse);
}

Array rfftn(const Operand& x, const OptionsN& options) {
  trace::require_real(x, "a transform of real signals");
  return fused([&] {
    const Signal signal(x, options, false);
    const std::vector<int> others = signal.all_but_last();
    const int axis = signal.axes.back();
    const Array wide =
        astype(x, part_type(trace::promote_to_complex(trace::element_type(x)).dtype));
    const Array half = moveaxis(transform_real(moveaxis(signal.fitted(wide), axis, -1)), -1, axis);
    return signal.scaled(transform(half, others, Direction::forward), options.norm,
                         Direction::forward);
  });
}

Array irfftn(const Operand& x, const OptionsN& options) {
  return fused([&] {
    const Signal signal(x, options, true);
    const std::vector<int> others = signal.all_but_last();
    const int axis = signal.axes.back();
    const Size n = signal.lengths.back();
    const Array half =
        transform(signal.fitted(as_complex(x), (n / 2) + 1), others, Direction::inverse);
    return signal.scaled(moveaxis(invert_to_real(moveaxis(half, axis, -1), n), -1, axis),
                         options.norm, Direction::inverse);
  });
}

Array fft(const Operand& x, const Options& options) { return fftn(x, for_one_axis(options)); }
Array ifft(const Operand& x, const Options& options) { return ifftn(x, for_one_axis(options)); }
Array rfft(const Operand& x, const Options& options) { return rfftn(x, for_one_axis(options)); }
Array irfft(const Operand& x, const Options& options) { return irfftn(x, for_one_axis(options)); }

Array hfft(const Operand& x, const Options& options) {
  return fused([&] { return irfft(conj(x), mirrored(options)); });
}

Array ihfft(const Operand& x, const Options& options) {
  return fused([&] { return conj(rfft(x, mirrored(options))); });
}

Array fftfreq(const Size& n, const Operand& spacing, DType dtype) {
  return fused([&] {
    const Array k = library::iota(n);
    return frequencies(where(2 * k < n, k, k - n), n, spacing, dtype);
  });
}

Array rfftfreq(const Size& n, const Operand& spacing, DType dtype) {
  return fused([&] {
    const Size length(library::checked(
        n, n > 0, "rfftfreq needs a length of at least 1; give that of the signal"));
    return frequencies(library::iota((length / 2) + 1), length, spacing, dtype);
  });
}

Array fftshift(const Operand& x, const Axes& axes) { return shifted(x, axes, 1); }
Array ifftshift(const Operand& x, const Axes& axes) { return shifted(x, axes, -1); }

}  // namespace adjoin::fft
