#include "trace/device.h"

#include "trace/tracer.h"

namespace adjoin {
namespace trace {

using detail::ArrayAccess;

Device device_named(std::string_view name) {
  if (name == "cpu") return Device::cpu;
  if (name == "cuda" || name == "cuda:0") return Device::cuda;
  reject(ErrorKind::value, "there is no device '{}'; use \"cpu\" or \"cuda\"{}", name,
         name.starts_with("cuda:") ? ", and choose the GPU with CUDA_VISIBLE_DEVICES" : "");
}

Array resident(cuda::DeviceTensor tensor, bool weak) {
  ir::Tensor type = ir::Tensor::borrow(tensor.dtype(), tensor.shape(), nullptr);
  return ArrayAccess::make({.weak = weak,
                            .tensor = std::move(type),
                            .resident = std::make_shared<cuda::DeviceTensor>(std::move(tensor))});
}

const cuda::DeviceTensor* on_gpu(const Array& array) {
  return ArrayAccess::data(storage_of(array)).resident.get();
}

Array moved_to(Device device, const Array& array) {
  if ((device == Device::cuda) == (on_gpu(array) != nullptr)) return array;
  if (is_complex(array)) return from_interleaved(moved_to(device, interleaved(array)));
  if (device == Device::cpu) return concrete(tensor_of(array), is_weak(array));
  return resident(cuda::upload(cuda::Session(here()), tensor_of(array)), is_weak(array));
}

void DeviceChoice::request(Device device) {
  if (requested_.value_or(device) != device) {
    reject(ErrorKind::value,
           "one program cannot run on both the devices \"cpu\" and \"cuda\"; move arrays between "
           "them outside jit and the other transforms");
  }
  requested_ = device;
}

void DeviceChoice::note(const Array& array) { has_gpu_array_ |= on_gpu(array) != nullptr; }

Device DeviceChoice::settle() const {
  if (has_gpu_array_ && requested_ == Device::cpu) {
    reject(ErrorKind::value,
           "this function is to run on the device \"cpu\", but has an array on \"cuda\"; move that "
           "with to_device(\"cpu\") before the call");
  }
  return current();
}

}  // namespace trace

std::string_view Array::device(Location where) const {
  detail::note(where);
  trace::type_of(*this);  // A traced array must be live.
  const bool is_on_gpu =
      trace::is_traced(*this)
          ? trace::Trace::current()->device_choice().current() == trace::Device::cuda
          : trace::on_gpu(*this) != nullptr;
  return is_on_gpu ? "cuda" : "cpu";
}

Array Array::to_device(std::string_view device, Location where) const {
  detail::note(where);
  const trace::Device chosen = trace::device_named(device);
  if (!trace::is_traced(*this)) return trace::moved_to(chosen, *this);
  trace::type_of(*this);
  trace::Trace::current()->device_choice().request(chosen);
  return *this;
}

Array Array::block_until_ready(Location where) const {
  detail::note(where);
  if (trace::on_gpu(*this)) cuda::Session(trace::here()).wait();
  return *this;
}

}  // namespace adjoin
