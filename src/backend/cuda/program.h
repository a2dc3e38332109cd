// A function's kernels as PTX, and what the host must know to launch them.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <unordered_map>

#include "backend/cpu/machine_code.h"
#include "cuda/api.h"
#include "support/file_cache.h"

namespace adjoin::cuda {

/// In the GPU's memory, and zero at the start of a call. The first thread to fail fills it in, and
/// the kernels of later launches then do nothing.
struct Failure {
  std::int64_t launch = 0;
  /// n names sites[n - 1]. Zero means that a heap was too small: `details` are then its number, and
  /// the bytes that it would have needed.
  std::int64_t site = 0;
  std::array<std::int64_t, runtime::max_fault_details> details = {};
};

/// Scratch and tapes that do not fit in registers or shared memory lie in a heap for each thread,
/// or in one for each team.
enum HeapNumber : std::uint8_t { thread_heap, team_heap };
using HeapBytes = std::array<std::int64_t, 2>;

/// The first parameters of every kernel. Each parameter is eight bytes wide.
struct Preamble {
  /// Null as long as no kernel that can fail has been launched.
  DevicePointer failure = 0;
  /// Counts from 1 within a call.
  std::int64_t launch = 0;
  std::int64_t iterations = 0;
  std::array<DevicePointer, 2> heaps = {};
  /// For one thread, and for one team.
  HeapBytes heap_bytes = {};
};
inline constexpr std::size_t preamble_words = sizeof(Preamble) / 8;

/// CUDA's limit. A kernel that may have more iterations, or that has heaps, loops over them.
inline constexpr std::int64_t most_blocks = (std::int64_t{1} << 31) - 1;

struct Kernel {
  std::string name;
  /// Its other parameters: the addresses of arrays, and the `bits` of scalars.
  ir::Values inputs;
  /// The inputs whose memory the kernel changes.
  ir::Values written;
  int team = 1;
  /// A multiple of `team`. With teams of one thread, a block may also be a smaller number of warps.
  int block_size = 1;
  HeapBytes heap_bytes = {};
  /// Whether `heap_bytes` is only the least that the kernel needs.
  bool heaps_may_overflow = false;
  bool may_fail = false;
};

struct Program {
  /// As loops/gpu/offload.h describes them. The first is the entry, and they call only each other.
  std::deque<ir::Function> functions;
  std::string ptx;
  std::unordered_map<const ir::Op*, Kernel> kernels;
  /// The ops in kernels that can fail.
  std::vector<const ir::Op*> sites;
};

/// What PTX can be written for, in order: 90 is sm_90.
inline constexpr std::array capabilities = {75, 80, 86, 89, 90, 100, 120};

struct Target {
  /// The kernels run on GPUs of this capability or later.
  int capability;
  /// Whether the assembler is CUDA 13's or later, which can keep in shared memory what a thread's
  /// registers cannot hold. Otherwise that goes through the caches.
  bool can_spill_to_shared = true;
};

/// The kernels are `name`_0, `name`_1 and so on.
/// The cache keeps the PTX by the LLVM IR that it was made from.
std::unique_ptr<const Program> generate_program(const ir::Function& plan, const Target& target,
                                                const std::string& name, const cpu::Dump& dump = {},
                                                const std::optional<FileCache>& cache = {});

}  // namespace adjoin::cuda
