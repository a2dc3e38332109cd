#include "mpi/message.h"

#include <algorithm>
#include <cstring>

namespace adjoin::mpi {
namespace {

using namespace runtime;

template <class From, class To>
void convert_integers(const std::byte* from, std::byte* to, std::int64_t count) {
  std::copy_n(reinterpret_cast<const From*>(from), count, reinterpret_cast<To*>(to));
}

void convert(DType from_type, const std::byte* from, DType to_type, std::byte* to,
             std::int64_t count) {
  const std::int64_t from_bytes = byte_size(from_type);
  const std::int64_t to_bytes = byte_size(to_type);
  if (from_bytes == to_bytes) {
    std::memcpy(to, from, count * to_bytes);
  } else if (is_float(to_type)) {
    for (std::int64_t k = 0; k < count; ++k)
      Scalar::load(from_type, from + (k * from_bytes)).cast(to_type).store(to + (k * to_bytes));
  } else if (to_bytes == 4) {
    (from_bytes == 1 ? convert_integers<std::uint8_t, std::uint32_t>
                     : convert_integers<std::uint16_t, std::uint32_t>)(from, to, count);
  } else {
    (to_bytes == 1 ? convert_integers<std::uint32_t, std::uint8_t>
                   : convert_integers<std::uint32_t, std::uint16_t>)(from, to, count);
  }
}

}  // namespace

DType summed_as(DType dtype) {
  if (is_float(dtype)) return dtype == DType::f64 ? DType::f64 : DType::f32;
  return byte_size(dtype) == 8 ? DType::u64 : DType::u32;
}

Message::Message(std::span<const Tensor> arrays, DType wire, std::int64_t rows)
    : wire_(wire), rows_(rows) {
  for (const Tensor& array : arrays) {
    if (wire == DType::u8) {
      parts_.push_back({wire, array.data(), array.bytes() / rows});
    } else if (summed_as(array.dtype()) == wire) {
      parts_.push_back({array.dtype(), array.data(), array.size() / rows});
    }
  }
  for (const Part& part : parts_) length_ += part.length;
}

template <class Copy>
void Message::for_each_run(std::int64_t first, std::int64_t count, const Copy& copy) const {
  std::int64_t start = 0;
  for (const Part& part : parts_) {
    const std::int64_t begin = std::max(first, start);
    const std::int64_t end = std::min(first + count, start + part.length);
    for (std::int64_t row = 0; row < rows_ && begin < end; ++row) {
      copy(part.dtype, part.data + (((row * part.length) + begin - start) * byte_size(part.dtype)),
           ((row * count) + begin - first) * byte_size(wire_), end - begin);
    }
    start += part.length;
  }
}

void Message::pack(std::int64_t first, std::int64_t count, std::byte* buffer) const {
  for_each_run(first, count, [&](DType dtype, std::byte* own, std::int64_t at, std::int64_t n) {
    convert(dtype, own, wire_, buffer + at, n);
  });
}

void Message::unpack(std::int64_t first, std::int64_t count, const std::byte* buffer) const {
  for_each_run(first, count, [&](DType dtype, std::byte* own, std::int64_t at, std::int64_t n) {
    convert(wire_, buffer + at, dtype, own, n);
  });
}

}  // namespace adjoin::mpi
