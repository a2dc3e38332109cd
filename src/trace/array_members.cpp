// The members of `Array`, `Size` and `Shape`.
#include "adjoin/array.h"

#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using runtime::Scalar;
using runtime::Tensor;
using trace::reject;
using trace::Trace;

Size to_size(ir::Dim dim) {
  return dim.is_constant() ? Size(dim.constant()) : Trace::current()->size(dim);
}

Tensor one_element(const Array& array, std::string_view used_as) {
  Tensor tensor = trace::tensor_of(array, used_as);
  if (tensor.size() != 1) {
    reject(ErrorKind::shape,
           "an array of type {} was used as {}, which needs exactly one element; index it, or "
           "reduce it with aj::any, aj::all or aj::sum",
           trace::type_of(array), used_as);
  }
  return tensor;
}

/// Writes element `flat` as a `dtype`.
void store_as(const Tensor& source, std::int64_t flat, DType dtype, std::byte* destination) {
  const DType part = part_type(dtype);
  const std::int64_t width = byte_size(part_type(source.dtype()));
  const std::byte* element = source.data() + (flat * byte_size(source.dtype()));
  const Scalar real = Scalar::load(part_type(source.dtype()), element);
  const Scalar imaginary = is_complex(source.dtype()) ? Scalar::load(real.dtype(), element + width)
                                                      : Scalar::from_double(DType::f64, 0);
  if (dtype == DType::boolean)
    return Scalar::from_bool(real.as_double() != 0 || imaginary.as_double() != 0)
        .store(destination);
  if (is_complex(source.dtype()) && !is_complex(dtype)) {
    reject(ErrorKind::type,
           "reading {} as {} would drop its imaginary part; take aj::real, aj::imag or aj::abs",
           source.dtype(), dtype);
  }
  real.cast(part).store(destination);
  if (is_complex(dtype)) imaginary.cast(part).store(destination + byte_size(part));
}

ir::OpCode op_code(detail::SizeOp op) {
  switch (op) {
    case detail::SizeOp::add: return ir::OpCode::add;
    case detail::SizeOp::subtract: return ir::OpCode::sub;
    case detail::SizeOp::multiply: return ir::OpCode::mul;
    case detail::SizeOp::divide: return ir::OpCode::div;
  }
  internal_error("unknown operation on sizes");
}

}  // namespace

Array::Array(const Size& size) : Array(size.is_traced_ ? size.traced_ : Array(size.constant_)) {}

Array Array::literal(DType dtype, const void* value) {
  if (is_complex(dtype)) {
    const Tensor number(DType::c128, {});
    store_as(Tensor::borrow(dtype, {}, value), 0, DType::c128, number.data());
    return trace::concrete(number, true);
  }
  const Scalar scalar = Scalar::load(dtype, value);
  const bool exceeds_i64 = dtype == DType::u64 && scalar.as_int() < 0;
  if (dtype == DType::boolean || exceeds_i64) return trace::concrete(Tensor(scalar));
  return trace::concrete(Tensor(scalar.cast(is_float(dtype) ? DType::f64 : DType::i64)), true);
}

DType Array::dtype(Location where) const {
  detail::note(where);
  return trace::element_type(*this).dtype;
}

int Array::ndim(Location where) const {
  detail::note(where);
  return static_cast<int>(trace::type_of(*this).rank());
}

Shape Array::shape(Location where) const {
  detail::note(where);
  std::vector<Size> sizes;
  for (const ir::Dim& dim : trace::type_of(*this).dims) sizes.push_back(to_size(dim));
  return sizes;
}

Size Array::shape(int axis, Location where) const {
  detail::note(where);
  const ir::Type type = trace::type_of(*this);
  return to_size(type.dims[trace::resolve_axis(axis, type.rank())]);
}

Size Array::size(Location where) const {
  detail::note(where);
  const ir::Type type = trace::type_of(*this);
  if (const std::optional<std::int64_t> size = type.constant_size()) return *size;
  return to_size(trace::product(Trace::current()->builder(), type.dims));
}

