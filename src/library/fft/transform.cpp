// One function serves both directions and all derivatives: exchanging the real and imaginary parts
// before and after the forward transform gives the inverse, which is also its transpose.
#include "library/fft/transform.h"

#include <algorithm>

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/function.h"
#include "adjoin/manipulation.h"
#include "library/fft/stockham.h"

namespace adjoin::fft {
namespace {

using library::X;

/// A shorter real signal gains little from a transform of half the length.
constexpr std::int64_t shortest_packed_signal = 32;

Planar exchanged(const Planar& z) { return {z.y, z.x}; }

Planar planar(X z) {
  const auto [x, y] = trace::parts_of(z);
  return {x, y};
}

Array joined(const Planar& z) { return trace::from_parts(z.x, z.y); }

Planar forward_along_all(Planar z, const std::vector<int>& axes) {
  for (const int axis : axes) z = forward_along(z, axis);
  return z;
}

Planar forward_with_rule(const Planar& z, const std::vector<int>& axes) {
  std::function<Planar(const Planar&)> forward;
  forward = custom_vjp([&](const Planar& x) { return forward_along_all(x, axes); },
                       [&](const Planar& x) { return std::pair(forward(x), std::tuple()); },
                       [&](std::tuple<> /*nothing*/, const Planar& cotangent) {
                         return exchanged(forward(exchanged(cotangent)));
                       });
  return forward(z);
}

/// As a named function, so that all calls of one shape share their code.
Planar shared_forward(const Planar& z, const std::vector<int>& axes) {
  if (library::is_running_at_once() || !trace::is_traced(joined(z)))
    return forward_along_all(z, axes);
  // Never destroyed, since arrays may be used while the process ends.
  static const auto* const forward = new auto(function("fft", &forward_with_rule));
  return (*forward)(z, Static(axes));
}

std::int64_t next_fast_length(std::int64_t least) {
  std::int64_t best = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t length : {8, 24, 40, 72, 120}) {
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

/// Along the last axis. With jk = (j^2 + k^2 - (k - j)^2) / 2, the transform is a convolution with
/// a chirp, which may be padded to any length (Bluestein, 1970).
Planar forward_by_convolution(const Planar& z) {
  const std::int64_t n = z.x.shape(-1).value();
  const std::int64_t padded = next_fast_length((2 * n) - 1);
  const DType dtype = z.x.dtype();
  const auto chirp_at = [&](std::int64_t j) { return root_of_unity(j * j % (2 * n), 2 * n); };
  const Planar chirp = table(n, dtype, chirp_at);
  const Planar spectrum = [&] {
    const trace::Trace::Suspension now;
    const Planar kernel = table(padded, DType::f64, [&](std::int64_t j) {
      const std::int64_t distance = std::min(j, padded - j);
      return distance < n ? std::conj(chirp_at(distance)) / static_cast<double>(padded) : 0;
    });
    const library::Leaves parts = library::fused_all([&] {
      const Planar whole = forward_along(kernel, 0);
      return library::Leaves{astype(whole.x, dtype), astype(whole.y, dtype)};
    });
    return Planar{parts[0], parts[1]};
  }();
  const std::vector<int> last = {z.x.ndim() - 1};
  std::vector<std::pair<Size, Size>> widths(z.x.ndim(), {0, 0});
  widths.back().second = padded - n;
  const Planar product = shared_forward(planar(pad(joined(z * chirp), widths)), last) * spectrum;
  const Planar convolved = exchanged(shared_forward(exchanged(product), last));
  return planar(joined(convolved)(ellipsis, window(0, n))) * chirp;
}

bool can_be_packed(const Size& n) {
  return n.is_constant() && n.value() % 2 == 0 && n.value() >= shortest_packed_signal;
}

/// For even and odd terms that were transformed together as real and imaginary parts. Going
/// forward it parts them and combines them with twiddles, and going back it does the reverse. Both
/// are a + conj(b) + w (a - conj(b)), for each term a and the opposite one b.
Array untangled(X z, std::int64_t n, std::int64_t count, Direction direction, double scale) {
  const std::int64_t half = n / 2;
  const Planar twiddles = table(count, part_type(z.dtype()), [&](std::int64_t k) {
    const std::complex<double> w = root_of_unity(k, n) * std::complex(0.0, -1.0);
    return direction == Direction::forward ? w : std::conj(w);
  });
  const Array k = library::iota(count);
  const bool wraps = library::are_same(z.shape(-1), half);
  const Planar a = planar(take(z, wraps ? k % half : k, -1));
  const Planar b = planar(conj(take(z, wraps ? (half - k) % half : half - k, -1)));
  const Planar sum = a + b + ((a - b) * twiddles);
  return joined({sum.x * scale, sum.y * scale});
}

}  // namespace

Array transform(const Array& z, std::vector<int> axes, Direction direction) {
  if (library::are_same(z.size(), 0)) return z;
  Planar parts = direction == Direction::forward ? planar(z) : exchanged(planar(z));
  // The last axis comes last, since its rows can be written in their final places.
  std::ranges::sort(axes);
  std::vector<int> direct;
  for (const int axis : axes) {
    const Size n = z.shape(axis);
    if (!n.is_constant() || is_smooth(n.value())) {
      if (!library::are_same(n, 1)) direct.push_back(axis);
      continue;
    }
    const Planar rows = forward_by_convolution(planar(moveaxis(joined(parts), axis, -1)));
    parts = planar(moveaxis(joined(rows), -1, axis));
  }
  if (!direct.empty()) parts = shared_forward(parts, direct);
  return joined(direction == Direction::forward ? parts : exchanged(parts));
}

Array transform_real(const Array& x) {
  const Size n = x.shape(-1);
  const std::vector<int> last = {x.ndim() - 1};
  if (!can_be_packed(n))
    return transform(make_complex(x, 0), last, Direction::forward)(ellipsis,
                                                                   window(0, (n / 2) + 1));
  const Array packed = make_complex(x(ellipsis, slice(0, {}, 2)), x(ellipsis, slice(1, {}, 2)));
  return untangled(transform(packed, last, Direction::forward), n.value(), (n.value() / 2) + 1,
                   Direction::forward, 0.5);
}

Array invert_to_real(const Array& half, const Size& n) {
  const std::vector<int> last = {half.ndim() - 1};
  // The first term and the middle one are real, whatever was given.
  const Array k = library::iota(half.shape(-1));
  const Array terms = make_complex(real(half), where((k == 0) | (2 * k == n), 0, imag(half)));
  if (!can_be_packed(n)) {
    const Array i = library::iota(n);
    const Array whole = take(terms, minimum(i, n - i), -1);
    return real(transform(where(2 * i > n, conj(whole), whole), last, Direction::inverse));
  }
  const Array packed = untangled(terms, n.value(), n.value() / 2, Direction::inverse, 1);
  std::vector<Size> shape = library::sizes_of(half);
  shape.back() = n;
  return reshape(trace::interleaved(transform(packed, last, Direction::inverse)), shape);
}

}  // namespace adjoin::fft
