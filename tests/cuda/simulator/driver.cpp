// The functions of libcuda.so.1 that Adjoin calls, with the checks that NVIDIA documents for them.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "cuda/simulator/device.h"

using namespace adjoin::cuda;
using namespace simulator;

struct CUctx_st {};
struct CUmemPoolHandle_st {};

struct CUstream_st {
  std::deque<std::function<void(Allocations&)>> waiting;
  std::size_t done = 0;
};

struct CUevent_st {
  Stream stream = nullptr;
  std::size_t work = 0;
};

struct CUfunc_st {
  const CUmod_st* module;
  const Function* function;
};

struct CUmod_st {
  Module code;
  std::deque<CUfunc_st> functions;
  mutable int launches_waiting = 0;
};

namespace {

constexpr Result invalid_value = 1;
constexpr Result invalid_context = 201;
constexpr Result invalid_ptx = 218;
constexpr Result not_found = 500;
constexpr Result launch_failed = 719;
constexpr long memory_bytes = 256 << 20;
constexpr std::size_t longest_queue = 1024;

struct State {
  std::recursive_mutex mutex;
  CUctx_st context;
  CUmemPoolHandle_st pool;
  /// The null handle, 1 and 2 all stand for this.
  CUstream_st default_stream;
  Allocations allocations;
  /// Of the allocations that have been asked for and not freed.
  std::map<Word, long> sizes;
  Word allocations_made = 0;
  std::map<const unsigned char*, Bytes, std::greater<>> pinned;
  std::map<std::string, long, std::less<>> counts;
  /// As on a GPU, every call fails after a fault.
  std::string fault;
};

State& state = *new State;
thread_local int contexts_pushed = 0;

CUstream_st& named(Stream stream) {
  return reinterpret_cast<std::uintptr_t>(stream) <= 2 ? state.default_stream : *stream;
}

void run_until(CUstream_st& stream, std::size_t done) {
  while (stream.done < done) {
    const auto work = std::move(stream.waiting.front());
    stream.waiting.pop_front();
    ++stream.done;
    work(state.allocations);
  }
}

void drain(CUstream_st& stream) { run_until(stream, stream.done + stream.waiting.size()); }

Result in_context(const std::function<Result()>& action) {
  const std::scoped_lock lock(state.mutex);
  if (contexts_pushed == 0) return invalid_context;
  try {
    if (state.fault.empty()) return action();
  } catch (const Fault& fault) {
    state.fault = fault.what();
  }
  return launch_failed;
}

template <class T>
Result give(T* result, T value) {
  *result = value;
  return success;
}

/// Throws what ptxas has against the text, if it is installed.
void assemble(const char* text) {
  const auto stem = std::filesystem::temp_directory_path() / ("adjoin-" + std::to_string(getpid()));
  const std::string source = stem.string() + ".ptx";
  const std::string log = stem.string() + ".log";
  std::ofstream(source) << text;
  const std::array<const char*, 8> words = {"ptxas", "-arch=sm_90", "-O0",          "-Werror",
                                            "-o",    "/dev/null",   source.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char**>(words.data()),
                   environ) == 0) {
    waitpid(child, &status, 0);
    ++state.counts["assembled"];
  }
  posix_spawn_file_actions_destroy(&actions);
  std::string message;
  std::getline(std::ifstream(log), message, '\0');
  std::filesystem::remove(source);
  std::filesystem::remove(log);
  if (status != 0) throw Fault("ptxas: " + message);
}

bool is_pinned(const void* memory) {
  const auto* start = static_cast<const unsigned char*>(memory);
  const auto block = state.pinned.lower_bound(start);
  return block != state.pinned.end() && start < block->first + block->second.size();
}

}  // namespace

Result simulator::enqueue(Stream stream, const char* kind, std::function<void(Allocations&)> work) {
  return in_context([&] {
    ++state.counts[kind];
    named(stream).waiting.push_back(std::move(work));
    if (named(stream).waiting.size() > longest_queue) drain(named(stream));
    return success;
  });
}

