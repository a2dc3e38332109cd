// Householder reflections make a complex matrix tridiagonal or bidiagonal with real elements, so
// the real routines do the rest. Matrices here are row-major.
#include "standalone/plain_complex_routines.h"

#include "library/linalg/common.h"
#include "library/reductions.h"

namespace adjoin::standalone {
namespace {

using library::iota;
using library::Leaves;
using library::X;
using linalg::adjoint;

/// I - tau v v^H. As a tree of stacks, a sequence of them.
struct Reflector {
  Array v;
  Array tau;

  /// The one whose adjoint clears `x` after `first`, and leaves a real number there.
  static Reflector clearing(X x, X first) {
    const Array i = iota(x.size());
    const Array head = x.at(first).get(0);
    const Array tail = norm(where(i > first, x, 0));
    const Array is_clear = (tail == 0) & (imag(head) == 0);
    const Array length = -copysign(hypot(abs(head), tail), real(head));
    return {where(i > first, x / where(is_clear, 1, head - length), where(i == first, 1, 0)),
            where(is_clear, 0, (length - head) / length)};
  }

  Array times(X a) const {
    return a - (expand_dims(tau * v, 1) * sum(expand_dims(conj(v), 1) * a, 0));
  }
  Array adjoint_times(X a) const { return Reflector{v, conj(tau)}.times(a); }
  Array after(X a) const { return a - (expand_dims(tau * sum(a * v, 1), 1) * conj(v)); }

