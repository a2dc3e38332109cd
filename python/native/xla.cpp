// Lets XLA call our machine code on its own buffers, with no Python in between.
//
// A call in XLA's program names its function by a number. XLA looks that up when it compiles the
// program, and from then on keeps the function alive as the call's state.
#include <mutex>
#include <unordered_map>

#include <pmmintrin.h>
#include "api/interop.h"
#include "convert.h"
#include "xla_abi.h"

namespace adjoin::python {
namespace {

using Code = std::shared_ptr<const interop::BufferFunction>;

struct Registry {
  std::mutex mutex;
  std::unordered_map<std::int64_t, std::weak_ptr<const interop::BufferFunction>> functions;
  /// XLA fills these in. Its plug-in for the GPU is a copy of its own, with other numbers.
  std::array<std::int64_t, 2> state_types = {};
  xla::TypeInfo state_info{{sizeof(xla::TypeInfo)},
                           [](void* state) { delete static_cast<Code*>(state); }};
};

Registry& registry() {
  static auto& only = *new Registry;
  return only;
}

class ForeignFunction {
 public:
  /// Each of `parameters` is (dtype, shape).
  ForeignFunction(std::int64_t number, nb::handle function, nb::handle parameters,
                  nb::handle donated, bool is_for_gpu)
      : number_(number) {
    std::vector<interop::Elements> types;
    for (const nb::handle parameter : parameters)
      types.push_back(
          {convert<DType>(parameter[0]), convert<std::vector<std::int64_t>>(parameter[1])});
    const auto flat = [&](const std::vector<Array>& arrays) {
      const WithGil gil;
      return convert<std::vector<Array>>(function(to_python(arrays)));
    };
    const auto given = convert<std::vector<int>>(donated);
    code_ = without_gil([&] {
      return std::make_shared<const interop::BufferFunction>(
          interop::compile_for_buffers(flat, types, {given.begin(), given.end()}, is_for_gpu));
    });
    const std::scoped_lock lock(registry().mutex);
    registry().functions[number] = code_;
  }
  ForeignFunction(const ForeignFunction&) = delete;
  ForeignFunction& operator=(const ForeignFunction&) = delete;
  ForeignFunction(ForeignFunction&&) = delete;
  ForeignFunction& operator=(ForeignFunction&&) = delete;
  ~ForeignFunction() {
    const std::scoped_lock lock(registry().mutex);
    registry().functions.erase(number_);
  }

  /// From arguments to the results that are built in them.
  nb::dict aliases() const {
    nb::dict pairs;
    for (std::size_t k = 0; k < code_->overwritten.size(); ++k) {
      if (code_->overwritten[k] >= 0) pairs[nb::int_(code_->overwritten[k])] = k;
    }
    return pairs;
  }

