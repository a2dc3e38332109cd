// The elements of tensors, within a model's file or beside it.
#include <algorithm>
#include <charconv>
#include <cstring>

#include "adjoin/elementwise.h"
#include "adjoin/files.h"
#include "files/file_io.h"
#include "onnx/proto/proto.h"
#include "trace/tracer.h"

namespace adjoin::onnx {
namespace {

namespace fs = std::filesystem;
using runtime::Tensor;

class TensorReader {
 public:
  TensorReader(const pb::TensorProto& proto, const Origin& origin)
      : proto_(proto),
        origin_(origin),
        what_(fmt::format("{}: the tensor '{}'", origin.file, proto.name())),
        dtype_(to_dtype(proto.data_type(), {}, what_)),
        shape_(proto.dims().begin(), proto.dims().end()) {}

  Tensor read() const {
    if (proto_.data_location() == pb::TensorProto::EXTERNAL) return read_external();
    if (proto_.has_raw_data()) {
      Tensor tensor = allocate(proto_.raw_data().size());
      std::ranges::copy(proto_.raw_data(), reinterpret_cast<char*>(tensor.data()));
      return tensor;
    }
    switch (dtype_) {
      case DType::f32: return read_list(proto_.float_data());
      case DType::f64: return read_list(proto_.double_data());
      case DType::i64: return read_list(proto_.int64_data());
      case DType::u32:
      case DType::u64: return read_list(proto_.uint64_data());
      default: return read_list(proto_.int32_data());
    }
  }

 private:
  /// In floating point, so that sizes from a damaged file cannot overflow the product.
  double declared_bytes() const {
    auto bytes = static_cast<double>(byte_size(dtype_));
    for (const std::int64_t size : shape_) {
      if (size < 0) {
        reject(ErrorKind::shape, "{} declares the size {}; the file is damaged, so export it again",
               what_, size);
      }
      bytes *= static_cast<double>(size);
    }
    return bytes;
  }

  /// Compares the sizes first, so that a false declaration cannot ask for much memory.
  Tensor allocate(std::uint64_t bytes) const {
    if (declared_bytes() != static_cast<double>(bytes)) {
      const TensorInfo declared{"", dtype_, std::vector<Dimension>(shape_.begin(), shape_.end())};
      reject(ErrorKind::shape,
             "{} is declared as {}, which takes {:.0f} bytes, but its data has {}; the file is "
             "damaged, so export it again",
             what_, describe(declared), declared_bytes(), bytes);
    }
    return {dtype_, shape_, trace::here()};
  }

  /// A narrow element is the low bytes of its entry.
  template <class List>
  Tensor read_list(const List& entries) const {
    const std::int64_t width = byte_size(dtype_);
    Tensor tensor = allocate(entries.size() * width);
    for (int k = 0; k < entries.size(); ++k)
      std::memcpy(tensor.data() + (k * width), &entries[k], width);
    return tensor;
  }

  std::optional<std::string> external(std::string_view key) const {
    for (const pb::StringStringEntryProto& entry : proto_.external_data()) {
      if (entry.key() == key) return entry.value();
    }
    return std::nullopt;
  }

  std::optional<std::uint64_t> external_number(std::string_view key) const {
    const std::optional<std::string> text = external(key);
    if (!text) return std::nullopt;
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), number);
    if (error != std::errc() || end != text->data() + text->size()) {
      reject(ErrorKind::value,
             "{} has '{}' as the {} of its external data; it must be a number of bytes", what_,
             *text, key);
    }
    return number;
  }

  /// A model hub's cache holds symbolic links to both files, so the folder of the model's link
  /// target is allowed too.
  bool is_beside_model(const fs::path& file) const {
    std::error_code ignored;
    const fs::path real = fs::weakly_canonical(file, ignored);
    const auto lies_in = [&](const fs::path& folder) {
      return !folder.empty() && std::ranges::mismatch(folder, real).in1 == folder.end();
    };
    return lies_in(fs::canonical(origin_.path.parent_path(), ignored)) ||
           lies_in(fs::canonical(origin_.path, ignored).parent_path());
  }

  fs::path external_file() const {
    const fs::path location = external("location").value_or("");
    if (origin_.path.empty()) {
      reject(ErrorKind::value,
             "{} has its data in the file '{}', and a model given as bytes has no folder; load it "
             "from its path",
             what_, location.string());
    }
    fs::path file = origin_.path.parent_path() / location;
    if (location.is_absolute() || !is_beside_model(file)) {
      reject(ErrorKind::value,
             "{} has its data in '{}', which lies outside the model's folder; move the data beside "
             "the model, and give its relative path",
             what_, location.string());
    }
    if (std::error_code ignored; !fs::is_regular_file(file, ignored)) {
      throw FileError(
          trace::here(),
          fmt::format(
              "{} has its data in '{}', which is missing; copy that file along with the model",
              what_, file.string()));
    }
    return file;
  }

  Tensor read_external() const {
    const files::InputFile file(external_file(), trace::here());
    const std::uint64_t size = file.size();
    const std::uint64_t offset = external_number("offset").value_or(0);
    const std::optional<std::uint64_t> length = external_number("length");
    const double needed = length ? static_cast<double>(*length) : declared_bytes();
    if (offset > size || needed > static_cast<double>(size - offset)) {
      reject(ErrorKind::value,
             "{} needs {:.0f} bytes from position {} of '{}', which has only {}; that file is "
             "truncated or a Git LFS pointer, so fetch it again",
             what_, needed, offset, file.path().string(), size);
    }
    Tensor tensor = allocate(static_cast<std::uint64_t>(needed));
    file.read(static_cast<std::int64_t>(offset), std::span(tensor.data(), tensor.bytes()));
    return tensor;
  }

  const pb::TensorProto& proto_;
  const Origin& origin_;
  std::string what_;
  DType dtype_;
  runtime::Extents shape_;
};

}  // namespace

Array read_tensor(const pb::TensorProto& tensor, const Origin& origin) {
  const Tensor elements = TensorReader(tensor, origin).read();
  if (elements.dtype() == DType::boolean) {
    for (std::byte& flag : std::span(elements.data(), elements.size()))
      flag = static_cast<std::byte>(flag != std::byte{0});
  }
  const trace::Trace::Suspension at_once;
  return astype(trace::concrete(elements), to_dtype(tensor.data_type(), origin.options, ""));
}

void drop_elements(pb::TensorProto& tensor) {
  // Clearing a field would keep its memory.
  pb::TensorProto empty;
  empty.set_name(tensor.name());
  empty.set_data_type(tensor.data_type());
  *empty.mutable_dims() = tensor.dims();
  *empty.mutable_metadata_props() = tensor.metadata_props();
  if (tensor.has_doc_string()) empty.set_doc_string(tensor.doc_string());
  tensor.Swap(&empty);
}

std::string bytes_for(const pb::TensorProto& tensor, const Array& array) {
  const trace::Trace::Suspension at_once;
  const Tensor elements = trace::tensor_of(astype(array, to_dtype(tensor.data_type(), {}, "")));
  return {reinterpret_cast<const char*>(elements.data()),
          static_cast<std::size_t>(elements.bytes())};
}

}  // namespace adjoin::onnx
