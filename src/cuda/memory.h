// Arrays in the GPU's memory. Allocating and freeing are ordered on the stream, so the host never
// has to wait for kernels that still use an array.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "cuda/gpu.h"
#include "runtime/tensor.h"

namespace adjoin::cuda {

/// Dense and row-major. Copies share the elements.
class DeviceTensor {
 public:
  DeviceTensor() = default;
  /// Uninitialised. The allocation is ordered on `stream`, by default the main stream. Throws
  /// MemoryError.
  DeviceTensor(const Session& session, DType dtype, runtime::Extents shape,
               Stream stream = nullptr);
  /// Refers to another framework's memory, which `owner` keeps alive and we never write.
  static DeviceTensor borrow(DType dtype, runtime::Extents shape, DevicePointer address,
                             std::shared_ptr<const void> owner);

  DType dtype() const { return dtype_; }
  const runtime::Extents& shape() const { return shape_; }
  std::int64_t bytes() const { return bytes_; }
  /// Zero if it has no elements.
  DevicePointer address() const { return address_; }

  bool is_borrowed() const { return is_borrowed_; }
  /// Whether this is the only reference to the elements, so that they may be overwritten.
  bool is_unique() const { return !is_borrowed_ && owner_.use_count() == 1; }

  DeviceTensor copy(const Session& session) const;

 private:
  DType dtype_ = DType::f64;
  runtime::Extents shape_;
  std::int64_t bytes_ = 0;
  DevicePointer address_ = 0;
  std::shared_ptr<const void> owner_;
  bool is_borrowed_ = false;
};

using DeviceTensors = std::vector<DeviceTensor>;
/// What a program is given: the host's tensor, or one that is on the GPU already.
using Argument = std::variant<runtime::Tensor, DeviceTensor>;

// `copy_in` and `copy_out` wait for the copy to finish. The other two only queue their work.
void copy_in(const Session& session, DevicePointer to, const void* from, std::int64_t bytes);
void copy_out(const Session& session, void* to, DevicePointer from, std::int64_t bytes);
void copy_within(const Session& session, DevicePointer to, DevicePointer from, std::int64_t bytes);
void clear(const Session& session, DevicePointer address, std::int64_t bytes);
DeviceTensor upload(const Session& session, const runtime::Tensor& tensor);
runtime::Tensor download(const Session& session, const DeviceTensor& tensor);

}  // namespace adjoin::cuda