Array::operator bool() const {
  // A conversion has no argument to carry its line, so report the line that made the condition,
  // which is usually the same.
  detail::note(detail::ArrayAccess::data(*this).where);
  bool holds = false;
  store_as(one_element(*this, "a C++ bool"), 0, DType::boolean,
           reinterpret_cast<std::byte*>(&holds));
  return holds;
}

void Array::read_item(DType dtype, void* destination, Location where) const {
  detail::note(where);
  store_as(one_element(*this, "a C++ number"), 0, dtype, static_cast<std::byte*>(destination));
}

Array Array::converted(DType dtype, Location where) const {
  detail::note(where);
  const Tensor source = trace::tensor_of(*this);
  if (source.dtype() == dtype) return trace::concrete(source);
  const Tensor result(dtype, source.shape(), trace::here());
  for (std::int64_t flat = 0; flat < source.size(); ++flat) {
    store_as(source, flat, dtype, result.data() + (flat * byte_size(dtype)));
  }
  return trace::concrete(result);
}

std::span<const std::byte> Array::bytes(DType dtype, Location where) const {
  detail::note(where);
  const detail::ArrayData& data = detail::ArrayAccess::data(trace::storage_of(*this));
  if (!data.strides.empty() && data.tensor.is_borrowed()) {
    reject(ErrorKind::value, "the elements of a strided view are not contiguous; use to_vector");
  }
  if (trace::is_traced(*this)) {
    reject(ErrorKind::trace,
           "a traced Array has no memory of its own to point at; use to_vector, or aj::io_callback "
           "inside jit");
  }
  if (data.resident) {
    reject(ErrorKind::value,
           "this array's elements are on the GPU; use to_vector, or to_device(\"cpu\")");
  }
  if (this->dtype({}) != dtype) {
    reject(ErrorKind::type, "an array of {} was read as {}; use to_vector, which converts",
           this->dtype({}), dtype);
  }
  // The array keeps the dense copy of a slice.
  return {trace::tensor_of(trace::storage_of(*this)).data(),
          static_cast<std::size_t>(data.tensor.bytes())};
}

Size::Size(const Array& scalar, Location where) {
  detail::note(where);
  const ir::Type type = trace::type_of(scalar);
  if (!type.is_scalar() || !is_integer(type.dtype)) {
    reject(ErrorKind::type,
           "a size or bound must be an integer scalar, not {}; divide with aj::floor_divide, or "
           "convert with aj::astype",
           type);
  }
  if (const std::optional<Scalar> constant = trace::constant_scalar(scalar)) {
    constant_ = constant->as_int();
    return;
  }
  is_traced_ = true;
  traced_ = trace::apply(true, [&](Trace& trace) { return trace.value(scalar, DType::i64); });
}

std::int64_t Size::value(Location where) const {
  detail::note(where);
  return is_traced_ ? one_element(traced_, "a C++ integer").get(0).as_int() : constant_;
}

std::vector<std::int64_t> Shape::values(Location where) const {
  std::vector<std::int64_t> result;
  result.reserve(sizes_.size());
  for (const Size& size : sizes_) result.push_back(size.value(where));
  return result;
}

Size detail::combine(SizeOp op, const Size& a, const Size& b) {
  return trace::apply(true, [&](Trace& trace) {
    return trace.builder().emit(op_code(op), {trace.value(a), trace.value(b)});
  });
}

void detail::require_same_structure(const FlatTree& a, const FlatTree& b, std::string_view what,
                                    Location where) {
  note(where);
  if (a.structure == b.structure && a.leaves.size() == b.leaves.size()) return;
  reject(ErrorKind::type,
         "{} differ in structure ({} and {} arrays); lengths, keys and static fields must be the "
         "same, so make any field that varies an Array",
         what, a.leaves.size(), b.leaves.size());
}

}  // namespace adjoin
