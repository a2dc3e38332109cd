// What the bindings for another language need to know about arrays. It includes nothing of the IR.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include <span>
#include "adjoin/array.h"

namespace adjoin::interop {

/// Elements in memory, which stay valid for as long as `owner` lives.
struct Elements {
  DType dtype = DType::f64;
  std::vector<std::int64_t> shape;
  /// In elements. Empty means row-major.
  std::vector<std::int64_t> strides;
  const void* data = nullptr;
  std::shared_ptr<const void> owner;
  bool is_on_gpu = false;
};

/// A view that keeps its memory alive.
Array borrow(Elements elements);
/// Without a copy, unless the array is traced or on the GPU. Throws TraceError, which says that the
/// array was `used_as` something, if it has no value yet.
Elements elements_of(const Array& array, std::string_view used_as);

/// Machine code that reads and writes dense memory of its caller's. Any thread may call it.
struct BufferFunction {
  /// On the GPU, the work follows what is queued on `stream`, and what is queued later follows it.
  std::function<void(std::vector<const void*>, std::span<void* const>, std::uintptr_t stream)> run;
  /// For each result, the donated argument whose memory it must be given, or else -1.
  std::vector<std::int64_t> overwritten;
};
/// Of the `parameters`, only types and shapes count. The results must have constant shapes.
BufferFunction compile_for_buffers(
    const std::function<std::vector<Array>(const std::vector<Array>&)>& function,
    std::vector<Elements> parameters, const std::vector<std::size_t>& donated, bool is_for_gpu);

bool has_gpu();
/// Whether the array is concrete and on the GPU.
bool is_on_gpu(const Array& array);
/// The handle of the stream that all work on the GPU goes to.
std::uintptr_t gpu_stream();
/// The elements of an array that `is_on_gpu`. If `stream` is not zero, it waits until they are
/// computed.
Elements gpu_elements_of(const Array& array, bool is_copy, std::uintptr_t stream);

/// The same value, but not in borrowed memory, and not affected if `array` is donated.
Array independent(const Array& array);

/// A concrete i64, f64 or c128 array, made weak so that it adopts the type of the other operand.
Array weakened(const Array& array);

bool is_profiling();
bool is_logging_compiles();
bool is_tracing();
bool is_traced(const Array& array);
bool is_weak(const Array& array);
/// Whether it is concrete, or traced with a value that can be asked for now.
bool has_value(const Array& array);
/// As the IR spells it, such as "f64[3]".
std::string type_text(const Array& array);

/// Whether a derivative can flow into `array` from the arguments of a function being traced.
bool carries_derivative(const Array& array);
/// Whether the trace computes `array` from any of `sources`.
bool depends_on(const Array& array, const std::vector<Array>& sources);

}  // namespace adjoin::interop
