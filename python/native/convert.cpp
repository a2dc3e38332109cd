#include "convert.h"

#include <algorithm>
#include <utility>

#include "api/interop.h"
#include "exchange.h"

namespace adjoin::python {
namespace {

Array integer_array(nb::handle object) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
  if (!PyErr_Occurred()) return large;
  PyErr_Clear();
  throw ValueError(user_line(), "this integer does not fit in 64 bits; write it as a float");
}

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

[[noreturn]] void reject_type(nb::handle object, const std::string& expected) {
  throw TypeError(user_line(), "expected " + expected + ", not " + class_of(object));
}

/// Python lets a bound be any integer, however large.
std::int64_t clamped_integer(nb::handle object) {
  if (!PyIndex_Check(object.ptr())) reject_type(object, "an integer or None in a slice");
  const std::int64_t value = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred()) throw nb::python_error();
  constexpr std::int64_t beyond_any_axis = std::int64_t{1} << 60;
  return std::clamp(value, -beyond_any_axis, beyond_any_axis);
}

std::optional<Size> to_bound(nb::handle object) {
  if (object.is_none()) return std::nullopt;
  return as_array(object) ? convert<Size>(object) : Size(clamped_integer(object));
}

Index to_index(nb::handle entry) {
  if (entry.is_none()) return newaxis;
  if (entry.ptr() == Py_Ellipsis) return ellipsis;
  if (PySlice_Check(entry.ptr())) {
    const auto* slice = reinterpret_cast<const PySliceObject*>(entry.ptr());
    return Slice{to_bound(slice->start), to_bound(slice->stop),
                 slice->step == Py_None ? 1 : clamped_integer(slice->step)};
  }
  if (nb::isinstance<Window>(entry)) return nb::cast<const Window&>(entry);
  if (is_sequence(entry)) return leaf_array(hook("index_array")(entry));
  if (std::optional<Array> positions = try_array(entry)) return *positions;
  if (PyIndex_Check(entry.ptr())) return convert<std::int64_t>(entry);
  reject_type(entry, "an integer, an array, a slice, None or ... as an index");
}

}  // namespace

const Array* as_array(nb::handle object) {
  static const nb::handle type = nb::type<Array>();
  return object.type().is(type) && nb::inst_ready(object) ? nb::inst_ptr<Array>(object) : nullptr;
}

std::optional<Array> try_array(nb::handle object) {
  PyObject* raw = object.ptr();
  if (const Array* array = as_array(object)) return *array;
  if (PyFloat_CheckExact(raw)) return Array(PyFloat_AS_DOUBLE(raw));
  if (PyComplex_CheckExact(raw))
    return Array(std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw)));
  if (PyBool_Check(raw)) return Array(raw == Py_True);
  if (PyLong_Check(raw)) return integer_array(object);
  static const nb::handle ndarray = hook("ndarray").release();
  static const nb::handle numpy_scalar = hook("numpy_scalar").release();
  if (object.type().is(ndarray) || nb::isinstance(object, numpy_scalar)) {
    if (std::optional<Array> view = borrow_buffer(object)) return view;
  }
  const nb::object coerced = hook("foreign_array")(object);
  return coerced.is_none() ? std::nullopt : try_array(coerced);
}

Array leaf_array(nb::handle object) {
  if (std::optional<Array> array = try_array(object)) return std::move(*array);
  throw TypeError(user_line(),
                  "a value of type " + class_of(object) +
                      " is not an array, a number or a tree of them; pass it in static_argnums or "
                      "a closure, make it a static field, or register its class with "
                      "aj.tree.register_node");
}

std::vector<Index> from_python(nb::handle object, As<std::vector<Index>> /*unused*/) {
  if (!PyTuple_Check(object.ptr())) return {to_index(object)};
  std::vector<Index> indices;
  for (const nb::handle entry : object) indices.push_back(to_index(entry));
  return indices;
}

