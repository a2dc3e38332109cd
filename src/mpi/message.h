// Lays several arrays end to end, so that they travel together.
#pragma once

#include "runtime/tensor.h"

namespace adjoin::mpi {

/// What a sum of this type is computed in. Integers are unsigned, so that they wrap, and nothing is
/// narrower than 32 bits: MPI has no halves, and some of its kernels saturate short integers.
DType summed_as(DType dtype);

class Message {
 public:
  /// Each array is split into `rows` equal parts, and row r of the message joins part r of every
  /// array. If `wire` is u8 the message holds the arrays' bytes. Otherwise it holds the elements of
  /// those arrays whose `summed_as` is `wire`.
  Message(std::span<const runtime::Tensor> arrays, DType wire, std::int64_t rows = 1);

  /// The length of a row, in elements of type `wire`.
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
