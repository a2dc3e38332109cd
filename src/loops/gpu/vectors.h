// A thread takes up to four neighbouring iterations of an innermost loop, so that it can load and
// store 16 bytes at once. In a kernel they are a loop of their own:
//
//   for 768 (j): y[j] = f(x[j])   =>   for 192 (k): for 4 <lanes=4> (v): y[4k + v] = f(x[4k + v])
#pragma once

#include "ir/analysis/flow.h"
#include "loops/gpu/nest.h"

namespace adjoin::gpu {

inline constexpr int warp_size = 32;
inline constexpr int widest_vector = 4;
/// The entry's arrays all start at a multiple of this.
inline constexpr int vector_bytes = 16;

inline bool is_vector_loop(const ir::Op& op) {
  return ir::lanes_of(op) > 1 && ir::lanes_of(op) <= widest_vector;
}

/// Whether it is no part of a larger array.
bool is_whole_allocation(const ir::Value* array);

/// Finds the loads and stores that `width` iterations of a loop can make as one.
class WideAccesses {
 public:
  WideAccesses(const ir::Loop& loop, int width);

  /// `op` must be directly in the loop's body.
  bool contains(const ir::Op& op) const;

 private:
  bool is_index_plus_multiple(const ir::Value* value) const;
  bool is_multiple(const ir::Value* value) const;

  const ir::Value* index_;
  int width_;
  ir::ValueSet varying_;
};

/// The most iterations that a thread gains from taking at once. It divides their number.
int widest_vector_for(const ir::Loop& loop);
int widest_vector_for(std::int64_t length, DType dtype);

}  // namespace adjoin::gpu
