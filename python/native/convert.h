// Converts Python objects to the C++ API's parameters, and its results to Python objects.
#pragma once

#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "adjoin/detail/fields.h"
#include "adjoin/indexing.h"
#include "adjoin/reductions.h"
#include "runtime.h"

namespace adjoin::python {

/// An Array, a number, or a view of another package's array. Nothing for any other object.
std::optional<Array> try_array(nb::handle object);
/// `try_array`, or else TypeError. For the leaves of trees.
Array leaf_array(nb::handle object);
/// The Array itself, or null if the object is not one.
const Array* as_array(nb::handle object);

/// Picks the overload of `from_python`.
template <class T>
struct As {};

/// These also accept nested lists of numbers.
Array from_python(nb::handle object, As<Array>);
Operand from_python(nb::handle object, As<Operand>);
/// What `x[object]` means.
std::vector<Index> from_python(nb::handle object, As<std::vector<Index>>);
Size from_python(nb::handle object, As<Size>);
Shape from_python(nb::handle object, As<Shape>);
Axes from_python(nb::handle object, As<Axes>);
DType from_python(nb::handle object, As<DType>);
KeepDims from_python(nb::handle object, As<KeepDims>);
bool from_python(nb::handle object, As<bool>);
int from_python(nb::handle object, As<int>);
std::int64_t from_python(nb::handle object, As<std::int64_t>);
std::uint64_t from_python(nb::handle object, As<std::uint64_t>);
double from_python(nb::handle object, As<double>);
/// Valid for as long as the object is.
std::string_view from_python(nb::handle object, As<std::string_view>);

template <class T>
std::optional<T> from_python(nb::handle object, As<std::optional<T>>) {
  if (object.is_none()) return std::nullopt;
  return from_python(object, As<T>());
}

template <class T>
std::vector<T> from_python(nb::handle object, As<std::vector<T>>) {
  std::vector<T> items;
  for (const nb::handle item : object) items.push_back(from_python(item, As<T>()));
  return items;
}

/// The Python side validates the choice, and passes the enumerator's number.
template <class T>
  requires std::is_enum_v<T>
T from_python(nb::handle object, As<T>) {
  return static_cast<T>(from_python(object, As<int>()));
}

template <class A, class B>
std::pair<A, B> from_python(nb::handle object, As<std::pair<A, B>>) {
  return {from_python(object[0], As<A>()), from_python(object[1], As<B>())};
}

/// A struct of options, from the tuple of its fields.
template <class T>
  requires std::is_aggregate_v<T>
T from_python(nb::handle object, As<T>) {
  T options;
  int next = 0;
  const auto read = [&]<class Field>(Field& field) {
    field = from_python(object[next++], As<Field>());
  };
  std::apply([&](auto&... field) { (read(field), ...); }, detail::tie_fields(options));
  return options;
}

template <class T>
T convert(nb::handle object) {
  return from_python(object, As<T>());
}

nb::object to_python(Array array);
/// An `int`, or a traced scalar if it has no value yet.
nb::object to_python(const Size& size);
nb::object to_python(const Shape& shape);
nb::object to_python(DType dtype);
nb::object to_python(const std::vector<Array>& arrays);

}  // namespace adjoin::python