extern "C" {

long simulator_count(const char* kind) {
  const std::scoped_lock lock(state.mutex);
  return state.counts[kind];
}

Result cuInit(unsigned flags) { return flags == 0 ? success : invalid_value; }
Result cuDriverGetVersion(int* version) { return give(version, 13000); }

Result cuGetErrorString(Result result, const char** text) {
  return give(text, result == launch_failed ? state.fault.c_str() : "the simulator refuses");
}

Result cuDeviceGet(int* device, int ordinal) {
  return ordinal == 0 ? give(device, 0) : invalid_value;
}

Result cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  const std::map<int, int> values = {{attribute_processors, 2},
                                     {attribute_major_version, 9},
                                     {attribute_minor_version, 0},
                                     {attribute_has_pools, 1}};
  return values.contains(attribute) ? give(value, values.at(attribute)) : invalid_value;
}

Result cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  return give<std::size_t>(bytes, memory_bytes);
}

Result cuDevicePrimaryCtxRetain(CUctx_st** context, int /*device*/) {
  return give(context, &state.context);
}

Result cuCtxPushCurrent_v2(CUctx_st* context) {
  if (context != &state.context) return invalid_context;
  ++contexts_pushed;
  return success;
}

Result cuCtxPopCurrent_v2(CUctx_st** context) {
  if (contexts_pushed == 0) return invalid_context;
  --contexts_pushed;
  return give(context, &state.context);
}

Result cuStreamCreate(Stream* stream, unsigned flags) {
  return in_context([&] { return flags <= 1 ? give(stream, new CUstream_st) : invalid_value; });
}

Result cuStreamSynchronize(Stream stream) {
  return in_context([&] {
    ++state.counts["waits"];
    drain(named(stream));
    return success;
  });
}

Result cuEventCreate(CUevent_st** event, unsigned /*flags*/) {
  return in_context([&] { return give(event, new CUevent_st); });
}

Result cuEventRecord(CUevent_st* event, Stream stream) {
  return in_context(
      [&] { return give(event, {stream, named(stream).done + named(stream).waiting.size()}); });
}

Result cuStreamWaitEvent(Stream stream, CUevent_st* event, unsigned /*flags*/) {
  return enqueue(stream, "events",
                 [mark = *event](Allocations&) { run_until(named(mark.stream), mark.work); });
}

Result cuEventDestroy_v2(CUevent_st* event) {
  delete event;
  return success;
}

Result cuMemPoolCreate(CUmemPoolHandle_st** pool, const PoolProperties* properties) {
  const bool is_valid = properties->allocation_type == 1 && properties->location_type == 1 &&
                        std::ranges::max(properties->rest) == 0;
  return is_valid ? give(pool, &state.pool) : invalid_value;
}

Result cuMemPoolSetAttribute(CUmemPoolHandle_st* pool, int attribute, void* /*value*/) {
  return pool == &state.pool && attribute == pool_release_threshold ? success : invalid_value;
}

Result cuMemPoolTrimTo(CUmemPoolHandle_st* pool, std::size_t /*kept*/) {
  return pool == &state.pool ? success : invalid_value;
}

Result cuMemAllocFromPoolAsync(DevicePointer* address, std::size_t bytes, CUmemPoolHandle_st* pool,
                               Stream stream) {
  return in_context([&] {
    if (bytes == 0 || pool != &state.pool) return invalid_value;
    if (bytes > static_cast<std::size_t>(memory_bytes - state.counts["bytes"]))
      return out_of_memory;
    const Word number = ++state.allocations_made;
    *address = address_in(Space::global, number);
    state.counts["bytes"] += state.sizes[*address] = static_cast<long>(bytes);
    state.counts["allocated bytes"] += static_cast<long>(bytes);
    return enqueue(stream, "allocations",
                   [=](Allocations& all) { all[number] = fresh_bytes(bytes); });
  });
}

Result cuMemFreeAsync(DevicePointer address, Stream stream) {
  return in_context([&] {
    const auto known = state.sizes.extract(address);
    if (!known) throw Fault("what is freed is not allocated");
    state.counts["bytes"] -= known.mapped();
    return enqueue(stream, "releases", [=](Allocations& all) {
      locate(all, address, 1);
      all.erase((address - address_in(Space::global, 0)) >> offset_bits);
    });
  });
}

