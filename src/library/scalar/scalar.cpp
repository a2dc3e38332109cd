// `Scalar`'s conversions, and the door from its functions to the record.
#include <bit>
#include <cstring>
#include <istream>
#include <ostream>

#include "adjoin/creation.h"
#include "library/scalar/access.h"
#include "trace/record/watcher.h"

namespace adjoin {
namespace {

using detail::ScalarAccess;
using record::Recorder;
using trace::reject;

void require_shape(const Array& x, const std::vector<std::int64_t>& shape) {
  const ir::Type type = trace::type_of(x);
  if (!type.constant_size()) {
    reject(
        ErrorKind::shape,
        "an Eigen matrix cannot hold an array of type {}, whose size is not known until it runs; "
        "use aj::Array for it, and aj::to_eigen on its rows",
        type);
  }
  const auto fits = [](std::int64_t size, const ir::Dim& dim) {
    return size == detail::any_size || size == dim.constant();
  };
  if (std::ranges::equal(shape, type.dims, fits)) return;
  std::string wanted;
  for (const std::int64_t size : shape) {
    wanted +=
        (wanted.empty() ? "" : ", ") + (size == detail::any_size ? "n" : std::to_string(size));
  }
  reject(
      ErrorKind::shape,
      "{} cannot hold an array of type {}; a struct's fields cannot gain or lose the axis of a "
      "batch or a Jacobian, so use a tuple or aj::Array there, and give vmap a matrix of dynamic "
      "size to map over, or one of fixed size to leave unmapped",
      shape.empty() ? "an aj::Scalar" : fmt::format("an Eigen type of shape [{}]", wanted), type);
}

}  // namespace

void detail::note_unless_in_eigen(Location where) {
  thread_local const char* last_file = nullptr;
  thread_local bool is_ignored = true;
  if (where.file && where.file != last_file) {
    last_file = where.file;
    is_ignored = std::strstr(where.file, "Eigen/src/") || std::strstr(where.file, "adjoin/detail/");
  }
  if (!is_ignored) note(where);
}

detail::Number detail::apply(ScalarOp op, Number a, Number b, Location where) {
  // A live record keeps no lines.
  if ((a.id | b.id) != 0 && !cursor.takes(a.id, b.id)) note_unless_in_eigen(where);
  return record::compute(op, {a, b});
}

Scalar::Scalar(const Array& x, Location where) {
  detail::note_unless_in_eigen(where);
  require_shape(x, {});
  number_ = record::unpack(x).front();
}

Scalar::operator Operand() const { return detail::Packing<Scalar>::pack(*this); }

double detail::peek(const Scalar& x) {
  const Number number = ScalarAccess::number(x);
  if (record::is_constant(number)) return number.value;
  Recorder& recorder = Recorder::of(number);
  if (recorder.can_decide(number)) return recorder.value_of(number);
  reject(ErrorKind::trace,
         "a traced aj::Scalar was used as a C++ number, but inside vmap, a loop body, a branch, or "
         "code for export or a real-time call it has no value yet; keep it a Scalar, and to index "
         "a table write aj::array(table)(i)");
}

double Scalar::value(Location where) const {
  if (record::is_constant(number_)) return number_.value;
  detail::note_unless_in_eigen(where);
  const double value = detail::peek(*this);
  Recorder& recorder = Recorder::of(number_);
  if (recorder.is_known(number_)) return value;
  // The sign tells the two zeros apart.
  const Comparison is_same =
      std::isnan(value) ? isnan(*this)
                        : (*this == value) & (copysign(1, *this) == std::copysign(1, value));
  const detail::Number flag = ScalarAccess::number(is_same);
  if (!recorder.can_decide(flag)) detail::peek(ScalarAccess::scalar(flag));
  recorder.decide(flag);
  return value;
}

double Scalar::whole_value() const {
  // Adding zero makes all of -1 < x < 1 one path.
  const double whole = (trunc(*this) + 0.0).value({});
  if (detail::BranchWatcher* watcher = detail::cursor.watcher)
    watcher->saw_number(std::bit_cast<std::uint64_t>(whole));
  return whole;
}

double Scalar::constant_value() const {
  if (record::is_constant(number_)) return number_.value;
  reject(ErrorKind::trace,
         "a traced aj::Scalar was cast to a C++ float, which would lose its derivative; keep it a "
         "Scalar, or call value() to drop the derivative on purpose");
}

Array detail::pack_scalars(std::span<const Scalar> elements,
                           const std::vector<std::int64_t>& shape) {
  record::Numbers numbers(elements.size());
  std::ranges::transform(elements, numbers.begin(),
                         [](const Scalar& x) { return ScalarAccess::number(x); });
  return record::pack(std::move(numbers), {DType::f64, {shape.begin(), shape.end()}});
}

std::vector<Scalar> detail::unpack_scalars(const Array& x, std::vector<std::int64_t>& shape) {
  require_shape(x, shape);
  shape = x.shape().values();
  if (!trace::is_traced(x) && trace::element_type(x).dtype == DType::f64 && !trace::is_complex(x)) {
    const ir::Tensor values = trace::tensor_of(x);
    const auto* first = reinterpret_cast<const double*>(values.data());
    return {first, first + values.size()};
  }
  const record::Numbers numbers = record::unpack(x);
  std::vector<Scalar> elements(numbers.size());
  std::ranges::transform(numbers, elements.begin(), ScalarAccess::scalar);
  return elements;
}

std::ostream& operator<<(std::ostream& stream, const Scalar& x) {
  const detail::Number number = ScalarAccess::number(x);
  try {
    if (record::is_constant(number) || Recorder::of(number).is_known(number))
      return stream << x.value();
  } catch (const TraceError&) {  // NOLINT(bugprone-empty-catch): one that has outlived its trace
                                 // prints too.
  }
  return stream << "traced";
}

std::istream& operator>>(std::istream& stream, Scalar& x) {
  double value = 0;
  if (stream >> value) x = value;
  return stream;
}

}  // namespace adjoin
