// A function's kernels as PTX, and what the host must know to launch them.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <unordered_map>

#include "backend/cpu/machine_code.h"
#include "cuda/api.h"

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

/// The kernels are `name`_0, `name`_1 and so on. They run on GPUs of `capability` or later.
std::unique_ptr<const Program> generate_program(const ir::Function& plan, int capability,
                                                const std::string& name,
                                                const cpu::Dump& dump = {});

}  // namespace adjoin::cuda
