// Lays several arrays end to end, so that they travel together.
#pragma once

#include "runtime/tensor.h"

namespace adjoin::mpi {

/// What a sum of this type is computed in. Integers are unsigned, so that they wrap, and nothing is
/// narrower than 32 bits: MPI has no halves, and some of its kernels saturate short integers.
DType summed_as(DType dtype);

class Message {
 public:
  /// Each array is `rows` equal parts, and a row of the message has that part of each. With a
  /// `wire` of u8 it has their bytes, and otherwise the elements that are summed as that type.
  Message(std::span<const runtime::Tensor> arrays, DType wire, std::int64_t rows = 1);

  /// Of a row, in elements of the wire's type.
  std::int64_t length() const { return length_; }

  /// Each copies `count` elements of every row, from `first` on. The buffer has no gaps.
  void pack(std::int64_t first, std::int64_t count, std::byte* buffer) const;
  void unpack(std::int64_t first, std::int64_t count, const std::byte* buffer) const;

 private:
  struct Part {
    DType dtype;
    std::byte* data;
    std::int64_t length;
  };

  template <class Copy>
  void for_each_run(std::int64_t first, std::int64_t count, const Copy& copy) const;

  std::vector<Part> parts_;
  DType wire_;
  std::int64_t rows_;
  std::int64_t length_ = 0;
};

}  // namespace adjoin::mpi
