// Keeps the row that a team works on in its threads' registers.
//
// A team deals out the iterations of each shared loop in the same way. So if a buffer is touched
// only at the index of loops that run along its whole last axis, each element always meets the same
// thread. Such a buffer needs no barriers, and as scratch it needs no memory.
#pragma once

#include <map>

#include "ir/loop.h"

namespace adjoin::gpu {

/// A register has no index, so a team's steps along such a row are written out one by one.
inline constexpr std::int64_t most_unrolled_steps = 8;

/// How a row is dealt out: in each step, a thread takes `width` neighbouring elements.
struct Dealing {
  std::int64_t length = 0;
  int width = 1;

  std::int64_t steps(int team) const { return ((length / width) + team - 1) / team; }
  auto operator<=>(const Dealing&) const = default;
};

/// By their roots, the buffers of a kernel whose elements each belong to one thread. Those among
/// them that the kernel allocates are single rows, and short enough for registers.
std::map<const ir::Value*, Dealing> owned_buffers(const ir::Op& kernel);

/// Gives such scratch to each row that several of a team's loops use, so that it is loaded and
/// stored at most once. Rows that only later loops read are loaded early, to wait for memory only
/// once.
void keep_rows_in_registers(ir::Function& function);

}  // namespace adjoin::gpu