  /// The product of the sequence and `a`.
  Array all_times(X a) const {
    const auto step = [](X product, const Reflector& one) {
      return std::pair(one.times(product), std::tuple());
    };
    return scan(step, astype(a, v.dtype()), *this, {.reverse = true}).first;
  }
};

Size shorter_side(X a) { return library::smaller(a.shape(0), a.shape(1)); }

Leaves complex_lu(X a, const Size& count) {
  const Array rows = iota(a.shape(0));
  const Array columns = iota(a.shape(1));
  const auto step = [&](X before, X k) {
    const Array column = before(slice(), k);
    const Array best = argmax(where(rows >= k, abs(real(column)) + abs(imag(column)), -1));
    const Array pivot = before(best);
    const Array swapped = before.at(best).set(before(k)).at(k).set(pivot);
    const Array factors = expand_dims(swapped(slice(), k) / where(pivot(k) == 0, 1, pivot(k)), 1);
    const Array below =
        where(columns > k, swapped - (factors * pivot), where(columns == k, factors, swapped));
    return std::pair(where(expand_dims(rows > k, 1), below, swapped), best);
  };
  return tree::leaves(scan(step, a, iota(count)));
}

Leaves complex_qr(X a, const Size& width) {
  const auto step = [](X r, X k) {
    const Reflector left = Reflector::clearing(r(slice(), k), k);
    return std::pair(left.adjoint_times(r), left);
  };
  const auto [r, lefts] = scan(step, a, iota(shorter_side(a)));
  return {lefts.all_times(eye(a.shape(0), width, a.dtype())), triu(r(window(0, width)))};
}

/// (h, q) with a = q h q^H, where h is zero below its first subdiagonal.
std::pair<Array, Reflector> hessenberg_form(X a) {
  const auto step = [](X h, X k) {
    const Reflector one = Reflector::clearing(h(slice(), k), k + 1);
    return std::pair(one.after(one.adjoint_times(h)), one);
  };
  const auto [h, q] = scan(step, a, iota(a.shape(0)));
  return {triu(h, -1), q};
}

Leaves complex_eigh(X a) {
  const auto [h, q] = hessenberg_form(tril(a) + adjoint(tril(a, -1)));
  const DType dtype = part_type(a.dtype());
  const Leaves parts =
      linalg::call_by_rows("eigh", real(h), {{dtype, a.shape(0)}, {dtype, a.shape()}});
  return {parts[0], q.all_times(parts[1])};
}

Leaves complex_svd(X a, const Size& lefts, const Size& count, const Size& rights) {
  const auto step = [](X b, X k) {
    const Reflector left = Reflector::clearing(b(slice(), k), k);
    const Array half = left.adjoint_times(b);
    const Reflector right = Reflector::clearing(conj(half(k)), k + 1);
    return std::pair(right.after(half), std::pair(left, right));
  };
  const auto [b, sides] = scan(step, a, iota(count));
  const DType dtype = part_type(a.dtype());
  const Leaves parts = linalg::call_by_rows(
      "svd", tril(triu(real(b)), 1),
      {{dtype, {a.shape(0), lefts}}, {dtype, count}, {dtype, {rights, a.shape(1)}}});
  return {sides.first.all_times(parts[0]), parts[1],
          adjoint(sides.second.all_times(transpose(parts[2])))};
}

struct SchurState {
  Array t;
  /// The adjoint of the basis, so that rotations act on its rows.
  Array zh;
  /// The rows after this one are triangular.
  Array last;
  /// Since the last eigenvalue was found.
  Array sweeps;
};

/// The eigenvalue of the trailing 2 by 2 block that is nearer to its last element, with a nudge
/// now and then to break a cycle.
Array wilkinson_shift(const SchurState& s) {
  const auto at = [&](int i, int j) { return s.t(s.last - i, s.last - j); };
  const Array half = (at(1, 1) - at(0, 0)) / 2;
  const Array product = at(0, 1) * at(1, 0);
  const Array root = sqrt(square(half) + product);
  const Array divisor = where(real(conj(half) * root) < 0, half - root, half + root);
  const Array step = where(divisor == 0, 0, -product / divisor);
  return at(0, 0) + where(s.sweeps % 10 == 9, abs(at(0, 1)) * std::complex(0.75, 0.5), step);
}

/// One step of the shifted QR algorithm on the rows from `first` to `last`.
SchurState chase_bulge(const SchurState& before, X first) {
  const Array shift = wilkinson_shift(before);
  const auto rotate = [&](X k, SchurState s) {
    const Array column = maximum(k - 1, first);
    const Array x = s.t(k, column) - where(k == first, shift, 0);
    const Array y = s.t(k + 1, column);
    const Array length = hypot(abs(x), abs(y));
    const Array p = where(length == 0, 1, x / length);
    const Array q = where(length == 0, 0, y / length);
    for (Array* m : {&s.t, &s.zh}) {
      const Array upper = (conj(p) * (*m)(k)) + (conj(q) * (*m)(k + 1));
      const Array lower = (p * (*m)(k + 1)) - (q * (*m)(k));
      *m = m->at(k).set(upper).at(k + 1).set(lower);
    }
    s.t = s.t.at(k + 1, column).set(where(k == first, s.t(k + 1, column), 0));
    const Array left = (s.t(slice(), k) * p) + (s.t(slice(), k + 1) * q);
    const Array right = (s.t(slice(), k + 1) * conj(p)) - (s.t(slice(), k) * conj(q));
    s.t = s.t.at(slice(), k).set(left).at(slice(), k + 1).set(right);
    return s;
  };
  return fori_loop(first, before.last, rotate, before);
}

/// (t, z)
Leaves complex_schur(X a) {
  constexpr int most_sweeps = 300;
  const Array largest = norm(a);
  const Array scale = where(largest > 0, largest, 1);
  const auto [h, q] = hessenberg_form(a / scale);
  const double eps = linalg::epsilon(a);
  const auto step = [&](SchurState s) {
    const auto is_coupled = [&](X i) {
      const Array beside = abs(s.t(i, i)) + abs(s.t(i - 1, i - 1));
      return (i > 0) & (abs(s.t(i, i - 1)) > eps * where(s.sweeps > 30, 1, maximum(beside, eps)));
    };
    const Array first = while_loop(is_coupled, [](X i) { return i - 1; }, s.last);
    s.t = s.t.at(first, maximum(first - 1, 0)).multiply(where(first > 0, 0, 1));
    s = chase_bulge(s, first);
    const Array has_found = first == s.last;
    return SchurState{s.t, s.zh, s.last - has_found, where(has_found, 0, s.sweeps + 1)};
  };
  const auto goes_on = [](const SchurState& s) { return (s.last > 0) & (s.sweeps < most_sweeps); };
  const SchurState end = while_loop(goes_on, step,
                                    SchurState{h, adjoint(q.all_times(linalg::identity_like(a))),
                                               asarray(a.shape(0) - 1), asarray(0)});
  return {triu(end.t) * where(end.last > 0, not_a_number, scale), adjoint(end.zh)};
}

Leaves complex_eig(X a) {
  const Leaves schur = complex_schur(a);
  X t = schur[0];
  const Array values = linalg::diagonal(t);
  const Array least_gap = linalg::epsilon(a) * norm(t);
  const Array vectors = tabulate(values.size(), [&](X j) {
    // A repeated eigenvalue is moved a little, so that its vector is large and not infinite.
    const Array is_tied = any((iota(values.size()) < j) & (abs(values - values(j)) < least_gap));
    const Array shift = where(is_tied, 2 * least_gap, 0) - values(j);
    return linalg::back_substitute(t, shift, -t(slice(), j), j).at(j).set(1);
  });
  return {values, matmul(schur[1], transpose(vectors))};
}

/// The eigenvalues of a real matrix are real, or exact conjugates of each other.
Leaves real_eig(X a) {
  const Leaves parts = complex_eig(astype(a, complex_type(a.dtype())));
  X values = parts[0];
  const Array paired = tabulate(values.size(), [&](X i) {
    return (values(i) + conj(values(argmin(abs(values - conj(values(i))))))) / 2;
  });
  return {paired, parts[1]};
}

Leaves by_name(std::string_view name, X a, const Leaves& like) {
  if (name == "complex_lu") return complex_lu(a, like[1].size());
  if (name == "complex_qr") return complex_qr(a, like[0].shape(0));
  if (name == "complex_eigh") return complex_eigh(a);
  if (name == "complex_svd")
    return complex_svd(a, like[0].shape(0), like[1].size(), like[2].shape(1));
  if (name == "complex_schur") return complex_schur(a);
  return name == "eig" ? real_eig(a) : complex_eig(a);
}

}  // namespace

bool is_complex_routine(std::string_view name) {
  return name.starts_with("complex_") || name == "eig";
}

Leaves plain_complex_routine(std::string_view name, const Array& operand, const Leaves& results) {
  const Array a = transpose(name == "eig" ? operand : trace::from_interleaved(operand));
  Leaves parts = by_name(name, a, results);
  for (Array& part : parts) {
    if (name != "complex_lu") part = where(all(isfinite(a)), part, not_a_number);
    part = trace::interleaved(transpose(part));
  }
  return parts;
}

}  // namespace adjoin::standalone
