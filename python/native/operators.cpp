#include "operators.h"

#include <array>

#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/products.h"
#include "api/interop.h"
#include "convert.h"
#include "library/eager_call.h"
#include "remembered.h"

namespace adjoin::python {
namespace {

using interop::Subscript;
using Unary = Array (*)(const Operand&);
using Binary = Array (*)(const Operand&, const Operand&);

constexpr std::size_t most_direct_subscripts = 8;

nb::object apply_operator(Binary function, nb::handle left, nb::handle right) {
  const std::optional<Array> a = try_array(left);
  const std::optional<Array> b = try_array(right);
  if (!a || !b) return hook("other_operand")(a ? right : left);
  return to_python(without_gil([&] { return interop::independent(function(*a, *b)); }));
}

/// It is never destroyed, since Python may have ended by then.
const Remembered& remembered_forever(nb::object function, DataNumbers numbers = {}) {
  return *new Remembered(std::move(function), numbers);
}

const Remembered& remembered_operator(Binary function, std::size_t data_count) {
  const auto apply = [function](nb::handle a, nb::handle b) {
    return apply_operator(function, a, b);
  };
  return remembered_forever(nb::cpp_function(apply, nb::arg().none(), nb::arg().none()),
                            {data_count});
}

/// With no `data_count`, the code is traced for each number, which it is then faster for.
template <Binary function, std::size_t data_count = 2>
PyObject* binary_slot(PyObject* a, PyObject* b) noexcept {
  static const Remembered& apply = remembered_operator(function, data_count);
  return apply(std::array{a, b});
}

template <Unary function>
PyObject* unary_slot(PyObject* x) noexcept {
  static const Remembered& apply = remembered_forever(nb::cpp_function([](const Array& array) {
    return to_python(without_gil([&] { return interop::independent(function(array)); }));
  }));
  return apply(std::array{x});
}

PyObject* power_slot(PyObject* base, PyObject* exponent, PyObject* modulus) noexcept {
  if (modulus != Py_None) return Py_NewRef(Py_NotImplemented);
  return binary_slot<adjoin::pow, 0>(base, exponent);
}

PyObject* comparison_slot(PyObject* a, PyObject* b, int relation) noexcept {
  switch (relation) {
    case Py_LT: return binary_slot<(&adjoin::operator<)>(a, b);
    case Py_LE: return binary_slot<(&adjoin::operator<=)>(a, b);
    case Py_EQ: return binary_slot<(&adjoin::operator==)>(a, b);
    case Py_NE: return binary_slot<(&adjoin::operator!=)>(a, b);
    case Py_GT: return binary_slot<(&adjoin::operator>)>(a, b);
    default: return binary_slot<(&adjoin::operator>=)>(a, b);
  }
}

/// Leaves `value` as it is for None.
bool read_bound(PyObject* object, std::int64_t& value) {
  if (object == Py_None) return true;
  int overflow = 0;
  if (PyLong_CheckExact(object)) value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return PyLong_CheckExact(object) && overflow == 0 && value != INT64_MIN;
}

bool read_subscript(PyObject* entry, Subscript& subscript) {
  using Kind = Subscript::Kind;
  subscript = {entry == Py_None ? Kind::newaxis : Kind::ellipsis, 0, 0, 1};
  if (entry == Py_None || entry == Py_Ellipsis) return true;
  subscript.kind = PySlice_Check(entry) ? Kind::slice : Kind::position;
  if (subscript.kind == Kind::position) return read_bound(entry, subscript.start);
  const auto* slice = reinterpret_cast<const PySliceObject*>(entry);
  if (!read_bound(slice->step, subscript.step) || subscript.step == 0) return false;
  subscript.start = subscript.step > 0 ? 0 : INT64_MAX;
  subscript.stop = subscript.step > 0 ? INT64_MAX : -INT64_MAX;
  return read_bound(slice->start, subscript.start) && read_bound(slice->stop, subscript.stop);
}

/// An index of integers and slices needs no code, so a new offset costs nothing more.
std::optional<Array> direct_view(PyObject* self, PyObject* key) {
  const Array* array = as_array(self);
  const std::span<PyObject* const> entries =
      PyTuple_CheckExact(key) ? std::span(PySequence_Fast_ITEMS(key), PyTuple_GET_SIZE(key))
                              : std::span(&key, 1);
  if (!array || entries.size() > most_direct_subscripts || !interop::may_repeat_calls())
    return std::nullopt;
  std::array<Subscript, most_direct_subscripts> subscripts;  // NOLINT(*-member-init)
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (!read_subscript(entries[k], subscripts[k])) return std::nullopt;
  }
  return interop::subscripted(*array, std::span(subscripts).first(entries.size()));
}

nb::object get_item(const Array& x, nb::handle key) {
  note_user_line();
  const Selection selection = x.at(convert<std::vector<Index>>(key));
  return to_python(without_gil([&] { return interop::independent(selection.get()); }));
}

PyObject* subscript_slot(PyObject* self, PyObject* key) noexcept {
  static const Remembered& get =
      remembered_forever(nb::cpp_function(get_item, nb::arg(), nb::arg().none()), {2, 1});
  try {
    if (std::optional<Array> view = direct_view(self, key))
      return to_python(*std::move(view)).release().ptr();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the usual call reports it.
  }
  return get(std::array{self, key});
}

/// For `reversed`, and whatever else asks for a sequence.
PyObject* item_slot(PyObject* self, Py_ssize_t position) noexcept {
  const nb::object key = nb::steal(PyLong_FromSsize_t(position));
  return key.is_valid() ? subscript_slot(self, key.ptr()) : nullptr;
}

PyObject* get_transpose(PyObject* self, void* /*closure*/) noexcept {
  return unary_slot<adjoin::transpose>(self);
}

template <auto function>
PyType_Slot slot(int number) {
  return {number, reinterpret_cast<void*>(function)};
}

}  // namespace

