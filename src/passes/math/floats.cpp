#include "passes/math/floats.h"

#include <array>
#include <vector>

namespace adjoin::passes::math {

Expr unless_rare(Expr is_rare, const std::function<Expr()>& from_libm, Expr usual) {
  const auto exact = [&] { return ir::Values{from_libm()}; };
  return usual.wrap(usual.builder().branch(is_rare, exact, [&] { return ir::Values{usual}; })[0]);
}

Expr horner(Expr x, std::span<const double> c) {
  Expr sum = x.like(c.back());
  for (std::size_t i = c.size() - 1; i > 0; --i) sum = fma(sum, x, c[i - 1]);
  return sum;
}

Expr polynomial(Expr x, Expr x_squared, std::span<const double> c) {
  std::array<std::vector<double>, 2> by_parity;
  for (std::size_t i = 0; i < c.size(); ++i) by_parity.at(i % 2).push_back(c[i]);
  const Expr even = horner(x_squared, by_parity[0]);
  const Expr odd = horner(x_squared, by_parity[1]);
  return fma(odd, x, even);
}

}  // namespace adjoin::passes::math
