// NumPy's other ways to join, split and turn arrays. The basic ones are in manipulation.h.
#pragma once

#include <optional>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// The same elements in memory of their own. A slice keeps its whole source alive, and its copy
/// does not.
Array copy(const Operand& x);

/// The shape that arrays of these shapes broadcast to.
Shape broadcast_shapes(const std::vector<Shape>& shapes, Location where = Location::current());
/// A vector gets the shape (1, n, 1), and a matrix (m, n, 1).
Array atleast_3d(const Operand& x);
/// The elements in row-major order, repeated or cut off to fill a shape. An empty array gives
/// zeros.
Array resize(const Operand& x, const Shape& shape);

/// `concat` of the two. Without an axis, they are flattened.
Array append(const Operand& x, const Operand& values, std::optional<int> axis = {});
/// `concat` along the second axis, with vectors and scalars as columns.
Array column_stack(const std::vector<Array>& arrays, Location where = Location::current());
/// `concat` along the third axis, after `atleast_3d`.
Array dstack(const std::vector<Array>& arrays, Location where = Location::current());

/// An array, or a list of `Blocks`.
struct Blocks {
  Blocks(Array only) : array(std::move(only)) {}
  Blocks(std::initializer_list<Blocks> list) : parts(list) {}
  explicit Blocks(std::vector<Blocks> list) : parts(std::move(list)) {}

  std::optional<Array> array;
  std::vector<Blocks> parts;
};
/// As in `block({{a, b}, {c, d}})`. The innermost lists are joined along the last axis, those
/// around them along the one before it, and so on.
Array block(const Blocks& blocks, Location where = Location::current());

/// A number of parts, or the positions between them.
struct Cuts {
  template <std::integral T>
  Cuts(T count) : sections(count) {}
  Cuts(std::initializer_list<std::int64_t> list) : positions(list) {}
  Cuts(std::vector<std::int64_t> list) : positions(std::move(list)) {}

  std::optional<std::int64_t> sections;
  std::vector<std::int64_t> positions;
};
/// `split`, but if the parts cannot be equal, the first ones are one longer.
std::vector<Array> array_split(const Operand& x, const Cuts& cuts, int axis = 0);
/// Splits along the first axis.
std::vector<Array> vsplit(const Operand& x, const Cuts& cuts);
/// Splits along the second axis, or the first for a vector.
std::vector<Array> hsplit(const Operand& x, const Cuts& cuts);
/// Splits along the third axis.
std::vector<Array> dsplit(const Operand& x, const Cuts& cuts);

/// Reverses the first axis.
Array flipud(const Operand& x);
/// Reverses the second axis.
Array fliplr(const Operand& x);
/// Moves an axis to just before the one that is at `start`.
Array rollaxis(const Operand& x, int axis, int start = 0);
/// Quarter turns, from the first of two axes towards the second.
Array rot90(const Operand& x, std::int64_t turns = 1, int first = 0, int second = 1);

/// `diag` of the flattened array.
Array diagflat(const Operand& x, std::int64_t offset = 0);
/// Ones on and below the diagonal that lies `offset` places above the main one.
Array tri(const Size& rows, const Size& columns, std::int64_t offset = 0, DType dtype = DType::f64,
          Location where = Location::current());

/// Matrices times vectors. Leading axes broadcast.
Array matvec(const Operand& matrices, const Operand& vectors);
/// The product of each conjugated vector with its matrix.
Array vecmat(const Operand& vectors, const Operand& matrices);

}  // namespace adjoin
