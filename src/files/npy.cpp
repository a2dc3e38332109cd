// NumPy's .npy: a Python dict that describes the array, and then its elements.
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "files/formats.h"

namespace adjoin::files {
namespace {

constexpr std::uint64_t longest_npy_header = 1 << 20;
constexpr std::size_t header_alignment = 64;

/// Such as "f4". NumPy has none for bf16.
std::string npy_type_code(DType dtype) {
  char kind = is_float(dtype) ? 'f' : 'i';
  if (is_unsigned_integer(dtype)) kind = 'u';
  if (dtype == DType::boolean) kind = 'b';
  if (is_complex(dtype)) kind = 'c';
  return fmt::format("{}{}", kind, byte_size(dtype));
}

std::string_view kind_in_words(std::string_view code) {
  if (code.starts_with('O')) return ", pickled objects";
  return code.starts_with('U') || code.starts_with('S') ? ", strings" : "";
}

class HeaderParser {
 public:
  HeaderParser(const Stream& stream, std::string_view header)
      : stream_(stream), header_(header), rest_(header) {}

  Layout parse() {
    std::set<std::string_view> keys;
    expect('{');
    while (!accept('}')) {
      const std::string_view key = string();
      expect(':');
      read_entry(key);
      keys.insert(key);
      accept(',');
    }
    if (keys.size() != 3) reject();
    return layout_;
  }

 private:
  void read_entry(std::string_view key) {
    if (key == "descr") {
      read_type();
    } else if (key == "fortran_order") {
      layout_.is_column_major = accept("True");
      if (!layout_.is_column_major && !accept("False")) reject();
    } else if (key == "shape") {
      read_shape();
    } else {
      reject();
    }
  }

  void read_type() {
    if (accept('[')) stream_.reject("it holds records; save each field as an array of its own");
    const std::string_view description = string();
    const std::string_view code = description.substr(description.find_first_of("<>|=") == 0);
    layout_.is_big_endian = description.starts_with('>');
    for (const DType dtype : array_dtypes) {
      layout_.dtype = dtype;
      if (dtype != DType::bf16 && code == npy_type_code(dtype)) return;
    }
    if (code == "V2") {
      stream_.reject(
          "its elements are two bytes of no stated type, which is how NumPy saves "
          "bfloat16; save them as safetensors, or as float32");
    }
    stream_.reject(
        "its elements have NumPy's type {}{}; save bool, integers, floats of up to 64 bits or "
        "complex numbers of those",
        excerpt(description), kind_in_words(code));
  }

  void read_shape() {
    expect('(');
    layout_.shape.clear();
    while (!accept(')')) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), size);
      if (error != std::errc()) reject();
      rest_ = {end, rest_.end()};
      layout_.shape.push_back(size);
      accept('L');  // Python 2's long integers.
      accept(',');
    }
  }

  std::string_view string() {
    const char quote = accept('"') ? '"' : '\'';
    if (quote == '\'') expect(quote);
    const std::size_t length = rest_.find(quote);
    if (length == std::string_view::npos) reject();
    const std::string_view contents = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return contents;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  bool accept(char token) { return accept(std::string_view(&token, 1)); }

  void expect(char token) {
    if (!accept(token)) reject();
  }

  [[noreturn]] void reject() const {
    stream_.reject("the header {} is damaged; copy or save the file again", excerpt(header_));
  }

  const Stream& stream_;
  std::string_view header_;
  std::string_view rest_;
  Layout layout_;
};

}  // namespace

Layout read_npy_header(Stream& stream) {
  if (stream.text(std::ssize(npy_magic)) != npy_magic) {
    stream.reject("this is not in NumPy's .npy format; save it with numpy.save");
  }
  const std::uint64_t version = little_endian(stream.text(2), 0, 1);
  if (version < 1 || version > 3) {
    stream.reject("it has version {} of the .npy format; save it as version 1, 2 or 3", version);
  }
  const int width = version == 1 ? 2 : 4;
  const std::uint64_t length = little_endian(stream.text(width), 0, width);
  if (length > longest_npy_header) {
    stream.reject("its header has {} bytes, and {} is the limit; copy or save it again", length,
                  longest_npy_header);
  }
  const std::string header = stream.text(static_cast<std::int64_t>(length));
  return HeaderParser(stream, header).parse();
}

Tensor read_npy(Stream& stream) {
  Tensor tensor = read_npy_header(stream).read(stream);
  stream.expect_end();
  return tensor;
}

std::string npy_header(const Tensor& tensor, Location where) {
  if (tensor.dtype() == DType::bf16) {
    fail(ErrorKind::type, where,
         "NumPy's formats have no bf16; save to .safetensors, or convert it to f32");
  }
  std::string description =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  byte_size(tensor.dtype()) == 1 ? '|' : '<', npy_type_code(tensor.dtype()),
                  fmt::join(tensor.shape(), ", "), tensor.rank() == 1 ? "," : "");
  std::string header(npy_magic);
  append_little_endian(header, 1, 2);
  const std::size_t unpadded = header.size() + 2 + description.size() + 1;
  description.append(header_alignment - (unpadded % header_alignment), ' ').push_back('\n');
  append_little_endian(header, description.size(), 2);
  return header + description;
}

}  // namespace adjoin::files
