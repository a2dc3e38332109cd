// The state as the methods see it: one real vector, whatever tree the user has.
#pragma once

#include <span>

#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/compose.h"

namespace adjoin::integrate {

using detail::FunctionRef;
using detail::Leaves;
using library::X;
using trace::reject;

/// A short vector has a scalar for each element, so that it stays in registers and a batch of
/// solves runs in SIMD lanes. A long one has a single array.
struct Vector {
  Leaves parts;

  /// `f` of each part.
  Vector map(FunctionRef<Array(X)> f) const;
  Vector map(const Vector& other, FunctionRef<Array(X, X)> f) const;
  /// All the elements as one array.
  Array flat() const;
  /// The inverse of `flat`, for a vector that is held as this one is.
  Vector like(X elements) const;

  friend Vector operator+(const Vector& a, const Vector& b) { return a.map(b, std::plus()); }
  friend Vector operator-(const Vector& a, const Vector& b) { return a.map(b, std::minus()); }
  friend Vector operator*(X factor, const Vector& a) {
    return a.map([&](X part) { return factor * part; });
  }
};

using Vectors = std::vector<Vector>;

/// The sum of `weights[k] * terms[k]` over the weights that are not zero. One must not be.
Vector combination(std::span<const double> weights, const Vectors& terms);
/// `total + factor * term`, rounded once.
Vector add_multiple(const Vector& total, X factor, const Vector& term);
Vector zeroed(const Vector& x);
Array all_finite(const Vector& x);
Array finite_or_zero(X x);
/// The greatest absolute value of an element.
Array largest(const Vector& x);
/// `maximum` in one instruction, which gives `b` if either is NaN.
inline Array greater_of(X a, X b) { return where(a > b, a, b); }

/// A tree with no derivative.
template <class Tree>
Tree held_constant(const Tree& x) {
  return tree::map([](X leaf) { return stop_gradient(leaf); }, x);
}

/// `where` for trees.
template <class Tree>
Tree either(X condition, const Tree& if_true, const Tree& if_false) {
  return tree::map([&](X a, X b) { return where(condition, a, b); }, if_true, if_false);
}

/// Room for `count` vectors like `x`. Each part has a first axis for them.
Vector empty_rows(const Size& count, const Vector& x);
/// A row that is out of range is left out.
Vector with_row(const Vector& rows, X index, const Vector& x);

/// Converts between the user's leaves and a vector, which has the real parts of all leaves and then
/// the imaginary parts of the complex ones.
class Layout {
 public:
  explicit Layout(const Leaves& y0);

  /// f32 or f64. Times have this type too.
  DType dtype() const { return dtype_; }
  /// The length of a vector.
  const Size& size() const { return size_; }
  /// The number of elements in the leaves, where a complex one counts once.
  const Size& elements() const { return elements_; }
  bool is_unrolled() const;
  bool has_complex_leaf() const;
  bool has_real_leaf() const;

  /// Throws, naming `what`, unless the leaves are like those of y0.
  Vector pack(const Leaves& leaves, std::string_view what) const;
  Leaves unpack(const Vector& x) const;
  /// `unpack` for each of some rows, which are then the first axis of each leaf.
  Leaves unpack_rows(const Vector& rows) const;
  /// Gives each part of a vector its value of a setting, which is a scalar or has one value for
  /// each element. The parts of the result may be scalars.
  Vector spread(X setting, std::string_view what) const;

 private:
  Array conformed(X leaf, X like, std::string_view what) const;

  Leaves y0_;
  DType dtype_ = DType::f64;
  Size size_;
  Size elements_;
};

}  // namespace adjoin::integrate
