#include "backend/cuda/launcher.h"

#include <algorithm>
#include <bit>

#include "loops/gpu/mapping.h"
#include "runtime/faults.h"
#include "runtime/interrupt.h"

namespace adjoin::cuda {
namespace {

using gpu::warp_size;

/// More would only wait their turn, and hold heaps meanwhile.
constexpr std::int64_t most_threads_with_heaps_per_processor = 2048;
/// A kernel's heaps take at most one such part, and leave the rest to arrays.
constexpr std::int64_t parts_of_memory_for_heaps = 8;

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return ((a - 1) / b) + 1; }

void unload(const Gpu& gpu, std::uintptr_t module) {
  gpu.driver.synchronise(gpu.stream);
  gpu.driver.unload_module(std::bit_cast<CUmod_st*>(module));
}

struct Grid {
  std::int64_t blocks;
  std::int64_t block_size;
  /// For one block's threads, and for its teams.
  HeapBytes heap_bytes;
};

Grid choose_grid(const Gpu& gpu, const Kernel& kernel, std::int64_t iterations,
                 const HeapBytes& each) {
  // Few threads are better spread over all the processors.
  const bool is_sparse =
      kernel.team == 1 && iterations < std::int64_t{gpu.processors} * kernel.block_size;
  const std::int64_t block_size =
      is_sparse ? std::min(kernel.block_size, warp_size) : kernel.block_size;
  const std::int64_t teams = block_size / kernel.team;
  Grid grid{std::min(divide_up(iterations, teams), most_blocks), block_size, {}};
  // Sizes are capped at more than the GPU has, so that their products cannot overflow.
  const auto bounded = [&](std::int64_t bytes) { return std::min(bytes, 2 * gpu.memory_bytes); };
  grid.heap_bytes = {block_size * bounded(each[thread_heap]), teams * bounded(each[team_heap])};
  if (const std::int64_t bytes = grid.heap_bytes[thread_heap] + grid.heap_bytes[team_heap]) {
    const std::int64_t resident =
        gpu.processors * most_threads_with_heaps_per_processor / block_size;
    const std::int64_t fitting = gpu.memory_bytes / parts_of_memory_for_heaps / bytes;
    grid.blocks = std::max<std::int64_t>(1, std::min({grid.blocks, resident, fitting}));
  }
  return grid;
}

/// Takes blocks out of the grid until their heaps fit.
DeviceTensor allocate_heaps(const Session& session, Grid& grid) {
  const std::int64_t bytes = grid.heap_bytes[thread_heap] + grid.heap_bytes[team_heap];
  for (; grid.blocks > 0; grid.blocks /= 2) {
    try {
      return {session, DType::u8, {grid.blocks, bytes}};
    } catch (const MemoryError&) {
      continue;
    }
  }
  fail(ErrorKind::memory, session.where(),
       "the GPU has too little memory for the {} bytes of scratch and tapes that one block of this "
       "loop needs; check that the loops within it end, or use aj::checkpoint",
       bytes);
}

}  // namespace

LoadedProgram::LoadedProgram(const Session& session, const Program& program) {
  if (program.kernels.empty()) return;
  std::array<char, 4096> log = {};
  std::array options = {jit_error_log, jit_error_log_bytes};
  std::array values = {static_cast<void*>(log.data()), std::bit_cast<void*>(log.size() - 1)};
  CUmod_st* module = nullptr;
  const Result result = session.driver().load_module(&module, program.ptx.c_str(), options.size(),
                                                     options.data(), values.data());
  session.check(result,
                log[0] ? fmt::format("load these kernels ({})", log.data()) : "load these kernels");
  module_ = {module,
             [](CUmod_st* loaded) { clean_up(unload, std::bit_cast<std::uintptr_t>(loaded)); }};
  for (const auto& [op, kernel] : program.kernels) {
    LoadedKernel& loaded = kernels_[op];
    loaded.kernel = &kernel;
    for (const HeapNumber number : {thread_heap, team_heap})
      loaded.heap_bytes.at(number) = kernel.heap_bytes.at(number);
    session.check(session.driver().find_function(&loaded.function, module, kernel.name.c_str()),
                  "load a kernel");
  }
}

