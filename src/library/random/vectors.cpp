// Random vectors and matrices.
#include "adjoin/linalg.h"
#include "library/random/blocks.h"

namespace adjoin::random {
namespace {

/// A matrix whose product with its transpose is `cov`.
Array covariance_factor(X cov, Factorisation method) {
  if (method == Factorisation::cholesky) return linalg::cholesky(cov);
  if (method == Factorisation::svd) {
    const linalg::Svd parts = linalg::svd(cov, linalg::Basis::reduced);
    return parts.u * expand_dims(sqrt(parts.s), -2);
  }
  const linalg::Eigh parts = linalg::eigh(cov);
  return parts.eigenvectors * expand_dims(sqrt(maximum(parts.eigenvalues, 0)), -2);
}

}  // namespace

Array multivariate_normal(const Operand& key, const Operand& mean, const Operand& cov,
                          const Shape& shape, DType dtype, Factorisation method) {
  const DType working = working_type("multivariate_normal", dtype);
  library::require_matrices(cov, "multivariate_normal");
  if (mean.ndim() == 0) {
    reject(ErrorKind::shape,
           "multivariate_normal needs a vector of means, not a scalar; add an axis");
  }
  return fused([&] {
    const Size n = mean.shape(-1);
    Array matrix = asarray(cov, working);
    for (const int axis : {-2, -1}) matrix = library::with_size(matrix, axis, n, "a covariance");
    const Shape whole =
        shape.size() > 0 ? followed_by(shape, n) : shape_for({}, {mean, linalg::diagonal(matrix)});
    const Array factor = matrix_transpose(covariance_factor(matrix, method));
    const Array noise = normal(key, whole, working);
    const Array offsets = factor.ndim() == 2 ? matmul(noise, factor)
                                             : squeeze(matmul(expand_dims(noise, -2), factor), -2);
    return astype(broadcast_to(asarray(mean, working) + offsets, whole), dtype);
  });
}

// Barthe, Guedon, Mendelson and Naor's method.
Array ball(const Operand& key, const Size& d, const Operand& p, const Shape& shape, DType dtype) {
  return sample("ball", shape, dtype, {p}, [&](const Request& r) {
    const Array keys = split(key);
    const Array power = expand_dims(r.parameters[0], -1);
    const Array x = generalized_normal(keys(0), power, followed_by(r.shape, d), r.dtype);
    const Array slack = expand_dims(exponential(keys(1), r.shape, r.dtype), -1);
    return x / pow(sum(pow(abs(x), power), -1, keepdims) + slack, 1 / power);
  });
}

Array orthogonal(const Operand& key, std::int64_t n, const Shape& shape, DType dtype,
                 std::optional<std::int64_t> m) {
  return sample("orthogonal", shape, dtype, {}, [&](const Request& r) {
    const std::int64_t columns = m.value_or(n);
    const Shape tall = followed_by(r.shape, {std::max(n, columns), std::min(n, columns)});
    const linalg::Qr parts = linalg::qr(normal(key, tall, r.dtype));
    // It is uniform only if the factorisation's choice of signs is undone.
    const Array q = parts.q * expand_dims(where(linalg::diagonal(parts.r) < 0, -1, 1), -2);
    return n < columns ? matrix_transpose(q) : q;
  });
}

}  // namespace adjoin::random
