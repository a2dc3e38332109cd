#include "exchange.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>

#include "convert.h"

namespace adjoin::python {
namespace {

using interop::Elements;

struct Format {
  DType dtype;
  DLDataTypeCode code;
  int bytes;
  /// The buffer protocol's format code. It has none for bfloat16.
  const char* letter;
};

/// In the order of `DType`.
constexpr std::array<Format, 15> formats = {{{DType::boolean, kDLBool, 1, "?"},
                                             {DType::i8, kDLInt, 1, "b"},
                                             {DType::i16, kDLInt, 2, "h"},
                                             {DType::i32, kDLInt, 4, "i"},
                                             {DType::i64, kDLInt, 8, "l"},
                                             {DType::u8, kDLUInt, 1, "B"},
                                             {DType::u16, kDLUInt, 2, "H"},
                                             {DType::u32, kDLUInt, 4, "I"},
                                             {DType::u64, kDLUInt, 8, "L"},
                                             {DType::f16, kDLFloat, 2, "e"},
                                             {DType::bf16, kDLBfloat, 2, nullptr},
                                             {DType::f32, kDLFloat, 4, "f"},
                                             {DType::f64, kDLFloat, 8, "d"},
                                             {DType::c64, kDLComplex, 8, "Zf"},
                                             {DType::c128, kDLComplex, 16, "Zd"}}};

const Format& format_of(DType dtype) { return formats.at(static_cast<std::size_t>(dtype)); }

const Format* find_format(const Py_buffer& buffer) {
  std::string_view letter = buffer.format;
  if (letter == "q") letter = "l";
  if (letter == "Q") letter = "L";
  const auto* found = std::ranges::find_if(formats, [&](const Format& format) {
    return format.letter && letter == format.letter && format.bytes == buffer.itemsize;
  });
  return found == formats.end() ? nullptr : found;
}

bool is_aligned(const void* data, const Format& format) {
  const int alignment = format.code == kDLComplex ? format.bytes / 2 : format.bytes;
  return reinterpret_cast<std::uintptr_t>(data) % alignment == 0;
}

/// Elements with their strides spelled out.
Elements with_strides(Elements elements) {
  if (!elements.strides.empty()) return elements;
  elements.strides.resize(elements.shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = elements.shape.size(); axis > 0; --axis) {
    elements.strides[axis - 1] = stride;
    stride *= std::max<std::int64_t>(elements.shape[axis - 1], 1);
  }
  return elements;
}

template <class Managed>
constexpr bool is_versioned = std::same_as<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* capsule_name = is_versioned<Managed> ? "dltensor_versioned" : "dltensor";

template <class Managed>
Array take_capsule(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Managed>));
  if constexpr (is_versioned<Managed>) {
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
      throw ValueError(user_line(), "this array uses a later major version of DLPack");
    }
  }
  const DLTensor& tensor = managed->dl_tensor;
  const bool is_on_gpu = tensor.device.device_type == kDLCUDA && tensor.device.device_id == 0;
  if (!is_on_gpu && tensor.device.device_type != kDLCPU &&
      tensor.device.device_type != kDLCUDAHost) {
    throw ValueError(user_line(),
                     "this array is neither in the CPU's memory nor in that of CUDA's first GPU; "
                     "move it there first");
  }
  const auto* format = std::ranges::find_if(formats, [&](const Format& each) {
    return each.code == tensor.dtype.code && 8 * each.bytes == tensor.dtype.bits;
  });
  if (format == formats.end() || tensor.dtype.lanes != 1) {
    throw TypeError(user_line(), "this array's element type is not supported; convert it");
  }
  Elements elements{format->dtype, {tensor.shape, tensor.shape + tensor.ndim}};
  elements.is_on_gpu = is_on_gpu;
  if (tensor.strides) elements.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  elements.data = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  if (!is_aligned(elements.data, *format)) {
    throw ValueError(user_line(), "this array's elements are not aligned; copy it first");
  }
  const auto drop = [](void* raw) {
    auto* taken = static_cast<Managed*>(raw);
    if (taken->deleter) taken->deleter(taken);
  };
  PyCapsule_SetName(capsule.ptr(),
                    is_versioned<Managed> ? "used_dltensor_versioned" : "used_dltensor");
  elements.owner = {managed, [drop](Managed* raw) { release_with_gil(drop, raw); }};
  return interop::borrow(std::move(elements));
}

template <class Managed>
nb::object make_capsule(Elements elements, bool is_copy) {
  struct Export {
    Elements elements;
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set below.
    Managed managed{};
  };
  auto exported = std::make_unique<Export>(with_strides(std::move(elements)));
  Elements& kept = exported->elements;
  Managed& managed = exported->managed;
  const Format& format = format_of(kept.dtype);
  const bool is_empty = std::ranges::count(kept.shape, 0) > 0;
  managed.dl_tensor = {.data = is_empty ? nullptr : const_cast<void*>(kept.data),
                       .device = {kept.is_on_gpu ? kDLCUDA : kDLCPU, 0},
                       .ndim = static_cast<std::int32_t>(kept.shape.size()),
                       .dtype = {static_cast<std::uint8_t>(format.code),
                                 static_cast<std::uint8_t>(8 * format.bytes), 1},
                       .shape = kept.shape.data(),
                       .strides = kept.strides.data()};
  if constexpr (is_versioned<Managed>) {
    managed.version = {DLPACK_MAJOR_VERSION, 0};
    managed.flags = is_copy ? DLPACK_FLAG_BITMASK_IS_COPIED : DLPACK_FLAG_BITMASK_READ_ONLY;
  }
  managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  const auto drop_if_unused = [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, capsule_name<Managed>)) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
    unused->deleter(unused);
  };
  nb::object capsule = checked(PyCapsule_New(&managed, capsule_name<Managed>, drop_if_unused));
  managed.manager_ctx = exported.release();
  return capsule;
}

