#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "files/formats.h"
#include "runtime/memory.h"

namespace adjoin::files {
namespace {

/// Reads elements whose first index varies fastest.
Tensor to_row_major(const Tensor& stored, Location where) {
  const Tensor result(stored.dtype(), stored.shape(), where);
  const std::int64_t width = byte_size(stored.dtype());
  const Extents& shape = stored.shape();
  Extents strides(shape.size(), width);
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  }
  Extents index(shape.size(), 0);
  std::int64_t source = 0;
  for (std::int64_t k = 0; k < result.size(); ++k) {
    std::memcpy(result.data() + (k * width), stored.data() + source, width);
    for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      source += strides[axis];
      if (++index[axis] < shape[axis]) break;
      source -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

}  // namespace

std::int64_t Layout::bytes(const InputFile& file) const {
  if (shape.size() > most_axes) {
    file.reject("an array has {} axes, and {} is the limit; reshape it", shape.size(), most_axes);
  }
  std::int64_t product = byte_size(dtype);
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product) ||
        product > runtime::max_allocation_bytes) {
      file.reject("no array can have the shape [{}]; copy or save the file again",
                  fmt::join(shape, ", "));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : product;
}

void Layout::make_native(const Tensor& elements) const {
  const std::int64_t width = byte_size(part_type(dtype));
  if (is_big_endian && width > 1) {
    for (std::int64_t at = 0; at < elements.bytes(); at += width) {
      std::reverse(elements.data() + at, elements.data() + at + width);
    }
  }
  if (dtype != DType::boolean) return;
  for (std::byte& flag : bytes_of(elements)) flag = std::min(flag, std::byte{1});
}

Tensor Layout::read(Stream& stream) const {
  stream.require(bytes(stream.file()));
  const Tensor stored(dtype, shape, stream.file().where());
  stream.read(bytes_of(stored));
  make_native(stored);
  return is_column_major ? to_row_major(stored, stream.file().where()) : stored;
}

}  // namespace adjoin::files