void Launcher::enqueue(const LoadedKernel& loaded, std::int64_t iterations,
                       const HeapBytes& heap_bytes, std::vector<std::int64_t>& inputs) {
  const Kernel& kernel = *loaded.kernel;
  if (kernel.may_fail && failure_.bytes() == 0) {
    failure_ = DeviceTensor(session_, DType::u8, {sizeof(Failure)});
    clear(session_, failure_.address(), sizeof(Failure));
  }
  may_have_failed_ |= kernel.may_fail;
  Grid grid = choose_grid(session_.gpu(), kernel, iterations, heap_bytes);
  const DeviceTensor heaps = allocate_heaps(session_, grid);
  auto preamble = std::bit_cast<std::array<std::int64_t, preamble_words>>(Preamble{
      .failure = failure_.address(),
      .launch = ++launches_,
      .iterations = iterations,
      .heaps = {heaps.address(), heaps.address() + (grid.blocks * grid.heap_bytes[thread_heap])},
      .heap_bytes = heap_bytes});
  std::vector<void*> parameters;
  parameters.reserve(preamble.size() + inputs.size());
  for (std::int64_t& word : preamble) parameters.push_back(&word);
  for (std::int64_t& word : inputs) parameters.push_back(&word);
  session_.check(session_.driver().launch(loaded.function, grid.blocks, 1, 1, grid.block_size, 1, 1,
                                          0, session_.stream(), parameters.data(), nullptr),
                 "launch a kernel");
}

void Launcher::launch(const LoadedKernel& loaded, std::int64_t iterations,
                      std::vector<std::int64_t> inputs, const std::vector<Region>& written) {
  if (iterations <= 0) return;
  HeapBytes heap_bytes = {loaded.heap_bytes[thread_heap], loaded.heap_bytes[team_heap]};
  if (!loaded.kernel->heaps_may_overflow) return enqueue(loaded, iterations, heap_bytes, inputs);
  DeviceTensors before;
  for (const auto [address, bytes] : written) {
    before.emplace_back(session_, DType::u8, runtime::Extents{bytes});
    copy_within(session_, before.back().address(), address, bytes);
  }
  for (;;) {
    enqueue(loaded, iterations, heap_bytes, inputs);
    const Failure failure = read_failure();
    if (failure.launch == 0) break;
    if (failure.site != 0) raise(failure);
    runtime::poll_for_interrupt();
    std::int64_t& bytes = heap_bytes.at(failure.details[0]);
    bytes = std::max(2 * bytes, failure.details[1]);
    clear(session_, failure_.address(), sizeof(Failure));
    for (std::size_t k = 0; k < written.size(); ++k)
      copy_within(session_, written[k].address, before[k].address(), written[k].bytes);
  }
  for (const HeapNumber number : {thread_heap, team_heap})
    loaded.heap_bytes.at(number) = heap_bytes.at(number);
}

Failure Launcher::read_failure() {
  Failure failure;
  if (std::exchange(may_have_failed_, false))
    copy_out(session_, &failure, failure_.address(), sizeof(Failure));
  return failure;
}

void Launcher::check() {
  if (const Failure failure = read_failure(); failure.launch != 0) raise(failure);
}

void Launcher::raise(const Failure& failure) const {
  const ir::Op& op = *program_.sites.at(failure.site - 1);
  if (op.code == ir::OpCode::check_index)
    runtime::raise_bad_index(op.where, failure.details[0], failure.details[1]);
  if (op.code != ir::OpCode::require) runtime::raise_division_by_zero(op.where);
  runtime::raise_requirement(op.as<ir::RequireAttributes>().error, op.where,
                             op.as<ir::RequireAttributes>().message,
                             std::span(failure.details).first(op.operands.size() - 2));
}

}  // namespace adjoin::cuda
