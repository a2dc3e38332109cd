// QR, eigenvalues and singular values, with their derivatives.
#include "adjoin/statistics.h"
#include "library/linalg/small.h"

namespace adjoin::linalg {
namespace {

using library::are_same;
using library::call_routine;
using library::unguarded_product;
using library::with_derivative;

/// Values within so many units in the last place of each other count as repeated.
constexpr double tie_ulps = 16;

Size shorter_side(X a) { return library::smaller(a.shape(0), a.shape(1)); }

Array leading_columns(X a, const Size& count) { return a(slice(), window(0, count)); }
Array leading_rows(X a, const Size& count) { return a(window(0, count)); }

/// `tangent * factor`. A NaN in `factor` marks a derivative that is not known, and always shows.
Array scaled(X tangent, X factor) {
  return unguarded_product(tangent,
                           broadcast_to(asarray(factor, tangent.dtype()), tangent.shape()));
}

/// The square `complete`, whose first columns are differentiated as `reduced`, and the rest as NaN.
Array completed(X reduced, X complete, X a) {
  const Size side = complete.shape(0);
  if (are_same(reduced.shape(1), side)) return reduced;
  const auto value = [&](X /*a*/) {
    return complete(slice(), window(reduced.shape(1), side - reduced.shape(1)));
  };
  const auto rule = [](X /*a*/, X rest, X tangent) {
    return full_like(rest, not_a_number) * sum(tangent);
  };
  return library::with_size(concat({reduced, with_derivative(a, value, rule)}, 1), 1, side,
                            "a complete basis");
}

/// `outputs`, which are constants, with the derivative in `a` that `rule` gives.
Leaves with_rule(X a, const Leaves& outputs, Leaves (*rule)(X, const Leaves&, X)) {
  return with_derivative(
      Leaves{a}, [&](const Leaves& /*a*/) { return outputs; },
      [&](const Leaves& inputs, const Leaves& values, const Leaves& tangents) {
        return rule(inputs[0], values, tangents[0]);
      });
}

Qr constant_qr(X a, const Size& width) {
  if (is_small(a, max_unrolled_dense_side)) {
    const auto [q, r] = small::qr(small::unpack(a), width.value());
    const Array poison = small::nan_unless_finite(small::unpack(a));
    return {small::pack(q) * poison, small::pack(r) * poison};
  }
  const Leaves parts = call_routine(
      "qr", {transpose(a)}, {{a.dtype(), {width, a.shape(0)}}, {a.dtype(), {a.shape(1), width}}});
  return {transpose(parts[0]), transpose(parts[1])};
}

/// The columns beyond the first k only follow q.
Leaves qr_tangents(X /*a*/, const Leaves& factors, X tangent) {
  X q = factors[0];
  X r = factors[1];
  const Size k = r.shape(0);
  const Array square = leading_columns(r, k);
  const Array pivots = abs(linalg::diagonal(square));
  const Array has_full_rank = all(pivots > tie_ulps * epsilon(r) * sum(abs(square), 0));
  const Array leading = scaled(leading_columns(tangent, k), where(has_full_rank, 1, not_a_number));
  const Array relative =
      transpose(solve_triangular(square, transpose(leading), Triangle::upper, {.transpose = true}));
  const Array inner = matmul(transpose(q), relative);
  const Array turn = tril(inner, -1) - transpose(tril(inner, -1));
  return {relative + matmul(q, turn - inner),
          triu(matmul(transpose(q), tangent) - matmul(turn, r))};
}

Eigh constant_eigh(X a) {
  if (is_small(a, max_unrolled_spectral_side)) return small::eigh(a);
  const Leaves parts = call_routine("eigh", {a}, {{a.dtype(), a.shape(0)}, {a.dtype(), a.shape()}});
  return {parts[0], transpose(parts[1])};
}

Svd constant_svd(X a, Basis basis) {
  if (is_small(a, max_unrolled_spectral_side)) return small::svd(a, basis);
  // LAPACK sees the transpose, and its factors are seen transposed in turn.
  const Size k = shorter_side(a);
  const auto width = [&](int axis) { return basis == Basis::complete ? a.shape(axis) : k; };
  const Leaves parts = call_routine(
      "svd", {a},
      {{a.dtype(), {width(1), a.shape(1)}}, {a.dtype(), k}, {a.dtype(), {a.shape(0), width(0)}}});
  return {parts[2], parts[1], parts[0]};
}

/// Gaps this small between sorted values are rounding error.
Array resolution(X sorted) {
  const Array constant = abs(stop_gradient(sorted));
  return tie_ulps * epsilon(sorted) * maximum(constant.at(0).get(0), constant.at(-1).get(0));
}

/// 1 / (values[j] - values[i]), but 0 on the diagonal, and NaN where the two cannot be told apart.
Array inverse_gaps(X values) {
  const Array smallest = resolution(values);
  return tabulate(values.size(), values.size(), [&](X i, X j) {
    const Array gap = where(i == j, 1, values(j) - values(i));
    return where(i == j, 0, where(abs(gap) > smallest, 1, not_a_number)) / gap;
  });
}

/// Repeated values share their tangents equally, as ties in `max` do. That gives every symmetric
/// function of them its true derivative, whichever vectors were chosen.
Array shared_among_ties(X sorted, X tangents) {
  const Array values = stop_gradient(sorted);
  const Array group = cumulative_sum(tabulate(values.size(), [&](X i) {
    return !(abs(values(i) - values(i - 1)) <= tie_ulps * epsilon(values) * abs(values(i)));
  }));
  return tabulate(values.size(), [&](X i) {
    const Array is_tied = group == group(i);
    return sum(where(is_tied, tangents, 0)) / sum(is_tied);
  });
}

Array eigenvalue_tangents(X values, X vectors, X tangent) {
  return shared_among_ties(values, sum(scaled(matmul(tangent, vectors), vectors), 0));
}

Array singular_value_tangents(const Svd& svd, X tangent) {
  return shared_among_ties(svd.s, sum(scaled(matmul(tangent, transpose(svd.vh)), svd.u), 0));
}

Leaves eigh_tangents(X /*a*/, const Leaves& parts, X tangent) {
  X vectors = parts[1];
  const Array inner = matmul(transpose(vectors), matmul(tangent, vectors));
  return {eigenvalue_tangents(parts[0], vectors, tangent),
          matmul(vectors, scaled(inner, inverse_gaps(parts[0])))};
}

/// The tangent of the left vectors. That of the right ones is the same for the transpose.
Array left_vector_tangents(X u, X s, X v, X tangent) {
  const Array moved = matmul(tangent, v);
  const Array inner = matmul(transpose(u), moved);
  const Array weighted = inner * s;
  const Array sums = where(eye(s.size(), DType::boolean), 1, s + expand_dims(s, 1));
  Array within = matmul(u, scaled(weighted + transpose(weighted), inverse_gaps(s) / sums));
  if (are_same(u.shape(0), s.size())) return within;
  const Array is_tall = u.shape(0) > s.size();
  const Array reach =
      where(is_tall, where(s > resolution(s), 1, not_a_number), 0) / where(is_tall, s, 1);
  return within + scaled(moved - matmul(u, inner), reach);
}

Leaves svd_tangents(X /*a*/, const Leaves& parts, X tangent) {
  const Svd svd{parts[0], parts[1], parts[2]};
  const Array v = transpose(svd.vh);
  return {left_vector_tangents(svd.u, svd.s, v, tangent), singular_value_tangents(svd, tangent),
          transpose(left_vector_tangents(v, svd.s, svd.u, transpose(tangent)))};
}

}  // namespace

Qr qr(const Operand& a, Basis basis) {
  const Leaves parts = each_matrix("qr", a, [&](X matrix) {
    const Size k = shorter_side(matrix);
    const Size rows = matrix.shape(0);
    const Qr all = constant_qr(stop_gradient(matrix), basis == Basis::complete ? rows : k);
    Leaves reduced =
        with_rule(matrix, {leading_columns(all.q, k), leading_rows(all.r, k)}, &qr_tangents);
    if (basis == Basis::reduced) return reduced;
    const Array r = concat({reduced[1], all.r(window(k, rows - k))});
    return Leaves{completed(reduced[0], all.q, matrix), library::with_size(r, 0, rows, "qr")};
  });
  return {parts[0], parts[1]};
}

Eigh eigh(const Operand& a) {
  const Leaves parts = each_matrix("eigh", as_square(a, "eigh"), [](X matrix) {
    const Array symmetric = symmetrised(matrix);
    return with_rule(symmetric, tree::leaves(constant_eigh(stop_gradient(symmetric))),
                     &eigh_tangents);
  });
  return {parts[0], parts[1]};
}

Array eigvalsh(const Operand& a) {
  const auto value = [](X symmetric) {
    return call_routine("eigvalsh", {symmetric}, {{symmetric.dtype(), symmetric.shape(0)}})[0];
  };
  const auto rule = [](X symmetric, X values, X tangent) {
    return eigenvalue_tangents(values, eigh(symmetric).eigenvectors, tangent);
  };
  return each_matrix("eigvalsh", as_square(a, "eigvalsh"), [&](X matrix) {
    if (is_small(matrix, max_unrolled_spectral_side)) return Leaves{eigh(matrix).eigenvalues};
    return Leaves{with_derivative(symmetrised(matrix), value, rule)};
  })[0];
}

Svd svd(const Operand& a, Basis basis) {
  const Leaves parts = each_matrix("svd", a, [&](X matrix) {
    const Svd all = constant_svd(stop_gradient(matrix), basis);
    const Size k = all.s.size();
    Leaves reduced = with_rule(matrix, {leading_columns(all.u, k), all.s, leading_rows(all.vh, k)},
                               &svd_tangents);
    if (basis == Basis::reduced) return reduced;
    return Leaves{completed(reduced[0], all.u, matrix), reduced[1],
                  transpose(completed(transpose(reduced[2]), transpose(all.vh), matrix))};
  });
  return {parts[0], parts[1], parts[2]};
}

Array svdvals(const Operand& a) {
  const auto value = [](X matrix) {
    return call_routine("svdvals", {matrix}, {{matrix.dtype(), shorter_side(matrix)}})[0];
  };
  const auto rule = [](X matrix, X /*values*/, X tangent) {
    return singular_value_tangents(svd(matrix, Basis::reduced), tangent);
  };
  return each_matrix("svdvals", a, [&](X matrix) {
    if (is_small(matrix, max_unrolled_spectral_side)) return Leaves{svd(matrix, Basis::reduced).s};
    return Leaves{with_derivative(matrix, value, rule)};
  })[0];
}

}  // namespace adjoin::linalg
