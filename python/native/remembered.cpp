#include "remembered.h"

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <array>
#include <bit>

#include "api/interop.h"
#include "convert.h"
#include "exchange.h"
#include "library/eager_call.h"

namespace adjoin::python {
namespace {

using detail::Leaves;
using interop::EagerArgument;
using interop::EagerCall;

// A call with more in its arguments is traced each time.
constexpr std::size_t most_signature_words = 1024;
constexpr std::size_t most_signature_arrays = 128;
constexpr int deepest_sequence = 4;
// Past these, all signatures are forgotten.
constexpr std::size_t most_signatures = 4096;
constexpr std::int64_t most_constant_bytes = std::int64_t{64} << 20;

/// Its bytes are equal for the calls that one trace serves. Its arrays are not initialised, since
/// it is made for every call.
class Signature {  // NOLINT(*-member-init)
 public:
  bool read(const void* function, std::span<PyObject* const> given, DataNumbers numbers) {
    given_ = given;
    numbers_ = numbers;
    put(Tag::constant, std::bit_cast<std::int64_t>(function));
    for (std::size_t k = 0; k < given.size(); ++k) {
      const bool is_index = k == numbers.index_position && PyTuple_CheckExact(given[k]);
      if (!(is_index ? add_sequence(given[k], 1, true) : add(given[k], 0, k < numbers.count)))
        return false;
    }
    return true;
  }

  std::string_view key() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * sizeof(std::int64_t)};
  }
  std::span<const EagerArgument> arguments() const { return std::span(arguments_).first(count_); }
  /// The objects that the key names by their addresses.
  std::vector<nb::object> constants() const {
    std::vector<nb::object> objects;
    for (PyObject* constant : std::span(constants_).first(constant_count_))
      objects.push_back(nb::borrow(constant));
    return objects;
  }

  Leaves examples() const {
    Leaves arrays;
    for (std::size_t k = 0; k < count_; ++k)
      arrays.push_back(arguments_[k].array ? *arguments_[k].array : leaf_array(sources_[k].object));
    return arrays;
  }

  /// The arguments, with these in place of the examples.
  nb::list with(const Leaves& arrays) const {
    Replacement replacement{arrays};
    nb::list all;
    for (PyObject* argument : given_) all.append(replaced(argument, replacement));
    return all;
  }

 private:
  /// They are negative, as the description of an array never starts.
  enum class Tag : std::int8_t {
    constant = -8,
    integer,
    real,
    integer_data,
    real_data,
    tuple,
    list,
    slice
  };

  struct Source {
    PyObject* object;
    /// Among all the objects that were read, since one number may be data in one place only.
    std::size_t position;
    /// A number's bits.
    std::int64_t number;
  };

  struct Replacement {
    const Leaves& arrays;
    std::size_t position = 0;
    std::size_t next = 0;
  };

  void put(Tag tag, std::int64_t word) {
    words_[size_++] = static_cast<std::int64_t>(tag);
    words_[size_++] = word;
  }