Result cuMemHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return in_context([&] {
    Bytes block = fresh_bytes(bytes);
    *memory = block.data();
    state.pinned[static_cast<unsigned char*>(*memory)] = std::move(block);
    return success;
  });
}

Result cuMemFreeHost(void* memory) {
  return in_context([&] {
    return state.pinned.erase(static_cast<unsigned char*>(memory)) == 1 ? success : invalid_value;
  });
}

Result cuMemcpyHtoDAsync_v2(DevicePointer to, const void* from, std::size_t bytes, Stream stream) {
  return in_context([&] {
    return enqueue(stream, is_pinned(from) ? "pinned copies" : "copies in",
                   [=](Allocations& all) { std::memcpy(locate(all, to, bytes), from, bytes); });
  });
}

Result cuMemcpyDtoHAsync_v2(void* to, DevicePointer from, std::size_t bytes, Stream stream) {
  return enqueue(stream, "copies out",
                 [=](Allocations& all) { std::memcpy(to, locate(all, from, bytes), bytes); });
}

Result cuMemcpyDtoDAsync_v2(DevicePointer to, DevicePointer from, std::size_t bytes,
                            Stream stream) {
  return enqueue(stream, "copies within", [=](Allocations& all) {
    std::memcpy(locate(all, to, bytes), locate(all, from, bytes), bytes);
  });
}

Result cuMemsetD8Async(DevicePointer to, unsigned char value, std::size_t bytes, Stream stream) {
  return enqueue(stream, "fills",
                 [=](Allocations& all) { std::memset(locate(all, to, bytes), value, bytes); });
}

Result cuModuleLoadDataEx(CUmod_st** module, const void* image, unsigned count, int* options,
                          void** values) {
  return in_context([&] {
    const auto option = [&](int name) {
      const int* found = std::find(options, options + count, name);
      return found == options + count ? nullptr : values[found - options];
    };
    try {
      assemble(static_cast<const char*>(image));
      return give(module, new CUmod_st{parse(static_cast<const char*>(image))});
    } catch (const std::exception& fault) {
      std::snprintf(static_cast<char*>(option(jit_error_log)),
                    reinterpret_cast<std::size_t>(option(jit_error_log_bytes)), "%s", fault.what());
      return invalid_ptx;
    }
  });
}

Result cuModuleUnload(CUmod_st* module) {
  return in_context([&] {
    if (module->launches_waiting > 0)
      throw Fault("a module is unloaded before its kernels have run");
    delete module;
    return success;
  });
}

Result cuModuleGetFunction(CUfunc_st** function, CUmod_st* module, const char* name) {
  return in_context([&] {
    const auto found = module->code.functions.find(name);
    if (found == module->code.functions.end() || !found->second.is_kernel) return not_found;
    return give(function, &module->functions.emplace_back(CUfunc_st{module, &found->second}));
  });
}

Result cuLaunchKernel(CUfunc_st* kernel, unsigned blocks, unsigned grid_y, unsigned grid_z,
                      unsigned block_size, unsigned block_y, unsigned block_z,
                      unsigned shared_bytes, Stream stream, void** parameters, void** extra) {
  return in_context([&] {
    const Function& function = *kernel->function;
    if (blocks == 0 || blocks >= 1U << 31 || block_size == 0 ||
        block_size > function.most_threads || grid_y * grid_z * block_y * block_z != 1 ||
        shared_bytes != 0 || extra)
      return invalid_value;
    std::vector<Word> arguments(function.parameters.size());
    for (std::size_t k = 0; k < arguments.size(); ++k)
      std::memcpy(&arguments[k], parameters[k], sizeof(Word));
    ++kernel->module->launches_waiting;
    state.counts["threads"] += static_cast<long>(blocks) * block_size;
    return enqueue(stream, "launches", [=](Allocations& all) {
      --kernel->module->launches_waiting;
      run_grid(kernel->module->code, *kernel->function, blocks, block_size, arguments, all);
    });
  });
}

}  // extern "C"

#define ADJOIN_CHECK(name, symbol, type) static_assert(std::is_same_v<decltype(symbol), type>);
ADJOIN_DRIVER_FUNCTIONS(ADJOIN_CHECK)
