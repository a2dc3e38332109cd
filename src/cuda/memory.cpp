#include "cuda/memory.h"

#include <fmt/ranges.h>

#include "support/errors.h"

namespace adjoin::cuda {
namespace {

/// An atomic add to a narrower element rewrites the whole word around it.
constexpr std::int64_t word_bytes = 4;

void release(const Gpu& gpu, std::uintptr_t address) { gpu.driver.release(address, gpu.stream); }

}  // namespace

DeviceTensor::DeviceTensor(const Session& session, DType dtype, runtime::Extents shape,
                           Stream stream)
    : dtype_(dtype),
      shape_(std::move(shape)),
      bytes_(runtime::element_count(shape_, session.where()) * byte_size(dtype)) {
  if (bytes_ == 0) return;
  const Gpu& gpu = session.gpu();
  const auto allocate = [&] {
    const std::int64_t words = (bytes_ + word_bytes - 1) / word_bytes;
    return gpu.driver.allocate(&address_, words * word_bytes, gpu.pool,
                               stream ? stream : gpu.stream);
  };
  Result result = allocate();
  if (result == out_of_memory) {
    // The pool's free memory may be fragmented or still in use by kernels, so wait, trim and retry.
    session.wait();
    session.check(gpu.driver.trim_pool(gpu.pool, 0), "trim its pool");
    result = allocate();
  }
  if (result != success) {
    session.check(result, fmt::format("hold the {} bytes of an array of type {}[{}]", bytes_, dtype,
                                      fmt::join(shape_, ", ")));
  }
  owner_ = {nullptr, [address = address_](const void*) { clean_up(release, address); }};
}

DeviceTensor DeviceTensor::borrow(DType dtype, runtime::Extents shape, DevicePointer address,
                                  std::shared_ptr<const void> owner) {
  DeviceTensor tensor;
  tensor.dtype_ = dtype;
  tensor.bytes_ = runtime::element_count(shape) * byte_size(dtype);
  tensor.shape_ = std::move(shape);
  tensor.address_ = address;
  tensor.owner_ = std::move(owner);
  tensor.is_borrowed_ = true;
  return tensor;
}

DeviceTensor DeviceTensor::copy(const Session& session) const {
  DeviceTensor result(session, dtype_, shape_);
  copy_within(session, result.address_, address_, bytes_);
  // The owner of borrowed memory does not wait for our stream, and may overwrite it once we return.
  if (is_borrowed_) session.wait();
  return result;
}

void copy_in(const Session& session, DevicePointer to, const void* from, std::int64_t bytes) {
  if (bytes == 0) return;
  session.check(session.driver().copy_in(to, from, bytes, session.stream()), "take an array in");
  session.wait();
}

void copy_out(const Session& session, void* to, DevicePointer from, std::int64_t bytes) {
  if (bytes == 0) return;
  session.check(session.driver().copy_out(to, from, bytes, session.stream()), "hand an array out");
  session.wait();
}

void copy_within(const Session& session, DevicePointer to, DevicePointer from, std::int64_t bytes) {
  if (bytes == 0) return;
  session.check(session.driver().copy_within(to, from, bytes, session.stream()), "copy an array");
}

void clear(const Session& session, DevicePointer address, std::int64_t bytes) {
  if (bytes == 0) return;
  session.check(session.driver().fill(address, 0, bytes, session.stream()), "clear an array");
}

DeviceTensor upload(const Session& session, const runtime::Tensor& tensor) {
  DeviceTensor result(session, tensor.dtype(), tensor.shape());
  copy_in(session, result.address(), tensor.data(), tensor.bytes());
  return result;
}

runtime::Tensor download(const Session& session, const DeviceTensor& tensor) {
  runtime::Tensor result(tensor.dtype(), tensor.shape(), session.where());
  copy_out(session, result.data(), tensor.address(), tensor.bytes());
  return result;
}

}  // namespace adjoin::cuda