std::vector<PyType_Slot> operator_slots() {
  static std::array<PyGetSetDef, 2> properties = {
      {{"T", get_transpose, nullptr, "The array with its axes reversed.", nullptr}, {}}};
  return {slot<binary_slot<(&adjoin::operator+)>>(Py_nb_add),
          slot<binary_slot<(&adjoin::operator-)>>(Py_nb_subtract),
          slot<binary_slot<(&adjoin::operator*)>>(Py_nb_multiply),
          slot<binary_slot<(&adjoin::operator/)>>(Py_nb_true_divide),
          slot<binary_slot<floor_divide, 0>>(Py_nb_floor_divide),
          slot<binary_slot<(&adjoin::operator%), 0>>(Py_nb_remainder),
          slot<binary_slot<matmul>>(Py_nb_matrix_multiply),
          slot<binary_slot<(&adjoin::operator&)>>(Py_nb_and),
          slot<binary_slot<(&adjoin::operator|)>>(Py_nb_or),
          slot<binary_slot<(&adjoin::operator^)>>(Py_nb_xor),
          slot<binary_slot<(&adjoin::operator<<), 0>>(Py_nb_lshift),
          slot<binary_slot<(&adjoin::operator>>), 0>>(Py_nb_rshift),
          slot<unary_slot<(&adjoin::operator-)>>(Py_nb_negative),
          slot<unary_slot<(&adjoin::operator+)>>(Py_nb_positive),
          slot<unary_slot<(&adjoin::operator~)>>(Py_nb_invert),
          slot<unary_slot<adjoin::abs>>(Py_nb_absolute),
          slot<power_slot>(Py_nb_power),
          slot<comparison_slot>(Py_tp_richcompare),
          slot<subscript_slot>(Py_mp_subscript),
          slot<item_slot>(Py_sq_item),
          {Py_tp_getset, properties.data()}};
}

}  // namespace adjoin::python
