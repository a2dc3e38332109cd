// The one GPU of this process. Its driver is loaded on first use.
#pragma once

#include <cstdint>
#include <string_view>

#include "adjoin/error.h"
#include "cuda/api.h"

namespace adjoin::cuda {

/// The oldest compute capability that CUDA 13 still compiles for.
inline constexpr int oldest_capability = 75;
inline constexpr int driver_for_cuda_13 = 13000;

struct Gpu {
  DriverFunctions driver;
  /// The device's primary context, which PyTorch and the CUDA runtime use too.
  CUctx_st* context = nullptr;
  /// The main stream, which runs all kernels in the order of their launch. It is a blocking stream,
  /// so it is also ordered with the legacy default stream, which PyTorch uses.
  Stream stream = nullptr;
  /// For loaders, whose copies run beside the kernels.
  Stream copy_stream = nullptr;
  CUmemPoolHandle_st* pool = nullptr;
  /// The compute capability, such as 90 for an H100.
  int capability = 0;
  int driver_version = 0;
  int processors = 0;
  std::int64_t memory_bytes = 0;
};

bool has_gpu();

/// Makes the GPU's context current on this thread while the session lives. Driver calls need that.
class Session {
 public:
  /// Throws DeviceError, with the reason, if there is no GPU to use.
  explicit Session(Location where);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  Session(Session&&) = delete;
  Session& operator=(Session&&) = delete;
  ~Session();

  const Gpu& gpu() const { return gpu_; }
  const DriverFunctions& driver() const { return gpu_.driver; }
  Stream stream() const { return gpu_.stream; }
  /// The user's line, which errors report.
  Location where() const { return where_; }
  void locate(Location where) { where_ = where; }

  /// Throws MemoryError or DeviceError, which says that the driver could not do `what`.
  void check(Result result, std::string_view what) const;
  /// Waits for all the work on the main stream.
  void wait() const;

 private:
  const Gpu& gpu_;
  Location where_;
};

/// Frees a resource from a destructor. It does nothing in the child of a fork, or once the driver
/// has shut down.
void clean_up(void (*action)(const Gpu&, std::uintptr_t), std::uintptr_t resource) noexcept;

/// Makes one stream wait for the work that is queued on another. Either may be another framework's.
void order_streams(const Session& session, Stream earlier, Stream later);

/// The first of these libraries that is already loaded, as by PyTorch, and so is known to suit the
/// driver; or else the first that can be loaded; or else null.
void* open_any(std::initializer_list<const char*> names);
/// Throws DeviceError, which names `library`, if there is no such symbol.
void* find_symbol(void* handle, const char* symbol, std::string_view library, Location where);

}  // namespace adjoin::cuda