Array from_python(nb::handle object, As<Array> /*unused*/) {
  if (is_sequence(object)) return leaf_array(hook("sequence_array")(object));
  if (std::optional<Array> array = try_array(object)) return std::move(*array);
  reject_type(object, "an array or a number");
}

Operand from_python(nb::handle object, As<Operand> /*unused*/) { return convert<Array>(object); }

Size from_python(nb::handle object, As<Size> /*unused*/) {
  if (const Array* array = as_array(object)) return {*array, user_line()};
  return convert<std::int64_t>(object);
}

Shape from_python(nb::handle object, As<Shape> /*unused*/) {
  if (is_sequence(object)) return convert<std::vector<Size>>(object);
  const std::optional<Array> array = try_array(object);
  if (array && array->ndim() == 1) return convert<std::vector<Size>>(object);
  return convert<Size>(object);
}

Axes from_python(nb::handle object, As<Axes> /*unused*/) {
  if (object.is_none()) return {};
  return is_sequence(object) ? Axes(convert<std::vector<int>>(object)) : convert<int>(object);
}

DType from_python(nb::handle object, As<DType> /*unused*/) {
  return static_cast<DType>(nb::cast<int>(hook("dtype_code")(object)));
}

KeepDims from_python(nb::handle object, As<KeepDims> /*unused*/) {
  return convert<bool>(object) ? KeepDims::yes : KeepDims::no;
}

bool from_python(nb::handle object, As<bool> /*unused*/) {
  const int truth = PyObject_IsTrue(object.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

int from_python(nb::handle object, As<int> /*unused*/) {
  const auto value = convert<std::int64_t>(object);
  if (std::in_range<int>(value)) return static_cast<int>(value);
  throw ValueError(user_line(), std::to_string(value) + " is too large for an axis or an offset");
}

std::int64_t from_python(nb::handle object, As<std::int64_t> /*unused*/) {
  if (!PyIndex_Check(object.ptr())) reject_type(object, "an integer");
  int overflow = 0;
  const nb::object integer = checked(PyNumber_Index(object.ptr()));
  const std::int64_t value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow != 0) throw ValueError(user_line(), "this integer does not fit in 64 bits");
  return value;
}

std::uint64_t from_python(nb::handle object, As<std::uint64_t> /*unused*/) {
  if (!PyIndex_Check(object.ptr())) reject_type(object, "an integer");
  return integer_array(checked(PyNumber_Index(object.ptr()))).item<std::uint64_t>();
}

double from_python(nb::handle object, As<double> /*unused*/) {
  if (!PyNumber_Check(object.ptr())) reject_type(object, "a number");
  return PyFloat_AS_DOUBLE(checked(PyNumber_Float(object.ptr())).ptr());
}

std::string_view from_python(nb::handle object, As<std::string_view> /*unused*/) {
  if (!PyUnicode_Check(object.ptr())) reject_type(object, "a string");
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (!text) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

nb::object to_python(Array array) {
  static const nb::handle type = nb::type<Array>();
  nb::object object = nb::inst_alloc(type);
  new (nb::inst_ptr<Array>(object)) Array(std::move(array));
  nb::inst_mark_ready(object);
  return object;
}

nb::object to_python(const Size& size) {
  if (size.is_constant()) return nb::int_(size.value());
  if (!interop::has_value(size)) return to_python(Array(size));
  return nb::int_(without_gil([&] { return size.value(); }));
}

nb::object to_python(const Shape& shape) {
  nb::list sizes;
  for (const Size& size : shape) sizes.append(to_python(size));
  return nb::tuple(sizes);
}

nb::object to_python(DType dtype) {
  static const nb::handle dtypes = hook("dtypes").release();
  return dtypes[static_cast<int>(dtype)];
}

nb::object to_python(const std::vector<Array>& arrays) {
  nb::list objects;
  for (const Array& array : arrays) objects.append(to_python(array));
  return objects;
}

}  // namespace adjoin::python
