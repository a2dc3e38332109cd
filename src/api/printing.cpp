// operator<< for arrays, element types, sizes and shapes.
#include <ostream>

#include "api/interop.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using runtime::Tensor;

/// Larger arrays show only the ends of each axis.
constexpr std::int64_t most_elements_printed = 1000;
constexpr std::int64_t elements_at_each_end = 3;

std::string format_scalar(runtime::Scalar value) {
  const DType dtype = value.dtype();
  if (dtype == DType::boolean) return fmt::to_string(value.as_int() != 0);
  if (dtype == DType::f64) return fmt::to_string(value.as_double());
  if (is_float(dtype)) return fmt::to_string(static_cast<float>(value.as_double()));
  if (dtype == DType::u64) return fmt::to_string(static_cast<std::uint64_t>(value.as_int()));
  return fmt::to_string(value.as_int());
}

std::string format_element(const Tensor& tensor, std::int64_t flat) {
  if (!is_complex(tensor.dtype())) return format_scalar(tensor.get(flat));
  const Tensor pairs = tensor.as_pairs();
  const std::string imaginary = format_scalar(pairs.get((2 * flat) + 1));
  return fmt::format("{}{}{}i", format_scalar(pairs.get(2 * flat)),
                     imaginary.starts_with('-') ? "" : "+", imaginary);
}

/// Prints the part whose indices before `axis` have the row-major number `part`.
void print_part(std::ostream& stream, const Tensor& tensor, std::size_t axis, std::int64_t part) {
  if (axis == tensor.rank()) {
    stream << format_element(tensor, part);
    return;
  }
  const std::int64_t size = tensor.shape()[axis];
  const bool is_elided = tensor.size() > most_elements_printed && size > 2 * elements_at_each_end;
  stream << '[';
  for (std::int64_t i = 0; i < size; ++i) {
    if (i > 0) stream << ", ";
    if (is_elided && i == elements_at_each_end) {
      stream << "..., ";
      i = size - elements_at_each_end;
    }
    print_part(stream, tensor, axis + 1, (part * size) + i);
  }
  stream << ']';
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Array& array) {
  if (!interop::has_value(array)) return stream << "traced " << interop::type_text(array);
  print_part(stream, trace::tensor_of(array), 0, 0);
  return stream;
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name(dtype); }

std::ostream& operator<<(std::ostream& stream, const Size& size) {
  return size.is_constant() ? stream << size.value() : stream << '?';
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  stream << '[';
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    stream << (axis > 0 ? ", " : "") << shape[axis];
  }
  return stream << ']';
}

}  // namespace adjoin