 private:
  std::int64_t number_;
  Code code_;
};

xla::Error* error_in(const xla::CallFrame& frame, const char* message) {
  xla::ErrorArguments arguments{{sizeof(arguments)}, message, xla::unknown_error};
  return frame.api->create_error(&arguments);
}

xla::StateArguments state_arguments(const xla::CallFrame& frame, bool is_on_gpu) {
  return {{sizeof(xla::StateArguments)},
          frame.context,
          xla::instantiation,
          &registry().state_types.at(is_on_gpu),
          nullptr};
}

/// XLA calls each handler once to ask about it.
bool answers_a_query(const xla::CallFrame& frame, std::int64_t state_type) {
  xla::Extension* extension = frame.header.extension;
  if (!extension || extension->type != xla::metadata_extension) return false;
  xla::Metadata& metadata = *reinterpret_cast<xla::MetadataExtension*>(extension)->metadata;
  metadata.version = {{sizeof(xla::Version)}, xla::major_version, xla::minor_version};
  metadata.traits = 0;
  metadata.state_type = state_type;
  return true;
}

template <bool is_on_gpu>
xla::Error* instantiate(xla::CallFrame* frame) noexcept {
  if (answers_a_query(*frame, registry().state_types[is_on_gpu])) return nullptr;
  const std::int64_t number = *static_cast<std::int64_t*>(frame->attributes.values[0]->value);
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().functions.find(number);
  const Code code = found == registry().functions.end() ? nullptr : found->second.lock();
  if (!code)
    return error_in(*frame, "Adjoin compiled this function in another process; compile it again");
  xla::StateArguments arguments = state_arguments(*frame, is_on_gpu);
  arguments.state = std::make_unique<Code>(code).release();
  return frame->api->set_state(&arguments);
}

template <class Pointer>
std::vector<Pointer> pointers_of(const xla::Buffers& buffers) {
  std::vector<Pointer> pointers(buffers.count);
  for (std::int64_t k = 0; k < buffers.count; ++k) pointers[k] = buffers.buffers[k]->data;
  return pointers;
}

/// XLA flushes subnormal numbers on its own thread. Ours do not, so bits would depend on how work
/// is shared out, and a thread that started here would go on flushing for every later call.
class KeepingSubnormals {
 public:
  KeepingSubnormals() { _mm_setcsr(outer_ & ~(_MM_FLUSH_ZERO_MASK | _MM_DENORMALS_ZERO_MASK)); }
  KeepingSubnormals(const KeepingSubnormals&) = delete;
  KeepingSubnormals& operator=(const KeepingSubnormals&) = delete;
  KeepingSubnormals(KeepingSubnormals&&) = delete;
  KeepingSubnormals& operator=(KeepingSubnormals&&) = delete;
  ~KeepingSubnormals() { _mm_setcsr(outer_); }

 private:
  unsigned outer_ = _mm_getcsr();
};

xla::Error* find_stream(const xla::CallFrame& frame, std::uintptr_t& stream) {
  xla::DeviceArguments device{{sizeof(device)}, frame.context, 0};
  if (xla::Error* error = frame.api->get_device(&device)) return error;
  if (device.ordinal != 0)
    return error_in(frame, "Adjoin uses only the first GPU; choose that with CUDA_VISIBLE_DEVICES");
  xla::StreamArguments arguments{{sizeof(arguments)}, frame.context, 0};
  xla::Error* error = frame.api->get_stream(&arguments);
  stream = arguments.stream;
  return error;
}

template <bool is_on_gpu>
xla::Error* execute(xla::CallFrame* frame) noexcept {
  if (answers_a_query(*frame, 0)) return nullptr;
  xla::StateArguments arguments = state_arguments(*frame, is_on_gpu);
  if (xla::Error* error = frame->api->get_state(&arguments)) return error;
  std::uintptr_t stream = 0;
  if (xla::Error* error = is_on_gpu ? find_stream(*frame, stream) : nullptr) return error;
  try {
    const KeepingSubnormals keeping;
    (*static_cast<Code*>(arguments.state))
        ->run(pointers_of<const void*>(frame->arguments), pointers_of<void*>(frame->results),
              stream);
    return nullptr;
  } catch (const std::exception& error) {
    return error_in(*frame, error.what());
  }
}

}  // namespace

void bind_xla(nb::module_& module) {
  nb::class_<ForeignFunction>(module, "ForeignFunction")
      .def(nb::init<std::int64_t, nb::handle, nb::handle, nb::handle, bool>())
      .def("aliases", &ForeignFunction::aliases);
  module.def("assume_line", assume_line, nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  module.def("xla_capsules", [](bool is_on_gpu) {
    nb::dict capsules;
    capsules["instantiate"] =
        nb::capsule(reinterpret_cast<void*>(is_on_gpu ? instantiate<true> : instantiate<false>));
    capsules["execute"] =
        nb::capsule(reinterpret_cast<void*>(is_on_gpu ? execute<true> : execute<false>));
    capsules["type_id"] = nb::capsule(&registry().state_types.at(is_on_gpu));
    capsules["type_info"] = nb::capsule(&registry().state_info);
    return capsules;
  });
}

}  // namespace adjoin::python
