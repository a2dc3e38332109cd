#include "runtime/tensor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "runtime/memory.h"
#include "runtime/sampling.h"
#include "support/errors.h"

namespace adjoin::runtime {
namespace {

constexpr std::int64_t largest_inline_array = 896;
constexpr std::size_t cache_line = 64;

}  // namespace

std::int64_t element_count(std::span<const std::int64_t> shape, Location where) {
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    fail(ErrorKind::shape, where, "the shape [{}] has a negative size", fmt::join(shape, ", "));
  }
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count) || count > max_allocation_bytes) {
      fail(ErrorKind::memory, where, "an array of shape [{}] is too large for any memory",
           fmt::join(shape, ", "));
    }
  }
  return count;
}

Extents dense_strides(const Extents& shape) {
  Extents strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

bool is_row_major(const Extents& shape, const Extents& strides) {
  std::int64_t expected = 1;
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

Tensor::Tensor(DType dtype, Extents shape, Location where)
    : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_, where)) {
  if (bytes() <= largest_inline_array && recycles_memory()) {
    // One allocation holds both the count of references and the elements.
    std::size_t room = bytes() + cache_line;
    auto block = std::make_shared_for_overwrite<std::byte[]>(room);  // NOLINT(*-c-arrays)
    void* first = block.get();
    data_ = {std::move(block),
             static_cast<std::byte*>(std::align(cache_line, bytes(), first, room))};
    return;
  }
  const Allocation allocation = pool_acquire(bytes());
  if (!allocation.data) {
    fail(ErrorKind::memory, where, "out of memory for the {} bytes of an array of type {}[{}]",
         bytes(), dtype, fmt::join(shape_, ", "));
  }
  if (is_profiling()) note_allocation(allocation.data, bytes(), where);
  data_ = {allocation.data, [allocation](std::byte*) { pool_return(allocation); }};
}

Tensor::Tensor(Scalar value) : dtype_(value.dtype()), size_(1) {
  auto cell = std::make_shared<std::int64_t>();
  auto* bytes = reinterpret_cast<std::byte*>(cell.get());
  data_ = {std::move(cell), bytes};
  set(0, value);
}

Tensor Tensor::borrow(DType dtype, Extents shape, const void* data) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = element_count(shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = {std::shared_ptr<std::byte>(), static_cast<std::byte*>(const_cast<void*>(data))};
  return tensor;
}

Tensor Tensor::copy() const {
  Tensor result(dtype_, shape_);
  if (size_ > 0) std::memcpy(result.data(), data(), bytes());
  return result;
}

Tensor Tensor::part(std::int64_t flat, Extents shape) const {
  Tensor result = shifted(flat, std::move(shape));
  invariant(flat >= 0 && flat + result.size_ <= size_, "a part lies outside its tensor");
  return result;
}

Tensor Tensor::shifted(std::int64_t flat, Extents shape, Location where) const {
  Tensor result;
  result.dtype_ = dtype_;
  result.size_ = element_count(shape, where);
  result.shape_ = std::move(shape);
  result.data_ = {data_, data() + (flat * byte_size(dtype_))};
  return result;
}

Tensor Tensor::as_pairs() const {
  Tensor pairs = *this;
  pairs.dtype_ = part_type(dtype_);
  pairs.shape_.push_back(2);
  pairs.size_ *= 2;
  return pairs;
}

Tensor Tensor::as_complex() const {
  Tensor numbers = *this;
  numbers.dtype_ = complex_type(dtype_);
  numbers.shape_.pop_back();
  numbers.size_ /= 2;
  return numbers;
}

}  // namespace adjoin::runtime
