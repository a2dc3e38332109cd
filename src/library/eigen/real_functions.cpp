// The real matrix functions that Eigen offers, from `expm` and `sqrtm`.
#include "adjoin/detail/factorisation.h"
#include "library/linalg/common.h"

namespace adjoin::detail {
namespace {

using library::X;

/// A product, since `where` would give a result that does not exist a derivative of zero.
Array nan_unless(X holds, X result) { return result * where(holds, 1, not_a_number); }

}  // namespace

Array real_root(X a) {
  const Array root = linalg::sqrtm(a);
  const Array constant = stop_gradient(root);
  // Rounding error of eps in an eigenvalue of zero is sqrt(eps) in its root.
  const double noise = 8 * std::sqrt(linalg::epsilon(a));
  return nan_unless(norm(imag(constant)) <= noise * norm(real(constant)), real(root));
}

/// Takes roots until the matrix is I + x for a small x, and then integrates x (I + t x)^-1 over t
/// from 0 to 1 by Gauss's rule, which is a Pade approximant of log(I + x).
Array real_logarithm(X matrix) {
  const Array a = linalg::as_square(matrix, "a matrix's logarithm");
  constexpr double reach = 0.25;
  // Enough for the largest double. A singular matrix never comes near.
  constexpr int most_roots = 64;
  const Array offsets =
      array({0.1834346424956498, 0.5255324099163290, 0.7966664774136267, 0.9602898564975363});
  const Array weights =
      array({0.3626837833783620, 0.3137066458778873, 0.2223810344533745, 0.1012285362903763});
  const Array one = linalg::identity_like(a);
  const auto is_near = [&](X root) { return norm(stop_gradient(root) - one) <= reach; };
  using Roots = std::tuple<Array, Array>;
  const auto [root, count] = adjoin::while_loop(
      [&](const Roots& state) {
        const auto& [latest, taken] = state;
        return logical_not(is_near(latest)) & (taken < most_roots) & all(isfinite(latest));
      },
      [](const Roots& state) {
        return Roots(real_root(std::get<0>(state)), std::get<1>(state) + 1);
      },
      Roots(a, zeros({})));
  const Array x = root - one;
  const auto add_node = [&](X k, X total) {
    const Array pair = floor_divide(k, 2);
    const Array t = 0.5 + (where(k == 2 * pair, 0.5, -0.5) * offsets(pair));
    return total + (0.5 * weights(pair) * linalg::solve(one + (t * x), x));
  };
  const Array near = adjoin::fori_loop(0, 8, add_node, zeros_like(x));
  return nan_unless(is_near(root), near * exp2(count));
}

Array real_power(const Array& a, const Scalar& exponent) {
  const Array power = Operand(exponent);
  // A whole power needs no logarithm, so any matrix has one.
  if (!trace::is_traced(power)) {
    const double value = power.item();
    if (value == std::trunc(value) && std::abs(value) < 1e15)
      return linalg::matrix_power(a, static_cast<std::int64_t>(value));
  }
  return linalg::expm(power * real_logarithm(a));
}

Array symmetric_root(const Array& a, const Array& values, const Array& vectors) {
  return linalg::root_from_eigh(a, {values, vectors});
}

}  // namespace adjoin::detail
