// Functions that make arrays.
#pragma once

#include <iterator>
#include <optional>

#include "adjoin/array.h"

namespace adjoin {

namespace detail {

template <class T>
using List = std::initializer_list<T>;

template <class Range>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>;

/// Having `data()` is not enough: a matrix or a strided block has that too.
template <class Range>
concept ContiguousElements = Element<ElementOf<Range>> && requires(const Range& range) {
  { std::begin(range) } -> std::contiguous_iterator;
};

Array copy_elements(DType dtype, const void* data, std::size_t count, const Shape& shape,
                    Location where);
Array borrow_elements(DType dtype, const void* data, std::optional<std::size_t> count,
                      const Shape& shape, const std::vector<std::int64_t>& strides, Location where);
Array stack_rows(const std::vector<Array>& rows, Location where);
Array convert(const Array& x, std::optional<DType> dtype, Location where);

}  // namespace detail

/// A copy of the elements of a vector, a span or the like, taken in row-major order.
template <detail::ContiguousElements Range>
Array array(const Range& elements, const Shape& shape, Location where = Location::current()) {
  return detail::copy_elements(dtype_of<detail::ElementOf<Range>>(), std::data(elements),
                               std::size(elements), shape, where);
}

template <detail::ContiguousElements Range>
Array array(const Range& elements, Location where = Location::current()) {
  return array(elements, Shape(std::size(elements)), where);
}

/// `array({1.0, 2.0})`. A list of `int` gives i64, the default integer type.
template <Element T>
Array array(detail::List<T> elements, std::optional<DType> dtype = {},
            Location where = Location::current()) {
  if (!dtype && std::same_as<T, int>) dtype = DType::i64;
  return detail::convert(array(elements, Shape(elements.size()), where), dtype, where);
}

/// `array({{1.0, 2.0}, {3.0, 4.0}})`.
template <Element T>
Array array(detail::List<detail::List<T>> rows, std::optional<DType> dtype = {},
            Location where = Location::current()) {
  std::vector<Array> parts;
  for (const detail::List<T>& row : rows) parts.push_back(array(row, dtype, where));
  return detail::stack_rows(parts, where);
}

/// A number or an array as an array whose type is not weak.
Array asarray(const Operand& x, std::optional<DType> dtype = {});

/// An array over the caller's memory, which must outlive it. Adjoin never writes to that memory,
/// and copies it where a function captures it. `strides` count elements; none means row-major.
template <Element T>
Array view(const T* data, const Shape& shape, const std::vector<std::int64_t>& strides = {},
           Location where = Location::current()) {
  return detail::borrow_elements(dtype_of<T>(), data, std::nullopt, shape, strides, where);
}

template <detail::ContiguousElements Range>
  requires(!std::is_array_v<Range>)
Array view(const Range& elements, const Shape& shape, Location where = Location::current()) {
  return detail::borrow_elements(dtype_of<detail::ElementOf<Range>>(), std::data(elements),
                                 std::size(elements), shape, {}, where);
}

template <detail::ContiguousElements Range>
Array view(const Range& elements, Location where = Location::current()) {
  return detail::borrow_elements(dtype_of<detail::ElementOf<Range>>(), std::data(elements),
                                 std::size(elements), Shape(std::size(elements)), {}, where);
}

/// The view would outlive the vector.
template <class T>
Array view(std::vector<T>&& elements, const Shape& shape = {}) = delete;

/// An array of zeros.
Array zeros(const Shape& shape, DType dtype = DType::f64, Location where = Location::current());
/// An array of ones.
Array ones(const Shape& shape, DType dtype = DType::f64, Location where = Location::current());
/// An array with `value` everywhere.
Array full(const Shape& shape, const Operand& value, std::optional<DType> dtype = {});
/// Zeros in the shape of `x`, and by default of its type.
Array zeros_like(const Operand& x, std::optional<DType> dtype = {});
/// Ones in the shape of `x`, and by default of its type.
Array ones_like(const Operand& x, std::optional<DType> dtype = {});
/// `value` everywhere in the shape of `x`, and by default of its type.
Array full_like(const Operand& x, const Operand& value, std::optional<DType> dtype = {});

/// 0, 1, ... up to but not including `stop`.
Array arange(const Operand& stop, std::optional<DType> dtype = {});
Array arange(const Operand& start, const Operand& stop, const Operand& step = Operand(1, {}),
             std::optional<DType> dtype = {});
/// `count` evenly spaced values, both ends included.
Array linspace(const Operand& start, const Operand& stop, const Size& count,
               std::optional<DType> dtype = {});
/// The identity matrix.
Array eye(const Size& size, DType dtype = DType::f64, Location where = Location::current());
Array eye(const Size& rows, const Size& columns, DType dtype = DType::f64,
          Location where = Location::current());

/// Ones on the diagonal that lies `offset` places above the main one.
Array eye(const Size& rows, const Size& columns, std::int64_t offset, DType dtype = DType::f64,
          Location where = Location::current());

/// Matrices with zeros above the diagonal that lies `offset` places above the main one.
Array tril(const Operand& x, std::int64_t offset = 0);
/// The same, with zeros below it.
Array triu(const Operand& x, std::int64_t offset = 0);
/// The matrix with a vector on a diagonal, or the `diagonal` of a matrix.
Array diag(const Operand& x, std::int64_t offset = 0);

/// With `xy` the first vector runs along the second axis, and the second along the first.
enum class GridIndexing : bool { xy, ij };
/// Each vector, repeated along the axes of the others.
std::vector<Array> meshgrid(const std::vector<Array>& vectors,
                            GridIndexing indexing = GridIndexing::xy,
                            Location where = Location::current());

}  // namespace adjoin