  bool add(PyObject* object, int depth, bool may_be_data) {
    if (size_ + 2 > words_.size() || count_ == arguments_.size()) return false;
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object))
      return add_sequence(object, depth + 1, false);
    sources_[count_] = {object, objects_read_++, 0};
    if (const Array* array = as_array(object)) return add_array(*array);
    if (PyFloat_CheckExact(object)) {
      return add_number(std::bit_cast<std::int64_t>(PyFloat_AS_DOUBLE(object)),
                        may_be_data ? Tag::real_data : Tag::real);
    }
    if (PyLong_CheckExact(object)) {
      int overflow = 0;
      const std::int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
      const bool is_data = may_be_data && (depth > 0 || takes_any_integer());
      return overflow == 0 && add_number(value, is_data ? Tag::integer_data : Tag::integer);
    }
    return PySlice_Check(object) ? add_slice(object) : add_other(object);
  }

  bool add_sequence(PyObject* sequence, int depth, bool holds_data) {
    if (depth > deepest_sequence || size_ + 2 > words_.size()) return false;
    const std::span items(PySequence_Fast_ITEMS(sequence), PySequence_Fast_GET_SIZE(sequence));
    put(PyTuple_CheckExact(sequence) ? Tag::tuple : Tag::list, std::ssize(items));
    return std::ranges::all_of(items, [&](PyObject* item) { return add(item, depth, holds_data); });
  }

  bool add_array(const Array& array) {
    EagerArgument& argument = arguments_[count_++];
    argument.array = &array;
    const std::int64_t* end = interop::describe(argument, &words_[size_], words_.end());
    if (end) size_ = end - words_.data();
    return end != nullptr;
  }

  bool add_number(std::int64_t bits, Tag tag) {
    const bool is_data = tag == Tag::integer_data || tag == Tag::real_data;
    put(tag, is_data ? 0 : bits);
    if (!is_data) return true;
    sources_[count_].number = bits;
    arguments_[count_] = {nullptr, &sources_[count_].number};
    ++count_;
    return true;
  }

  bool add_slice(PyObject* object) {
    const auto* slice = reinterpret_cast<const PySliceObject*>(object);
    put(Tag::slice, 0);
    const std::size_t position = objects_read_;
    const bool is_plain = std::ranges::all_of(
        std::array{slice->start, slice->stop, slice->step}, [&](PyObject* part) {
          return (part == Py_None || PyLong_CheckExact(part)) && add(part, 0, false);
        });
    objects_read_ = position;
    return is_plain;
  }

  bool add_other(PyObject* object) {
    static const nb::handle ndarray = hook("ndarray").release();
    static const nb::handle numpy_scalar = hook("numpy_scalar").release();
    static const nb::handle constant_types = hook("constant_types").release();
    const bool is_singleton = object == Py_None || object == Py_Ellipsis || PyBool_Check(object);
    const bool is_numpys = nb::handle(object).type().is(ndarray);
    if (is_singleton || (!is_numpys && nb::isinstance(object, constant_types))) {
      if (constant_count_ == constants_.size()) return false;
      constants_[constant_count_++] = object;
      put(Tag::constant, std::bit_cast<std::int64_t>(object));
      return true;
    }
    if (!is_numpys && !nb::isinstance(object, numpy_scalar)) return false;
    std::optional<Array> view = borrow_buffer(object);
    if (!view) return false;
    borrowed_.reserve(most_signature_arrays);
    return add_array(borrowed_.emplace_back(*std::move(view)));
  }

  /// A literal integer is checked against a narrow type that it meets, and data is not.
  bool takes_any_integer() const {
    for (std::size_t k = 0; k < std::min(given_.size(), numbers_.count); ++k) {
      PyObject* x = given_[k];
      const Array* array = as_array(x);
      const bool is_index = PyTuple_CheckExact(x) && k == numbers_.index_position;
      if (array ? !interop::holds_any_integer(*array)
                : !PyLong_CheckExact(x) && !PyFloat_CheckExact(x) && !is_index)
        return false;
    }
    return true;
  }

  nb::object replaced(PyObject* object, Replacement& replacement) const {
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
      nb::list items;
      for (const nb::handle item : nb::handle(object))
        items.append(replaced(item.ptr(), replacement));
      return PyList_CheckExact(object) ? nb::object(items) : nb::tuple(items);
    }
    const std::size_t position = replacement.position++;
    if (replacement.next == count_ || sources_[replacement.next].position != position)
      return nb::borrow(object);
    return to_python(replacement.arrays[replacement.next++]);
  }

  std::span<PyObject* const> given_;
  DataNumbers numbers_;
  std::array<std::int64_t, most_signature_words> words_;
  std::array<EagerArgument, most_signature_arrays> arguments_;
  std::array<Source, most_signature_arrays> sources_;
  std::array<PyObject*, most_signature_arrays> constants_;
  std::size_t size_ = 0;
  std::size_t count_ = 0;
  std::size_t constant_count_ = 0;
  std::size_t objects_read_ = 0;
  Leaves borrowed_;
};

struct KnownCall {
  /// Null if the function must be called as usual.
  std::shared_ptr<const EagerCall> call;
  bool gives_a_list = false;
  std::vector<nb::object> constants;
};

