#include "cuda/gpu.h"

#include <dlfcn.h>

#include <atomic>
#include <limits>

#include "support/errors.h"
#include "support/fork_gate.h"

namespace adjoin::cuda {
namespace {

/// CUDA 12.0.
constexpr int oldest_driver = 12000;

struct Opened {
  Gpu gpu;
  std::uint64_t generation = process_generation();
};

/// Never destroyed, since arrays may be freed while the process ends.
std::atomic<const Opened*> opened = nullptr;

std::string describe(const DriverFunctions& driver, Result result) {
  const char* text = nullptr;
  if (driver.error_text(result, &text) != success || !text) text = "unknown error";
  return fmt::format("{} (CUDA error {})", text, result);
}

[[noreturn]] void refuse(Location where, std::string_view reason) {
  throw DeviceError(where, fmt::format("the device \"cuda\" cannot be used: {}", reason));
}

DriverFunctions load_driver(Location where) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    refuse(where, fmt::format("NVIDIA's driver was not found ({}); install it, or use the device "
                              "\"cpu\"",
                              dlerror()));
  }
  DriverFunctions driver;
#define ADJOIN_LOAD(name, symbol, type)                  \
  driver.name = reinterpret_cast<decltype(driver.name)>( \
      find_symbol(library, #symbol, "NVIDIA's driver", where));
  ADJOIN_DRIVER_FUNCTIONS(ADJOIN_LOAD)
#undef ADJOIN_LOAD
  return driver;
}

Gpu open_gpu(Location where) {
  Gpu gpu{.driver = load_driver(where)};
  const DriverFunctions& driver = gpu.driver;
  const auto check = [&](Result result) {
    if (result == success) return;
    refuse(where, fmt::format("NVIDIA's driver says: {}; see whether nvidia-smi lists a GPU, or "
                              "use the device \"cpu\"",
                              describe(driver, result)));
  };
  check(driver.initialise(0));
  int& version = gpu.driver_version;
  check(driver.version(&version));
  if (version < oldest_driver) {
    refuse(where, fmt::format("the driver is for CUDA {}.{}; install one for 12.0 or later",
                              version / 1000, version % 1000 / 10));
  }
  int device = 0;
  check(driver.get_device(&device, 0));
  const auto attribute = [&](int which) {
    int value = 0;
    check(driver.get_attribute(&value, which, device));
    return value;
  };
  gpu.capability = (10 * attribute(attribute_major_version)) + attribute(attribute_minor_version);
  if (gpu.capability < oldest_capability) {
    refuse(where, fmt::format("this GPU has compute capability {}.{}, and 7.5 is the least",
                              gpu.capability / 10, gpu.capability % 10));
  }
  if (attribute(attribute_has_pools) == 0) refuse(where, "this GPU has no stream-ordered memory");
  gpu.processors = attribute(attribute_processors);
  std::size_t bytes = 0;
  check(driver.total_memory(&bytes, device));
  gpu.memory_bytes = static_cast<std::int64_t>(bytes);

  check(driver.retain_context(&gpu.context, device));
  check(driver.push_context(gpu.context));
  const PoolProperties properties;
  // Without this threshold, the pool would return its memory to the system at every
  // synchronisation.
  std::uint64_t keep_all = std::numeric_limits<std::uint64_t>::max();
  Result result = driver.create_stream(&gpu.stream, blocking_stream);
  if (result == success) result = driver.create_stream(&gpu.copy_stream, non_blocking_stream);
  if (result == success) result = driver.create_pool(&gpu.pool, &properties);
  if (result == success)
    result = driver.set_pool_attribute(gpu.pool, pool_release_threshold, &keep_all);
  CUctx_st* popped = nullptr;
  driver.pop_context(&popped);
  check(result);
  return gpu;
}

const Gpu& the_gpu(Location where) {
  if (!opened) {
    static ForkSafe<std::mutex, Work::lengthy> mutex;
    const std::scoped_lock lock(mutex);
    if (!opened) opened = new Opened{open_gpu(where)};
  }
  if (opened.load()->generation != process_generation()) {
    refuse(where,
           "CUDA does not survive a fork; start this process with spawn, or fork before "
           "the GPU is first used");
  }
  return opened.load()->gpu;
}

}  // namespace

void* open_any(std::initializer_list<const char*> names) {
  for (const int only_if_loaded : {RTLD_NOLOAD, 0}) {
    for (const char* name : names) {
      if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL | only_if_loaded)) return library;
    }
  }
  return nullptr;
}

void* find_symbol(void* handle, const char* symbol, std::string_view library, Location where) {
  void* address = dlsym(handle, symbol);
  if (!address)
    refuse(where, fmt::format("{} lacks {}; install one for CUDA 12.0 or later", library, symbol));
  return address;
}

bool has_gpu() {
  try {
    the_gpu({});
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

Session::Session(Location where) : gpu_(the_gpu(where)), where_(where) {
  check(driver().push_context(gpu_.context), "enter its context");
}

Session::~Session() {
  CUctx_st* popped = nullptr;
  driver().pop_context(&popped);
}

void Session::check(Result result, std::string_view what) const {
  if (result == success) return;
  if (result == out_of_memory) {
    fail(ErrorKind::memory, where_,
         "the GPU has too little memory to {}; use smaller batches, or free other arrays", what);
  }
  throw DeviceError(where_,
                    fmt::format("the GPU could not {}: {}", what, describe(driver(), result)));
}

void Session::wait() const { check(driver().synchronise(stream()), "finish its work"); }

void clean_up(void (*action)(const Gpu&, std::uintptr_t), std::uintptr_t resource) noexcept {
  const Opened* state = opened;
  if (!state || state->generation != process_generation()) return;
  const Gpu& gpu = state->gpu;
  if (gpu.driver.push_context(gpu.context) != success) return;
  action(gpu, resource);
  CUctx_st* popped = nullptr;
  gpu.driver.pop_context(&popped);
}

void order_streams(const Session& session, Stream earlier, Stream later) {
  const DriverFunctions& driver = session.driver();
  CUevent_st* event = nullptr;
  session.check(driver.create_event(&event, event_without_timing), "make an event");
  Result result = driver.record_event(event, earlier);
  if (result == success) result = driver.wait_for_event(later, event, 0);
  // The driver defers the destruction until the event has completed.
  driver.destroy_event(event);
  session.check(result, "make that stream wait");
}

}  // namespace adjoin::cuda
