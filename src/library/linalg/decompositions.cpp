// QR, eigenvalues and singular values, with their derivatives.
#include "adjoin/statistics.h"
#include "library/linalg/small.h"

namespace adjoin::linalg {
namespace {

using library::are_same;
using library::call_routine;
using library::singular;
using library::with_derivative;

/// Values within so many units in the last place of each other count as repeated.
constexpr double tie_ulps = 16;
constexpr std::int64_t fewest_columns_for_qr = 32;

Size shorter_side(X a) { return library::smaller(a.shape(0), a.shape(1)); }

Array leading_columns(X a, const Size& count) { return a(slice(), window(0, count)); }
Array leading_rows(X a, const Size& count) { return a(window(0, count)); }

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
  if (trace::is_complex(a)) {
    const Leaves parts = call_by_rows(
        "complex_qr", a, {{a.dtype(), {a.shape(0), width}}, {a.dtype(), {width, a.shape(1)}}});
    return {parts[0], parts[1]};
  }
  if (is_small(a, max_unrolled_dense_side)) {
    const auto [q, r] = small::qr(small::unpack(a), width.value());
    const Array poison = small::nan_unless_finite(small::unpack(a));
    return {small::pack(q) * poison, small::pack(r) * poison};
  }
  const Leaves parts = call_routine(
      "qr", {transpose(a)}, {{a.dtype(), {width, a.shape(0)}}, {a.dtype(), {a.shape(1), width}}});
  return {transpose(parts[0]), transpose(parts[1])};
}

/// From the first column that depends on those before it, the factors have no derivative.
Leaves marked_qr(const Leaves& factors) {
  const Array r = stop_gradient(factors[1]);
  const Array square = leading_columns(r, r.shape(0));
  const Array is_independent =
      abs(linalg::diagonal(square)) > tie_ulps * epsilon(r) * sum(abs(square), 0);
  const Array is_unknown = cumulative_sum(!is_independent) > 0;
  return {singular(factors[0], is_unknown), singular(factors[1], expand_dims(is_unknown, 1))};
}

/// The columns beyond the first k only follow q.
Leaves qr_tangents(X /*a*/, const Leaves& factors, X tangent) {
  X q = factors[0];
  X r = factors[1];
  const Size k = r.shape(0);
  const Array square = leading_columns(r, k);
  const Array leading = leading_columns(tangent, k);
  const Array relative =
      transpose(solve_triangular(square, transpose(leading), Triangle::upper, {.transpose = true}));
  const Array inner = matmul(adjoint(q), relative);
  Array turn = tril(inner, -1) - adjoint(tril(inner, -1));
  // This keeps the diagonal of r real.
  if (trace::is_complex(q)) turn += make_complex(0, diag(imag(linalg::diagonal(inner))));
  return {relative + matmul(q, turn - inner), triu(matmul(adjoint(q), tangent) - matmul(turn, r))};
}

Eigh constant_eigh(X a) {
  if (trace::is_complex(a)) {
    const Leaves parts = call_by_rows("complex_eigh", a,
                                      {{part_type(a.dtype()), a.shape(0)}, {a.dtype(), a.shape()}});
    return {parts[0], parts[1]};
  }
  if (is_small(a, max_unrolled_spectral_side)) return small::eigh(a);
  const Leaves parts = call_routine("eigh", {a}, {{a.dtype(), a.shape(0)}, {a.dtype(), a.shape()}});
  return {parts[0], transpose(parts[1])};
}

Svd constant_svd(X a, Basis basis) {
  if (is_small(a, max_unrolled_spectral_side)) return small::svd(a, basis);
  // LAPACK would do the same, but with a QR that is several times as slow.
  if (basis == Basis::reduced && a.shape(0).is_constant() && a.shape(1).is_constant() &&
      a.shape(1).value() >= fewest_columns_for_qr && a.shape(0).value() >= 2 * a.shape(1).value()) {
    const auto [q, r] = constant_qr(a, a.shape(1));
    const auto [u, s, vh] = constant_svd(r, basis);
    return {matmul(q, u), s, vh};
  }
  const Size k = shorter_side(a);
  const auto width = [&](int axis) { return basis == Basis::complete ? a.shape(axis) : k; };
  if (trace::is_complex(a)) {
    const Leaves parts = call_by_rows("complex_svd", a,
                                      {{a.dtype(), {a.shape(0), width(0)}},
                                       {part_type(a.dtype()), k},
                                       {a.dtype(), {width(1), a.shape(1)}}});
    return {parts[0], parts[1], parts[2]};
  }
  // LAPACK sees the transpose, and its factors are seen transposed in turn.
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

/// The vector of such a value has no derivative.
Array is_repeated(X sorted) {
  const Array values = stop_gradient(sorted);
  const Array smallest = resolution(values);
  return tabulate(values.size(), [&](X i) {
    const auto is_near = [&](X j) {
      return abs(values.at(j).get(infinity) - values(i)) <= smallest;
    };
    return ((i > 0) & is_near(i - 1)) | is_near(i + 1);
  });
}

/// Nor has a vector on the longer side, if its singular value is zero.
Array has_unknown_vector(X s, const Size& length) {
  return is_repeated(s) | ((Array(length) > s.size()) & (stop_gradient(s) <= resolution(s)));
}

Svd marked_svd(const Leaves& parts) {
  X s = parts[1];
  // Nothing settles the phase of a complex left vector whose value is zero.
  const Size length = trace::is_complex(parts[0]) ? s.size() + 1 : parts[0].shape(0);
  return {singular(parts[0], has_unknown_vector(s, length)), s,
          singular(parts[2], expand_dims(has_unknown_vector(s, parts[2].shape(1)), 1))};
}

/// 1 / (values[j] - values[i]), but 0 where the two cannot be told apart.
Array inverse_gaps(X values) {
  const Array smallest = resolution(values);
  return tabulate(values.size(), values.size(), [&](X i, X j) {
    const Array gap = values(j) - values(i);
    return where((i == j) | (abs(gap) <= smallest), 0, 1 / gap);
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

/// The tangents of some values, u^H dA v for each column. Where those vectors have no derivative,
/// the second derivatives are NaN, even with a cotangent that happens to be zero.
Array value_tangents(X values, X u, X v, X tangent) {
  const Array slopes = real(sum(matmul(tangent, v) * conj(u), 0));
  const Array is_unknown =
      has_unknown_vector(values, u.shape(0)) | has_unknown_vector(values, v.shape(0));
  const Array zero = where(is_unknown, library::with_value(real(sum(u, 0) + sum(v, 0)), 0), 0);
  return shared_among_ties(values, slopes) +
         singular(library::guarded_product(zero, slopes, {true, false}), is_unknown,
                  ir::Singularity::second_order);
}

Array singular_value_tangents(const Svd& svd, X tangent) {
  return value_tangents(svd.s, svd.u, adjoint(svd.vh), tangent);
}

Leaves eigh_tangents(X /*a*/, const Leaves& parts, X tangent) {
  const Array vectors = singular(parts[1], is_repeated(parts[0]));
  const Array inner = matmul(adjoint(vectors), matmul(tangent, vectors));
  return {value_tangents(parts[0], vectors, vectors, tangent),
          matmul(vectors, inner * inverse_gaps(parts[0]))};
}

/// The tangent of the left vectors. That of the right ones is the same for the transpose.
Array left_vector_tangents(X u, X s, X v, X tangent) {
  const Array moved = matmul(tangent, v);
  const Array inner = matmul(adjoint(u), moved);
  const Array sums = s + expand_dims(s, 1);
  const Array weighted = inner * where(sums == 0, 0, s / sums);
  Array within = matmul(u, (weighted + adjoint(weighted)) * inverse_gaps(s));
  // The two vectors of a value share the change in their relative phase.
  if (trace::is_complex(u))
    within +=
        u * make_complex(0, imag(linalg::diagonal(inner)) * where(s <= resolution(s), 0, 0.5 / s));
  if (are_same(u.shape(0), s.size())) return within;
  const Array is_flat = (u.shape(0) <= s.size()) | (s <= resolution(s));
  return within + ((moved - matmul(u, inner)) * where(is_flat, 0, 1 / s));
}

Leaves svd_tangents(X /*a*/, const Leaves& parts, X tangent) {
  const Svd svd = marked_svd(parts);
  const Array v = adjoint(svd.vh);
  return {left_vector_tangents(svd.u, svd.s, v, tangent), singular_value_tangents(svd, tangent),
          adjoint(left_vector_tangents(v, svd.s, svd.u, adjoint(tangent)))};
}

}  // namespace

Qr qr(const Operand& a, Basis basis) {
  const Leaves parts = each_matrix("qr", a, [&](X matrix) {
    const Size k = shorter_side(matrix);
    const Size rows = matrix.shape(0);
    const Qr all = constant_qr(stop_gradient(matrix), basis == Basis::complete ? rows : k);
    Leaves reduced = marked_qr(
        with_rule(matrix, {leading_columns(all.q, k), leading_rows(all.r, k)}, &qr_tangents));
    if (basis == Basis::reduced) return reduced;
    const Array r = concat({reduced[1], all.r(window(k, rows - k))});
    return Leaves{completed(reduced[0], all.q, matrix), library::with_size(r, 0, rows, "qr")};
  });
  return {parts[0], parts[1]};
}

Eigh eigh(const Operand& a) {
  const Leaves parts = each_matrix("eigh", as_square(a, "eigh"), [](X matrix) {
    const Array symmetric = symmetrised(matrix);
    const Leaves all =
        with_rule(symmetric, tree::leaves(constant_eigh(stop_gradient(symmetric))), &eigh_tangents);
    const Array vectors = singular(all[1], is_repeated(all[0]));
    return Leaves{all[0],
                  trace::is_complex(vectors) ? vectors * settling_phases(vectors) : vectors};
  });
  return {parts[0], parts[1]};
}

Array eigvalsh(const Operand& a) {
  const auto value = [](X symmetric) {
    return call_routine("eigvalsh", {symmetric}, {{symmetric.dtype(), symmetric.shape(0)}})[0];
  };
  const auto rule = [](X symmetric, X values, X tangent) {
    const Array vectors = eigh(symmetric).eigenvectors;
    return value_tangents(values, vectors, vectors, tangent);
  };
  return each_matrix("eigvalsh", as_square(a, "eigvalsh"), [&](X matrix) {
    if (is_small(matrix, max_unrolled_spectral_side) || trace::is_complex(matrix))
      return Leaves{eigh(matrix).eigenvalues};
    return Leaves{with_derivative(symmetrised(matrix), value, rule)};
  })[0];
}

Svd svd(const Operand& a, Basis basis) {
  const Leaves parts = each_matrix("svd", a, [&](X matrix) {
    const Svd all = constant_svd(stop_gradient(matrix), basis);
    const Size k = all.s.size();
    Leaves reduced = tree::leaves(marked_svd(with_rule(
        matrix, {leading_columns(all.u, k), all.s, leading_rows(all.vh, k)}, &svd_tangents)));
    if (trace::is_complex(matrix)) {
      const Array phases = settling_phases(adjoint(reduced[2]));
      reduced = {reduced[0] * phases, reduced[1], reduced[2] * expand_dims(conj(phases), 1)};
    }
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
    if (is_small(matrix, max_unrolled_spectral_side) || trace::is_complex(matrix))
      return Leaves{svd(matrix, Basis::reduced).s};
    return Leaves{with_derivative(matrix, value, rule)};
  })[0];
}

}  // namespace adjoin::linalg