/// Elements in memory that nothing else refers to.
Elements private_copy(const Elements& elements) {
  return interop::elements_of(interop::independent(interop::borrow(elements)), {});
}

void fill_buffer(const Array& array, Py_buffer& buffer, int flags) {
  if (flags & PyBUF_WRITABLE) throw nb::buffer_error("an Array is read-only; copy it");
  auto kept = std::make_unique<Elements>(with_strides(export_elements(array, "a buffer")));
  const Format& format = format_of(kept->dtype);
  if (!format.letter) throw nb::buffer_error("buffers have no bfloat16; convert it with astype");
  buffer = {.buf = const_cast<void*>(kept->data),
            .len = format.bytes,
            .itemsize = format.bytes,
            .readonly = 1,
            .ndim = static_cast<int>(kept->shape.size()),
            .format = (flags & PyBUF_FORMAT) ? const_cast<char*>(format.letter) : nullptr,
            .shape = kept->shape.data(),
            .strides = kept->strides.data()};
  for (const std::int64_t size : kept->shape) buffer.len *= size;
  for (std::int64_t& stride : kept->strides) stride *= format.bytes;
  const auto wants = [flags](int request) { return (flags & request) == request; };
  const bool needs_rows = !wants(PyBUF_STRIDES) || wants(PyBUF_C_CONTIGUOUS);
  if ((needs_rows && !PyBuffer_IsContiguous(&buffer, 'C')) ||
      (wants(PyBUF_F_CONTIGUOUS) && !PyBuffer_IsContiguous(&buffer, 'F')) ||
      (wants(PyBUF_ANY_CONTIGUOUS) && !PyBuffer_IsContiguous(&buffer, 'A'))) {
    throw nb::buffer_error("this Array is not contiguous in the order asked for; copy it");
  }
  if (!wants(PyBUF_STRIDES)) buffer.strides = nullptr;
  if (!wants(PyBUF_ND)) {
    buffer.shape = nullptr;
    buffer.ndim = 1;
  }
  buffer.internal = kept.release();
}

}  // namespace

std::optional<Array> borrow_buffer(nb::handle object) {
  auto request = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(object.ptr(), request.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const auto drop = [](void* raw) { PyBuffer_Release(static_cast<Py_buffer*>(raw)); };
  const std::shared_ptr<const Py_buffer> buffer(request.release(), [drop](Py_buffer* raw) {
    release_with_gil(drop, raw);
    delete raw;
  });
  const Format* format = find_format(*buffer);
  if (!format || !is_aligned(buffer->buf, *format)) return std::nullopt;
  // NumPy's dates and durations offer a scalar as a row of bytes.
  if (buffer->ndim > 0 && !PySequence_Check(object.ptr())) return std::nullopt;
  Elements elements{format->dtype, {buffer->shape, buffer->shape + buffer->ndim}};
  for (int axis = 0; buffer->strides && axis < buffer->ndim; ++axis) {
    if (buffer->strides[axis] % format->bytes != 0) return std::nullopt;
    elements.strides.push_back(buffer->strides[axis] / format->bytes);
  }
  elements.data = buffer->buf;
  elements.owner = buffer;
  return interop::borrow(std::move(elements));
}

Array borrow_capsule(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensorVersioned>)) {
    return take_capsule<DLManagedTensorVersioned>(capsule);
  }
  if (PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensor>)) {
    return take_capsule<DLManagedTensor>(capsule);
  }
  throw TypeError(user_line(), "__dlpack__ did not give an unused DLPack capsule");
}

Elements export_elements(const Array& array, std::string_view used_as) {
  note_user_line();
  if (!interop::is_traced(array) && !interop::is_on_gpu(array))
    return interop::elements_of(array, used_as);
  if (interop::has_value(array) && interop::carries_derivative(array)) {
    throw TraceError(user_line(),
                     "an array that is being differentiated was used as " + std::string(used_as) +
                         ", which would lose its derivative; use Adjoin's functions in place of "
                         "math's and NumPy's, or take its value with .item() or aj.stop_gradient");
  }
  return without_gil([&] { return interop::elements_of(array, used_as); });
}

nb::object to_capsule(const Array& array, bool versioned, bool is_copy, std::uintptr_t stream) {
  note_user_line();
  Elements elements =
      interop::is_on_gpu(array)
          ? without_gil([&] { return interop::gpu_elements_of(array, is_copy, stream); })
          : export_elements(array, "another library's array");
  if (is_copy && !elements.is_on_gpu) elements = private_copy(elements);
  return versioned ? make_capsule<DLManagedTensorVersioned>(std::move(elements), is_copy)
                   : make_capsule<DLManagedTensor>(std::move(elements), is_copy);
}

int get_buffer(PyObject* self, Py_buffer* buffer, int flags) noexcept {
  try {
    if (interop::is_on_gpu(leaf_array(self)))
      throw std::invalid_argument(
          "this array is on the GPU; use np.asarray, or to_device(\"cpu\")");
    fill_buffer(leaf_array(self), *buffer, flags);
    buffer->obj = Py_NewRef(self);
    return 0;
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_BufferError, error.what());
    buffer->obj = nullptr;
    return -1;
  }
}

void release_buffer(PyObject* /*self*/, Py_buffer* buffer) noexcept {
  delete static_cast<Elements*>(buffer->internal);
}

}  // namespace adjoin::python
