#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "adjoin/error.h"
#include "runtime/scalar.h"

namespace adjoin::runtime {

using Extents = std::vector<std::int64_t>;

/// The product of `shape`. Throws MemoryError if no memory could hold that many elements.
std::int64_t element_count(std::span<const std::int64_t> shape, Location where = {});
/// In elements, for row-major order.
Extents dense_strides(const Extents& shape);
bool is_row_major(const Extents& shape, const Extents& strides);

/// Concrete elements, dense and row-major. Copies share them.
class Tensor {
 public:
  Tensor() = default;
  /// Uninitialised. Throws MemoryError.
  Tensor(DType dtype, Extents shape, Location where = {});
  explicit Tensor(Scalar value);

  /// Refers to memory that someone else owns, and that is never written through this tensor.
  static Tensor borrow(DType dtype, Extents shape, const void* data);

  DType dtype() const { return dtype_; }
  const Extents& shape() const { return shape_; }
  std::size_t rank() const { return shape_.size(); }
  std::int64_t size() const { return size_; }
  std::int64_t bytes() const { return size_ * byte_size(dtype_); }
  std::byte* data() const { return data_.get(); }

  bool is_borrowed() const { return data_.use_count() == 0; }
  /// Whether this is the only reference to the elements, so that they may be overwritten.
  bool is_unique() const { return data_.use_count() == 1; }

  Scalar get(std::int64_t flat) const {
    return Scalar::load(dtype_, data() + (flat * byte_size(dtype_)));
  }
  void set(std::int64_t flat, Scalar value) const {
    value.store(data() + (flat * byte_size(dtype_)));
  }

  Tensor copy() const;
  /// A view of the elements from position `flat` on, with another shape.
  Tensor part(std::int64_t flat, Extents shape) const;
  /// The same with no check, for elements that are reached by strides.
  Tensor shifted(std::int64_t flat, Extents shape, Location where = {}) const;
  /// Complex elements as reals with a last axis of size 2, and the reverse. Both share the memory.
  Tensor as_pairs() const;
  Tensor as_complex() const;

 private:
  DType dtype_ = DType::f64;
  Extents shape_;
  std::int64_t size_ = 0;
  std::shared_ptr<std::byte> data_;
};

using Tensors = std::vector<Tensor>;

/// Host code that a program calls. It owns its arguments, must return tensors of the types that
/// the op declares, and may throw.
using Callback = std::function<Tensors(const Tensors&)>;

}  // namespace adjoin::runtime
