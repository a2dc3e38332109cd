// `Scalar`'s conversions and arithmetic. The operators go straight to the builder, since a matrix
// product calls them by the thousand.
#include <algorithm>
#include <cstring>
#include <ostream>

#include "adjoin/creation.h"
#include "library/scalar/access.h"

namespace adjoin {
namespace {

using detail::Arithmetic;
using detail::ScalarAccess;
using ir::OpCode;
using trace::reject;
using trace::Trace;

/// Ignores lines in Eigen's headers, so that errors point at the user's last line.
void note_unless_in_eigen(Location where) {
  if (!detail::is_within_eigen(where)) detail::note(where);
}

template <class Emit>
Scalar traced(Emit emit) {
  Scalar result;
  Trace::apply([&](Trace& trace) {
    result = ScalarAccess::wrap(trace, emit(trace));
    return detail::Leaves();
  });
  return result;
}

double evaluate(Arithmetic op, double a, double b) {
  switch (op) {
    case Arithmetic::add: return a + b;
    case Arithmetic::subtract: return a - b;
    case Arithmetic::multiply: return a * b;
    case Arithmetic::divide: return a / b;
  }
  internal_error("unknown operation on scalars");
}

ir::Value* emit(ir::Builder& builder, Arithmetic op, ir::Value* a, ir::Value* b) {
  switch (op) {
    case Arithmetic::add: return builder.add_fused(a, b);
    case Arithmetic::subtract: return builder.sub_fused(a, b);
    case Arithmetic::multiply: return builder.emit(OpCode::mul, {a, b});
    case Arithmetic::divide: return builder.emit(OpCode::div, {a, b});
  }
  internal_error("unknown operation on scalars");
}

ir::Value* stack_nested(ir::Builder& builder, std::span<ir::Value* const> elements,
                        std::span<const std::int64_t> shape) {
  if (shape.empty()) return elements.front();
  const std::size_t row_size = elements.size() / shape.front();
  ir::Values rows;
  for (std::size_t first = 0; first < elements.size(); first += row_size) {
    rows.push_back(stack_nested(builder, elements.subspan(first, row_size), shape.subspan(1)));
  }
  return builder.emit(OpCode::stack, rows);
}

/// Whether they are all of one array's elements, in order.
bool is_whole_array(std::span<const Scalar> elements, const std::vector<std::int64_t>& shape) {
  if (ScalarAccess::is_constant(elements.front())) return false;
  const Array& whole = ScalarAccess::source(elements.front());
  for (std::int64_t k = 0; k < std::ssize(elements); ++k) {
    if (!ScalarAccess::is_element(elements[k], whole, k)) return false;
  }
  return whole.shape().values() == shape;
}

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

bool detail::is_within_eigen(Location where) {
  return where.file &&
         (std::strstr(where.file, "Eigen/src/") || std::strstr(where.file, "adjoin/detail/"));
}

bool ScalarAccess::is_element(const Scalar& x, const Array& whole, std::int64_t position) {
  return x.source_ && x.position_ == position &&
         &ArrayAccess::data(*x.source_) == &ArrayAccess::data(whole);
}

Scalar ScalarAccess::element(const Array& whole, std::int64_t position) {
  Scalar x;
  x.source_ = whole;
  x.position_ = position;
  return x;
}

ir::Value* ScalarAccess::value(Trace& trace, const Scalar& x) {
  if (!x.source_) return trace.builder().constant(DType::f64, x.constant_);
  ir::Value* whole = trace.value(*x.source_);
  if (whole->type.is_scalar()) return whole;
  ir::Values indices(whole->type.rank());
  std::int64_t rest = x.position_;
  for (std::size_t axis = indices.size(); axis-- > 0;) {
    const std::int64_t size = whole->type.dims[axis].constant();
    indices[axis] = trace.builder().integer(rest % size);
    rest /= size;
  }
  return trace.builder().index(whole, indices);
}

Scalar ScalarAccess::wrap(const Trace& trace, ir::Value* value) {
  return value->is_constant() ? Scalar(value->scalar.as_double()) : element(trace.wrap(value), 0);
}

Scalar::Scalar(const Array& x, Location where) {
  note_unless_in_eigen(where);
  std::vector<std::int64_t> no_axes;
  *this = detail::unpack_scalars(x, no_axes).front();
}

Scalar::operator Operand() const { return detail::Packing<Scalar>::pack(*this); }

double Scalar::value(Location where) const {
  return source_ ? Operand(*this).item(where) : constant_;
}

double Scalar::constant_value() const {
  if (!source_) return constant_;
  reject(ErrorKind::trace,
         "a traced aj::Scalar was cast to a C++ float, which would lose its derivative; keep it a "
         "Scalar, or outside jit call value() to drop the derivative on purpose");
}

Scalar Scalar::operator-() const {
  if (!source_) return -constant_;
  return traced([&](Trace& trace) {
    return trace.builder().emit(OpCode::neg, {ScalarAccess::value(trace, *this)});
  });
}

Scalar Scalar::multiply_add(const Scalar& a, const Scalar& b, const Scalar& c) {
  if (!a.source_ && !b.source_ && !c.source_) {
    return std::fma(a.constant_, b.constant_, c.constant_);
  }
  return traced([&](Trace& trace) {
    ir::Values operands;
    for (const Scalar* x : {&a, &b, &c}) operands.push_back(ScalarAccess::value(trace, *x));
    return trace.builder().emit(OpCode::fma, operands);
  });
}

Scalar detail::combine(Arithmetic op, const Scalar& a, const Scalar& b, Location where) {
  if (ScalarAccess::is_constant(a) && ScalarAccess::is_constant(b)) {
    return evaluate(op, ScalarAccess::constant(a), ScalarAccess::constant(b));
  }
  note_unless_in_eigen(where);
  return traced([&](Trace& trace) {
    ir::Value* left = ScalarAccess::value(trace, a);
    return emit(trace.builder(), op, left, ScalarAccess::value(trace, b));
  });
}

Scalar detail::apply(double (*on_doubles)(double), Array (*on_arrays)(const Operand&),
                     const Scalar& x, Location where) {
  if (ScalarAccess::is_constant(x)) return on_doubles(ScalarAccess::constant(x));
  note_unless_in_eigen(where);
  return on_arrays(x);
}

Scalar detail::apply(double (*on_doubles)(double, double),
                     Array (*on_arrays)(const Operand&, const Operand&), const Scalar& a,
                     const Scalar& b, Location where) {
  if (ScalarAccess::is_constant(a) && ScalarAccess::is_constant(b)) {
    return on_doubles(ScalarAccess::constant(a), ScalarAccess::constant(b));
  }
  note_unless_in_eigen(where);
  return on_arrays(a, b);
}

Array detail::pack_scalars(std::span<const Scalar> elements,
                           const std::vector<std::int64_t>& shape) {
  if (std::ranges::all_of(elements, [](const Scalar& x) { return ScalarAccess::is_constant(x); })) {
    std::vector<double> values;
    for (const Scalar& x : elements) values.push_back(ScalarAccess::constant(x));
    return array(values, shape);
  }
  if (is_whole_array(elements, shape)) return ScalarAccess::source(elements.front());
  return trace::apply(false, [&](Trace& trace) {
    ir::Values values;
    for (const Scalar& x : elements) values.push_back(ScalarAccess::value(trace, x));
    return stack_nested(trace.builder(), values, shape);
  });
}

std::vector<Scalar> detail::unpack_scalars(const Array& x, std::vector<std::int64_t>& shape) {
  require_shape(x, shape);
  shape = x.shape().values();
  if (!trace::is_traced(x)) {
    const std::vector<double> values = x.to_vector();
    return {values.begin(), values.end()};
  }
  const Array whole = astype(x, DType::f64);
  std::vector<Scalar> elements(x.size().value());
  for (std::int64_t k = 0; k < std::ssize(elements); ++k) {
    elements[k] = ScalarAccess::element(whole, k);
  }
  return elements;
}

std::ostream& operator<<(std::ostream& stream, const Scalar& x) {
  try {
    return stream << x.value();
  } catch (const TraceError&) {
    return stream << "traced";
  }
}

}  // namespace adjoin
