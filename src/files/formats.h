// The formats of array files, on tensors.
#pragma once

#include <map>

#include "files/stream.h"
#include "runtime/tensor.h"

namespace adjoin::files {

using runtime::Extents;
using runtime::Tensor;
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;
using TextMap = std::map<std::string, std::string>;

/// NumPy has the same limit.
inline constexpr std::size_t most_axes = 64;

inline Bytes bytes_of(const Tensor& tensor) {
  return {tensor.data(), static_cast<std::size_t>(tensor.bytes())};
}

/// How an array's elements are stored.
struct Layout {
  DType dtype = DType::f64;
  Extents shape;
  bool is_big_endian = false;
  bool is_column_major = false;

  /// The size of the elements. Throws ValueError if it is more than any file could hold.
  std::int64_t bytes(const InputFile& file) const;
  /// Converts elements in place from their stored form, such as big-endian, to this machine's.
  void make_native(const Tensor& elements) const;
  Tensor read(Stream& stream) const;
};

inline constexpr std::string_view npy_magic = "\x93NUMPY";
Layout read_npy_header(Stream& stream);
/// Reads to the end of the stream.
Tensor read_npy(Stream& stream);
std::string npy_header(const Tensor& tensor, Location where);

NamedTensors read_npz(const InputFile& file);
void write_npz(AtomicFile& file, const NamedTensors& tensors, Location where);

NamedTensors read_safetensors(const InputFile& file);
TextMap read_safetensors_metadata(const InputFile& file);
void write_safetensors(AtomicFile& file, NamedTensors tensors, const TextMap& metadata,
                       Location where);

bool is_utf8(std::string_view text);

}  // namespace adjoin::files
