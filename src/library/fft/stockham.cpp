#include "library/fft/stockham.h"

#include <bit>
#include <numbers>

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "support/machine.h"

namespace adjoin::fft {
namespace {

using library::FunctionRef;
using library::Leaves;
using library::X;

/// A butterfly's code grows with the square of a prime.
constexpr std::int64_t largest_prime = 31;
/// A longer butterfly spills its registers.
constexpr std::int64_t longest_butterfly = 16;
/// Fewer columns than this do not fill the lanes, and are transformed as rows.
constexpr std::int64_t fewest_columns = 4;

std::vector<std::int64_t> radices_of(std::int64_t n, DType dtype) {
  if (n <= longest_butterfly) return {n};
  int twos = std::countr_zero(static_cast<std::uint64_t>(n));
  std::int64_t odd = n >> twos;
  std::vector<std::int64_t> radices;
  // The first radix is the length of the rows in the second pass, which should fill a vector.
  if (dtype == DType::f32 && twos >= 7) radices.push_back(16);
  twos -= 4 * static_cast<int>(radices.size());
  for (; twos >= 3 && twos != 4; twos -= 3) radices.push_back(8);
  if (twos > 0) radices.push_back(std::int64_t{1} << twos);
  for (std::int64_t prime = 3; odd > 1; prime += 2) {
    for (; odd % prime == 0; odd /= prime) {
      if (radices.empty() || radices.back() * prime > longest_butterfly) radices.push_back(1);
      radices.back() *= prime;
    }
  }
  return radices;
}

Planar reshaped(const Planar& z, const Shape& shape) {
  return {reshape(z.x, shape), reshape(z.y, shape)};
}

template <class... Indices>
Planar at(const Planar& z, const Indices&... indices) {
  return {z.x(indices...), z.y(indices...)};
}

Planar stacked(const std::vector<Planar>& rows) {
  Leaves x;
  Leaves y;
  for (const Planar& row : rows) {
    x.push_back(row.x);
    y.push_back(row.y);
  }
  return {stack(x), stack(y)};
}

/// Gives a term of the signal in one column.
using Reader = FunctionRef<Planar(X term, X column)>;

/// The transform of one signal, or of `columns` signals side by side, as an array with that axis
/// last. The lanes then run across the columns.
Planar run_passes(std::int64_t n, DType dtype, const std::optional<Size>& columns, Reader read) {
  const auto with_columns = [&](std::vector<Size> shape) {
    if (columns) shape.push_back(*columns);
    return Shape(std::move(shape));
  };
  const auto each_column = [&](FunctionRef<std::vector<Planar>(X)> f) {
    return columns ? tabulate(*columns, f) : f(0);
  };
  Planar z;
  std::int64_t length = 1;
  for (const std::int64_t radix : radices_of(n, dtype)) {
    const std::int64_t rows = n / length / radix;
    Planar twiddles;
    if (length > 1) {
      z = reshaped(z, with_columns({radix, rows, length}));
      twiddles = table({radix - 1, length}, dtype, [&](std::int64_t flat) {
        return root_of_unity(((flat / length) + 1) * (flat % length), radix * length);
      });
    }
    const auto combine = [&](X j, X k) {
      return each_column([&](X column) {
        std::vector<Planar> terms;
        for (std::int64_t p = 0; p < radix; ++p) {
          const Planar term = length == 1 ? read(j + (p * rows), column)
                                          : (columns ? at(z, p, j, k, column) : at(z, p, j, k));
          terms.push_back(length > 1 && p > 0 ? term * at(twiddles, p - 1, k) : term);
        }
        return butterfly(terms);
      });
    };
    const auto row = [&](X j) {
      return stacked(length == 1 ? combine(j, 0)
                                 : tabulate(length, [&](X k) { return combine(j, k); }));
    };
    z = rows == 1 ? row(0) : tabulate(rows, row);
    length *= radix;
  }
  return reshaped(z, with_columns({n}));
}

std::int64_t bytes_of(std::int64_t terms, DType dtype) { return 2 * terms * byte_size(dtype); }

/// How many columns of `rows` terms go through their passes together, so that those stay in the
/// cache.
std::int64_t widest_strip(std::int64_t rows, DType dtype) {
  const std::int64_t room = any_machine.caches.l2_bytes / 16;
  // A vector's worth, or a cache line of each part.
  const std::int64_t least = any_machine.caches.line_bytes / byte_size(dtype);
  return std::max(least, room / bytes_of(rows, dtype) / least * least);
}

std::int64_t largest_factor(std::int64_t n, std::int64_t limit) {
  while (n % limit != 0) --limit;
  return limit;
}

/// The transforms of a matrix's columns, strip by strip. The last strip may overlap the one before.
Planar forward_strips(const Planar& z, std::int64_t width) {
  const std::int64_t columns = z.x.shape(1).value();
  return tabulate((columns + width - 1) / width, [&](X strip) {
    const Array first =
        columns % width == 0 ? strip * width : minimum(strip * width, columns - width);
    return run_passes(z.x.shape(0).value(), z.x.dtype(), width,
                      [&](X i, X column) { return at(z, i, first + column); });
  });
}

/// Transforms the columns of a matrix.
Planar forward_columns(const Planar& z) {
  const std::int64_t n = z.x.shape(0).value();
  const Size columns = z.x.shape(1);
  const std::int64_t width = widest_strip(n, z.x.dtype());
  if (!columns.is_constant() || columns.value() < 2 * width)
    return run_passes(n, z.x.dtype(), columns, [&](X i, X column) { return at(z, i, column); });
  const Planar strips = forward_strips(z, width);
  const std::int64_t whole = columns.value() / width;
  const std::int64_t left = columns.value() % width;
  const auto row_of = [&](X part, X k) {
    const Array row = reshape(part(window(0, whole), k), whole * width);
    return left == 0 ? row : concat({row, part(whole, k, window(width - left, left))});
  };
  // Row by row, so that it fuses with a transform of the rows.
  return tabulate(n, [&](X k) { return Planar{row_of(strips.x, k), row_of(strips.y, k)}; });
}

/// A signal that is too long for the cache is a matrix. Its columns are transformed, turned and
/// multiplied by twiddles, and then transformed again (Bailey's four steps).
Planar forward_in_four_steps(const Planar& signal, std::int64_t rows) {
  const std::int64_t n = signal.x.size().value();
  const DType dtype = signal.x.dtype();
  const std::int64_t columns = n / rows;
  const std::int64_t width = largest_factor(columns, widest_strip(rows, dtype));
  // A twiddle is the product of one for the strip and one for the column within it.
  const auto twiddles = [&](std::int64_t count, std::int64_t step) {
    return table({count, rows}, dtype, [&](std::int64_t flat) {
      return root_of_unity(flat / rows * step * (flat % rows), n);
    });
  };
  const Planar coarse = twiddles(columns / width, width);
  const Planar fine = twiddles(width, 1);
  const Planar turned = tabulate(columns / width, [&](X strip) {
    const Planar part = run_passes(rows, dtype, width, [&](X i, X column) {
      return at(signal, (i * columns) + (strip * width) + column);
    });
    return tabulate(width, rows, [&](X column, X k) {
      return at(part, k, column) * (at(fine, column, k) * at(coarse, strip, k));
    });
  });
  const std::int64_t second_width = largest_factor(rows, widest_strip(columns, dtype));
  const Planar strips = forward_strips(reshaped(turned, {columns, rows}), second_width);
  return reshaped({moveaxis(strips.x, 0, 1), moveaxis(strips.y, 0, 1)}, n);
}

/// For a power of two that is known only at run time.
Array forward_by_halves(X signal, X twiddles, X passes) {
  const Size n = signal.size();
  const auto pass = [&](X level, X z) {
    const Size length = Array(1) << level;
    const Size rows = n / (2 * length);
    const Array halves = reshape(z, {2, rows, length});
    const auto row = [&](X j) {
      const auto [sums, differences] = tabulate(length, [&](X k) {
        const Array odd = halves(1, j, k) * twiddles(k * rows);
        return std::pair(halves(0, j, k) + odd, halves(0, j, k) - odd);
      });
      return stack({sums, differences});
    };
    return reshape(tabulate(rows, row), n);
  };
  return fori_loop(0, passes, pass, signal);
}

/// Any other length goes through Bluestein's convolution.
Planar forward_of_any_length(const Planar& signal) {
  const Array z = trace::from_parts(signal.x, signal.y);
  const Size n = z.size();
  const Array is_power = (n & (n - 1)) == 0;
  const Array least = where(is_power, n, (2 * n) - 1);
  const Array passes =
      while_loop([&](X k) { return (1 << k) < least; }, [](X k) { return k + 1; }, 0);
  const Size padded = 1 << passes;
  const auto turns = [&](X numerators, const Size& denominator) {
    return astype(exp(numerators * std::complex(0.0, -2 * std::numbers::pi) / denominator),
                  z.dtype());
  };
  const Array twiddles = turns(library::iota(padded), padded);
  const auto forward = [&](X x) {
    return forward_by_halves(library::with_size(x, 0, padded, "fft"), twiddles, passes);
  };
  const auto by_convolution = [&] {
    const Array chirp = turns(square(library::iota(n)) % (2 * n), 2 * n);
    const Array i = library::iota(padded);
    const Array kernel = conj(chirp).at(minimum(i, padded - i)).get(0);
    const Array spectrum = forward((z * chirp).at(i).get(0)) * forward(kernel);
    return conj(forward(conj(spectrum))(window(0, n))) * chirp / padded;
  };
  const auto [x, y] =
      trace::parts_of(cond(is_power, [&] { return forward(z)(window(0, n)); }, by_convolution));
  return {x, y};
}

Planar forward_vector(const Planar& z) {
  if (!z.x.size().is_constant()) return forward_of_any_length(z);
  const std::int64_t n = z.x.size().value();
  const DType dtype = z.x.dtype();
  if (bytes_of(n, dtype) >= any_machine.caches.l2_bytes)
    return forward_in_four_steps(z, largest_factor(n, static_cast<std::int64_t>(std::sqrt(n))));
  return run_passes(n, dtype, std::nullopt, [&](X i, X /*column*/) { return at(z, i); });
}

Planar each_part(const Planar& z, int rank, Planar (*f)(const Planar&)) {
  const Leaves parts = library::map_batch("fft", {z.x, z.y}, rank, [&](const Leaves& one) {
    return tree::leaves(f({one[0], one[1]}));
  });
  return {parts[0], parts[1]};
}

}  // namespace

bool is_smooth(std::int64_t n) {
  for (std::int64_t factor = 2; factor <= largest_prime; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

Planar forward_along(const Planar& z, int axis) {
  const std::vector<Size> shape = library::sizes_of(z.x);
  std::vector<Size> matrices(shape.begin(), shape.begin() + axis + 1);
  Size columns = 1;
  for (const Size& size : std::span(shape).subspan(axis + 1)) columns = columns * size;
  if (!shape[axis].is_constant() || (columns.is_constant() && columns.value() < fewest_columns)) {
    const Planar rows =
        each_part({moveaxis(z.x, axis, -1), moveaxis(z.y, axis, -1)}, 1, forward_vector);
    return {moveaxis(rows.x, -1, axis), moveaxis(rows.y, -1, axis)};
  }
  matrices.push_back(columns);
  return reshaped(each_part(reshaped(z, matrices), 2, forward_columns), shape);
}

}  // namespace adjoin::fft
