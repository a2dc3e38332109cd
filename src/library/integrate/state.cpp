#include "library/integrate/state.h"

#include <algorithm>

#include "adjoin/complex.h"

namespace adjoin::integrate {
namespace {

/// The code for a longer vector of scalars would be slow to compile, and leave the registers.
constexpr std::int64_t most_unrolled_elements = 16;

bool is_in_scalars(const Vector& x) { return x.parts.front().ndim() == 0; }

}  // namespace

Vector Vector::map(FunctionRef<Array(X)> f) const { return {tree::map(f, parts)}; }

Vector Vector::map(const Vector& other, FunctionRef<Array(X, X)> f) const {
  return {tree::map(f, parts, other.parts)};
}

Array Vector::flat() const { return is_in_scalars(*this) ? stack(parts) : parts.front(); }

Vector Vector::like(X elements) const {
  if (is_in_scalars(*this)) return {unstack(elements)};
  return {{library::with_size(elements, 0, parts.front().size(), "the state")}};
}

Vector add_multiple(const Vector& total, X factor, const Vector& term) {
  return total.map(term, [&](X a, X b) { return a + (factor * b); });
}

Vector combination(std::span<const double> weights, const Vectors& terms) {
  Vector total;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (weights[k] == 0) continue;
    total = total.parts.empty() ? weights[k] * terms[k] : add_multiple(total, weights[k], terms[k]);
  }
  return total;
}

Vector zeroed(const Vector& x) {
  return x.map([](X part) { return zeros_like(part); });
}

Array all_finite(const Vector& x) {
  Array holds = true;
  for (X part : x.parts) holds &= all(isfinite(part));
  return holds;
}

Array finite_or_zero(X x) { return where(isfinite(x), x, 0); }

Array largest(const Vector& x) {
  Array most = max(abs(x.parts[0]));
  for (X part : std::span(x.parts).subspan(1)) most = greater_of(abs(part), most);
  return most;
}

Vector empty_rows(const Size& count, const Vector& x) {
  return x.map([&](X part) {
    return zeros(part.ndim() == 0 ? Shape(count) : Shape{count, part.size()}, part.dtype());
  });
}

Vector with_row(const Vector& rows, X index, const Vector& x) {
  return rows.map(x, [&](X all, X row) { return all.at(index).with(OutOfRange::drop).set(row); });
}

Layout::Layout(const Leaves& y0) : y0_(y0) {
  for (X leaf : y0) {
    elements_ = elements_ + leaf.size();
    size_ = size_ + (leaf.size() * (trace::is_complex(leaf) ? 2 : 1));
  }
  if (size_.is_constant() && size_.value() == 0)
    reject(ErrorKind::shape, "solve_ivp has an empty y0; give it at least one element");
  const DType common = trace::common_type(y0).dtype;
  const bool is_narrow =
      (is_float(common) || is_complex(common)) && part_type(common) != DType::f64;
  dtype_ = is_narrow ? DType::f32 : DType::f64;
}

bool Layout::is_unrolled() const {
  return size_.is_constant() && size_.value() <= most_unrolled_elements;
}

bool Layout::has_complex_leaf() const { return trace::any_complex(y0_); }

bool Layout::has_real_leaf() const {
  return std::ranges::any_of(y0_, [](X leaf) { return !trace::is_complex(leaf); });
}

Array Layout::conformed(X leaf, X like, std::string_view what) const {
  if (trace::is_complex(leaf) && !trace::is_complex(like))
    reject(ErrorKind::type, "{} is complex where y0 is real; make y0 complex", what);
  // As in SciPy, a scalar will do for an array of one element.
  const bool is_one = leaf.ndim() == 0 && library::are_same(like.size(), 1);
  if (!is_one && !trace::may_be_equal(trace::type_of(leaf).dims, trace::type_of(like).dims)) {
    reject(ErrorKind::shape, "{} has the shape {} where y0 has {}; give both one shape", what,
           trace::describe(trace::type_of(leaf).dims), trace::describe(trace::type_of(like).dims));
  }
  Array result = leaf;
  for (int axis = 0; axis < leaf.ndim(); ++axis)
    result = library::with_size(result, axis, like.shape(axis), what);
  return asarray(result, trace::is_complex(like) ? complex_type(dtype_) : dtype_);
}

Vector Layout::pack(const Leaves& leaves, std::string_view what) const {
  Leaves pieces;
  Leaves imaginary;
  for (std::size_t k = 0; k < y0_.size(); ++k) {
    const Array leaf = conformed(leaves.at(k), y0_[k], what);
    pieces.push_back(real(leaf));
    if (trace::is_complex(leaf)) imaginary.push_back(imag(leaf));
  }
  std::ranges::copy(imaginary, std::back_inserter(pieces));
  if (!is_unrolled()) {
    for (Array& piece : pieces) piece = ravel(piece);
    return {{library::with_size(pieces.size() == 1 ? pieces[0] : concat(pieces), 0, size_, what)}};
  }
  Vector x;
  for (X piece : pieces) {
    std::ranges::copy(piece.ndim() == 0 ? Leaves{piece} : unstack(ravel(piece)),
                      std::back_inserter(x.parts));
  }
  return x;
}

Leaves Layout::unpack(const Vector& x) const {
  Size first = 0;
  const auto take_like = [&](X leaf) -> Array {
    const Size start = std::exchange(first, first + leaf.size());
    if (!is_unrolled()) return reshape(x.parts[0](window(start, leaf.size())), leaf.shape());
    const Leaves own(x.parts.begin() + start.value(), x.parts.begin() + first.value());
    if (own.empty()) return zeros(leaf.shape(), dtype_);
    return leaf.ndim() == 0 ? own[0] : reshape(stack(own), leaf.shape());
  };
  Leaves leaves = tree::map(take_like, y0_);
  for (std::size_t k = 0; k < y0_.size(); ++k) {
    if (trace::is_complex(y0_[k])) leaves[k] = make_complex(leaves[k], take_like(y0_[k]));
  }
  return leaves;
}

Leaves Layout::unpack_rows(const Vector& rows) const {
  return tabulate(rows.parts[0].shape(0),
                  [&](X k) { return unpack(rows.map([&](X part) { return part(k); })); });
}

Vector Layout::spread(X setting, std::string_view what) const {
  trace::require_real(setting, what);
  const Array values = asarray(setting, dtype_);
  if (values.ndim() == 0) return {Leaves(is_unrolled() ? size_.value() : 1, values)};
  const Array each = library::with_size(ravel(values), 0, elements_, what);
  Leaves leaves;
  Size first = 0;
  for (X leaf : y0_) {
    const Array own = reshape(each(window(first, leaf.size())), leaf.shape());
    leaves.push_back(trace::is_complex(leaf) ? make_complex(own, own) : own);
    first = first + leaf.size();
  }
  return pack(leaves, what);
}

}  // namespace adjoin::integrate
