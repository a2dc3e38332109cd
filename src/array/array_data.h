// What an `Array` refers to.
#pragma once

#include <optional>

#include "adjoin/tree.h"
#include "array/location.h"
#include "array/promotion.h"
#include "ir/ir.h"

namespace adjoin::cuda {
class DeviceTensor;
}

namespace adjoin::detail {

struct ArrayData {
  bool weak = false;
  /// The user's line that made the array.
  Location where;

  /// A concrete array's elements. With `strides`, only the tensor's type, shape and first address
  /// apply.
  mutable runtime::Tensor tensor;
  std::vector<std::int64_t> strides;
  /// With `strides` into memory of our own: a dense copy, once something has needed one.
  mutable std::shared_ptr<const runtime::Tensor> gathered;
  /// If set, keeps borrowed elements alive.
  std::shared_ptr<const void> owner;
  /// The elements if they are on the GPU. `tensor` then has only their type and shape.
  mutable std::shared_ptr<const cuda::DeviceTensor> resident;
  /// Donation is the one change that an array can undergo. It empties `tensor`.
  mutable bool is_donated = false;

  /// A traced array's value, which dangles once the trace numbered `trace_id` has ended.
  ir::Value* value = nullptr;
  /// For a concrete array, the trace during which it was made, if any.
  std::uint64_t trace_id = 0;

  /// A complex array has neither elements nor a value of its own. It has its real and imaginary
  /// parts, or one array of both with a last axis of size 2. A concrete one has the latter.
  std::vector<Array> parts;
};

struct ArrayAccess {
  static Array make(ArrayData&& data);
  /// A concrete array, made in place since that is much of the time of a small operation.
  static Array make(runtime::Tensor&& tensor, std::vector<std::int64_t>&& strides, bool weak);
  /// Throws ValueError if the array holds nothing, or has been donated.
  static const ArrayData& data(const Array& array);
  /// Null in those cases.
  static const ArrayData* data_if_valid(const Array& array) {
    return array.data_ && !array.data_->is_donated ? array.data_.get() : nullptr;
  }
  /// A weak reference, which stops the address of the array's data from being reused, but does not
  /// keep its elements alive.
  static std::weak_ptr<const ArrayData> identity(const Array& array) { return array.data_; }
  /// Releases a concrete array's elements, unless they are borrowed.
  static void donate(const Array& array) noexcept;

 private:
  static Array adopt(std::shared_ptr<ArrayData> data);
};

}  // namespace adjoin::detail

namespace adjoin::trace {

using detail::Leaves;

/// Arrays that this thread makes from now on record this trace. Zero means none.
void set_current_trace_id(std::uint64_t id);

Array concrete(runtime::Tensor tensor, bool weak = false);
/// The complex array whose parts lie along the last axis of `pairs`.
Array from_interleaved(Array pairs);
/// For a complex array that is kept that way, those pairs. Any other array is itself.
const Array& storage_of(const Array& array);

bool is_complex(const Array& array);
bool is_traced(const Array& array);
bool is_weak(const Array& array);

/// The value of a concrete array of rank 0 that is not complex.
std::optional<runtime::Scalar> constant_scalar(const Array& array);

/// `tensor`, copied if it is borrowed.
runtime::Tensor owned(runtime::Tensor tensor);

}  // namespace adjoin::trace
