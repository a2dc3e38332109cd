// safetensors: the length of a JSON header, that header, and then the elements with no gaps.
#include <simdjson.h>

#include <algorithm>

#include "adjoin/detail/json.h"
#include "files/formats.h"

namespace adjoin::files {
namespace {

namespace dom = simdjson::dom;
using detail::Json;

/// The format's own limit.
constexpr std::uint64_t longest_safetensors_header = 100'000'000;
constexpr int length_bytes = 8;
constexpr std::string_view metadata_key = "__metadata__";

std::string safetensors_type_code(DType dtype) {
  std::string code(name(dtype));
  for (char& letter : code) letter = static_cast<char>(std::toupper(letter));
  return code;
}

struct Entry {
  std::string name;
  Layout layout;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

struct Header {
  std::vector<Entry> entries;
  TextMap metadata;
  std::int64_t data_offset = 0;
};

Extents integers(dom::array list) {
  Extents values;
  for (const dom::element item : list) values.push_back(std::int64_t(item));
  return values;
}

Entry read_entry(const InputFile& file, std::string_view key, dom::element description) {
  const auto code = std::string_view(description["dtype"]);
  const auto* const dtype = std::ranges::find(array_dtypes, code, safetensors_type_code);
  if (dtype == array_dtypes.end()) {
    file.reject("{} has the element type {}, which Adjoin lacks; save it as F32 or BF16",
                excerpt(key), excerpt(code));
  }
  const Layout layout{*dtype, integers(description["shape"])};
  const Extents range = integers(description["data_offsets"]);
  if (range.size() != 2 || range[0] < 0 || range[1] < range[0] ||
      range[1] - range[0] != layout.bytes(file)) {
    file.reject("the data_offsets of {} do not fit its shape; copy or save the file again",
                excerpt(key));
  }
  return {std::string(key), layout, range[0], range[1]};
}

Header read_header(const InputFile& file) {
  const std::uint64_t length = little_endian(file.text(0, length_bytes), 0, length_bytes);
  if (length > longest_safetensors_header) {
    file.reject("its header has {} bytes, and {} is the limit; copy or save it again", length,
                longest_safetensors_header);
  }
  const std::string text = file.text(length_bytes, static_cast<std::int64_t>(length));
  Header header{.data_offset = length_bytes + std::ssize(text)};
  try {
    dom::parser parser;
    for (const auto [key, value] : dom::object(parser.parse(text))) {
      if (key != metadata_key) {
        header.entries.push_back(read_entry(file, key, value));
      } else if (!value.is_null()) {
        for (const auto [label, note] : dom::object(value)) {
          header.metadata.emplace(label, std::string_view(note));
        }
      }
    }
  } catch (const simdjson::simdjson_error& error) {
    file.reject("its safetensors header is damaged ({}); copy or save it again", error.what());
  }
  return header;
}

}  // namespace

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

NamedTensors read_safetensors(const InputFile& file) {
  Header header = read_header(file);
  std::ranges::sort(header.entries, {},
                    [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  std::int64_t covered = 0;
  for (const Entry& entry : header.entries) {
    if (entry.begin != covered) {
      file.reject("the data of {} overlaps another array's or follows a gap; save the file again",
                  excerpt(entry.name));
    }
    covered = entry.end;
  }
  file.require(header.data_offset, covered);
  Stream stream(file, header.data_offset, file.size() - header.data_offset, Compression::none);
  NamedTensors tensors;
  for (const Entry& entry : header.entries)
    tensors.emplace_back(entry.name, entry.layout.read(stream));
  stream.expect_end();
  return tensors;
}

TextMap read_safetensors_metadata(const InputFile& file) { return read_header(file).metadata; }

void write_safetensors(AtomicFile& file, NamedTensors tensors, const TextMap& metadata,
                       Location where) {
  Json::Fields entries;
  if (!metadata.empty())
    entries.emplace_back(metadata_key, Json::object({metadata.begin(), metadata.end()}));

  // The widest types come first, so that a reader that maps the file finds each one aligned.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& named) { return byte_size(named.second.dtype()); });
  std::int64_t offset = 0;
  for (const auto& [key, tensor] : tensors) {
    if (key == metadata_key) {
      fail(ErrorKind::value, where, "safetensors reserves the name {}; rename that array", key);
    }
    const std::vector<Json> shape(tensor.shape().begin(), tensor.shape().end());
    entries.emplace_back(
        key, Json::object({{"dtype", safetensors_type_code(tensor.dtype())},
                           {"shape", Json::list(shape)},
                           {"data_offsets", Json::list({offset, offset + tensor.bytes()})}}));
    offset += tensor.bytes();
  }
  std::string header = Json::object(entries).text();
  header.append((length_bytes - (header.size() % length_bytes)) % length_bytes, ' ');
  if (header.size() > longest_safetensors_header || !is_utf8(header)) {
    fail(ErrorKind::value, where,
         "names and metadata must be UTF-8 text of at most {} bytes in all; store other data as an "
         "array",
         longest_safetensors_header);
  }
  std::string length;
  append_little_endian(length, header.size(), length_bytes);
  file.write(length + header);
  for (const auto& named : tensors) file.write(bytes_of(named.second));
}

}  // namespace adjoin::files