struct KeyHash : ankerl::unordered_dense::hash<std::string_view> {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
};

/// The GIL guards it. It is never destroyed, since it holds Python's objects.
struct KnownCalls {
  static KnownCalls& all() {
    static auto& calls = *new KnownCalls;
    return calls;
  }

  void add(std::string_view key, const std::shared_ptr<const KnownCall>& known) {
    const std::int64_t more = known->call ? known->call->bytes() : 0;
    if (more > most_constant_bytes) return;
    if (by_key.size() == most_signatures || bytes + more > most_constant_bytes) {
      bytes = 0;
      // Dropping an object can run Python code, which must find a whole table.
      const auto dropped = std::exchange(by_key, {});
    }
    bytes += more;
    by_key.emplace(key, known);
  }

  ankerl::unordered_dense::map<std::string, std::shared_ptr<const KnownCall>, KeyHash,
                               std::equal_to<>>
      by_key;
  std::int64_t bytes = 0;
};

std::shared_ptr<const KnownCall> trace_signature(nb::handle function, const Signature& signature) {
  const auto known = std::make_shared<KnownCall>(KnownCall{.constants = signature.constants()});
  const Leaves examples = signature.examples();
  const auto traced = [&](const Leaves& arrays) {
    const WithGil gil;
    const nb::object result = function(*signature.with(arrays));
    known->gives_a_list = PyList_CheckExact(result.ptr());
    return known->gives_a_list ? convert<Leaves>(result) : Leaves{leaf_array(result)};
  };
  // The usual call either reports an error, or succeeds because it has the arrays' values.
  try {
    known->call = without_gil([&] { return EagerCall::prepare(traced, examples); });
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return known;
}

nb::object run_known(const KnownCall& known, const Signature& signature) {
  const EagerCall& call = *known.call;
  Array only;
  Leaves several(known.gives_a_list ? call.result_count() : 0);
  const std::span<Array> results = known.gives_a_list ? std::span(several) : std::span(&only, 1);
  if (call.is_quick() && !interop::is_profiling()) {
    call.run(signature.arguments(), results);
  } else {
    // Another thread may now drop an argument from its list.
    const Leaves alive = signature.examples();
    std::vector<EagerArgument> arguments(signature.arguments().begin(),
                                         signature.arguments().end());
    for (std::size_t k = 0; k < alive.size(); ++k) arguments[k].array = &alive[k];
    without_gil([&] { call.run(arguments, results); });
  }
  return known.gives_a_list ? to_python(several) : to_python(std::move(only));
}

PyObject* call_remembered(PyObject* self, PyObject* const* arguments, Py_ssize_t count) noexcept {
  return (*static_cast<const Remembered*>(PyLong_AsVoidPtr(self)))({arguments, arguments + count});
}

}  // namespace

PyObject* Remembered::operator()(std::span<PyObject* const> arguments) const noexcept {
  try {
    Signature signature;
    if (interop::may_repeat_calls() && signature.read(this, arguments, numbers_)) {
      KnownCalls& calls = KnownCalls::all();
      const auto found = calls.by_key.find(signature.key());
      std::shared_ptr<const KnownCall> known;
      if (found != calls.by_key.end()) {
        known = found->second;
      } else {
        calls.add(signature.key(), known = trace_signature(function_, signature));
      }
      if (known->call) return run_known(*known, signature).release().ptr();
    }
  } catch (nb::python_error& error) {
    error.restore();
    return nullptr;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the usual call reports it.
  }
  return PyObject_Vectorcall(function_.ptr(), arguments.data(), arguments.size(), nullptr);
}

nb::object remembering(const char* name, nb::object function, DataNumbers numbers) {
  auto* definition = new PyMethodDef{
      name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_remembered)),
      METH_FASTCALL, nullptr};
  const nb::object self = checked(PyLong_FromVoidPtr(new Remembered(std::move(function), numbers)));
  return checked(PyCFunction_New(definition, self.ptr()));
}

}  // namespace adjoin::python
