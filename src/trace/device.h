// Which device an array is on, and which one a program runs on.
#pragma once

#include <optional>
#include <string_view>

#include "cuda/memory.h"
#include "trace/array_queries.h"

namespace adjoin::trace {

enum class Device : std::uint8_t { cpu, cuda };

/// Throws ValueError.
Device device_named(std::string_view name);

Array resident(cuda::DeviceTensor tensor, bool weak = false);
/// Null unless the array is concrete and on the GPU.
const cuda::DeviceTensor* on_gpu(const Array& array);
/// A concrete array on `device`: the array itself if it is there already, and otherwise a copy.
Array moved_to(Device device, const Array& array);

/// What a trace has learnt about where its program is to run.
class DeviceChoice {
 public:
  /// Called by `jit` or `to_device`. Throws ValueError if the other device has been requested.
  void request(Device device);
  /// Notes an array that the program uses. One on the GPU takes it there, and those on the CPU
  /// follow, since library functions make such arrays for themselves.
  void note(const Array& array);

  /// As far as is known yet.
  Device current() const {
    return requested_.value_or(has_gpu_array_ ? Device::cuda : Device::cpu);
  }
  /// The final choice. Throws ValueError for an array on the GPU, if the CPU was requested.
  Device settle() const;

 private:
  std::optional<Device> requested_;
  bool has_gpu_array_ = false;
};

}  // namespace adjoin::trace
