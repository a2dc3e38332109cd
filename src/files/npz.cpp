// NumPy's .npz: a zip archive of .npy files.
#include <algorithm>

#include "files/formats.h"

namespace adjoin::files {
namespace {

constexpr std::string_view local_signature = "PK\3\4";
constexpr std::string_view entry_signature = "PK\1\2";
constexpr std::string_view end_signature = "PK\5\6";
constexpr std::string_view end64_signature = "PK\6\6";
constexpr std::string_view locator_signature = "PK\6\7";
constexpr std::int64_t local_size = 30;
constexpr std::int64_t entry_size = 46;
constexpr std::int64_t end_size = 22;
constexpr std::int64_t end64_size = 56;
constexpr std::int64_t locator_size = 20;

// A field of all ones means that the real number is in a zip64 record.
constexpr std::int64_t full16 = 0xffff;
constexpr std::int64_t full32 = 0xffffffff;
constexpr std::int64_t zip64_tag = 1;
constexpr std::int64_t zip64_version = 45;
constexpr std::int64_t encrypted_flag = 1;
constexpr std::int64_t utf8_flag = 0x800;
constexpr std::int64_t stored = 0;
constexpr std::int64_t deflated = 8;
/// 1 January 1980, so that the same arrays give the same bytes.
constexpr std::int64_t earliest_date = 0x21;
constexpr std::string_view extension = ".npy";

std::int64_t field(std::string_view record, std::size_t offset, int width) {
  return static_cast<std::int64_t>(little_endian(record, offset, width));
}

[[noreturn]] void reject_archive(const InputFile& file) {
  file.reject("the zip archive is damaged or cut short; copy or save it again");
}

std::string record_at(const InputFile& file, std::int64_t offset, std::string_view signature,
                      std::int64_t size) {
  if (!file.has_at(offset, signature)) reject_archive(file);
  return file.text(offset, size);
}

struct Member {
  std::string name;
  std::int64_t flags = 0;
  std::int64_t method = 0;
  std::int64_t checksum = 0;
  std::int64_t packed_size = 0;
  std::int64_t size = 0;
  std::int64_t offset = 0;
};

/// Where the list of members starts and ends.
std::pair<std::int64_t, std::int64_t> find_directory(const InputFile& file) {
  const std::int64_t tail_start = std::max<std::int64_t>(0, file.size() - end_size - full16);
  const std::string tail = file.text(tail_start, file.size() - tail_start);
  const std::size_t found = std::ssize(tail) < end_size
                                ? std::string::npos
                                : tail.rfind(end_signature, tail.size() - end_size);
  if (found == std::string::npos) reject_archive(file);
  std::int64_t size = field(tail, found + 12, 4);
  std::int64_t start = field(tail, found + 16, 4);
  const std::int64_t locator = tail_start + static_cast<std::int64_t>(found) - locator_size;
  if (file.has_at(locator, locator_signature)) {
    const std::int64_t offset = field(file.text(locator, locator_size), 8, 8);
    const std::string end = record_at(file, offset, end64_signature, end64_size);
    size = field(end, 40, 8);
    start = field(end, 48, 8);
  }
  file.require(start, size);
  return {start, start + size};
}

void read_zip64_numbers(const InputFile& file, std::string_view extras, Member& member) {
  while (extras.size() >= 4) {
    std::string_view numbers = extras.substr(4, field(extras, 2, 2));
    const bool is_zip64 = field(extras, 0, 2) == zip64_tag;
    extras.remove_prefix(4 + numbers.size());
    if (!is_zip64) continue;
    for (std::int64_t* number : {&member.size, &member.packed_size, &member.offset}) {
      if (*number != full32) continue;
      if (numbers.size() < 8) reject_archive(file);
      *number = field(numbers, 0, 8);
      numbers.remove_prefix(8);
    }
  }
}

std::vector<Member> list_members(const InputFile& file) {
  std::vector<Member> members;
  auto [at, end] = find_directory(file);
  while (at < end) {
    const std::string entry = record_at(file, at, entry_signature, entry_size);
    Member member{.name = file.text(at + entry_size, field(entry, 28, 2)),
                  .flags = field(entry, 8, 2),
                  .method = field(entry, 10, 2),
                  .checksum = field(entry, 16, 4),
                  .packed_size = field(entry, 20, 4),
                  .size = field(entry, 24, 4),
                  .offset = field(entry, 42, 4)};
    at += entry_size + std::ssize(member.name);
    read_zip64_numbers(file, file.text(at, field(entry, 30, 2)), member);
    at += field(entry, 30, 2) + field(entry, 32, 2);
    members.push_back(std::move(member));
  }
  return members;
}

Tensor read_member(const InputFile& file, const Member& member) {
  if ((member.flags & encrypted_flag) != 0 ||
      (member.method != stored && member.method != deflated)) {
    file.reject(
        "{} is encrypted, or compressed otherwise than by deflate; save it with "
        "numpy.savez or savez_compressed",
        excerpt(member.name));
  }
  const std::string local = record_at(file, member.offset, local_signature, local_size);
  Stream stream(file, member.offset + local_size + field(local, 26, 2) + field(local, 28, 2),
                member.packed_size,
                member.method == deflated ? Compression::deflate : Compression::none);
  stream.set_member(member.name);
  stream.start_checksum();
  Tensor tensor = read_npy(stream);
  if (stream.checksum() != member.checksum) {
    file.reject("the checksum of {} is wrong; copy or save the file again", excerpt(member.name));
  }
  return tensor;
}

/// A record, from the values and widths of its fields.
std::string packed(std::string_view signature,
                   std::initializer_list<std::pair<std::int64_t, int>> fields) {
  std::string record(signature);
  for (const auto& [value, width] : fields) append_little_endian(record, value, width);
  return record;
}

}  // namespace

NamedTensors read_npz(const InputFile& file) {
  NamedTensors tensors;
  for (const Member& member : list_members(file)) {
    const std::string_view name = member.name;
    // Folders, and what macOS adds to an archive.
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(".pkl")) {
      file.reject("this is a pickle, as torch.save writes; save the weights as safetensors");
    }
    if (!name.ends_with(extension) || !is_utf8(name)) {
      file.reject("it holds {}, which is not an array; save it with numpy.savez", excerpt(name));
    }
    tensors.emplace_back(name.substr(0, name.size() - extension.size()), read_member(file, member));
  }
  return tensors;
}

// Sizes and offsets always go in zip64 records, so that large files take no other path.
void write_npz(AtomicFile& file, const NamedTensors& tensors, Location where) {
  std::string directory;
  for (const auto& [key, tensor] : tensors) {
    const std::string name = key + std::string(extension);
    if (std::ssize(name) > full16 || name.find('\0') != std::string::npos) {
      fail(ErrorKind::value, where, "a zip archive cannot hold the name {}; rename it",
           excerpt(key));
    }
    const std::string header = npy_header(tensor, where);
    const std::int64_t size = std::ssize(header) + tensor.bytes();
    const std::uint32_t checksum =
        add_to_checksum(add_to_checksum(0, std::as_bytes(std::span(header))), bytes_of(tensor));
    const std::string shared = packed("", {{zip64_version, 2},
                                           {utf8_flag, 2},
                                           {stored, 2},
                                           {0, 2},
                                           {earliest_date, 2},
                                           {checksum, 4},
                                           {full32, 4},
                                           {full32, 4},
                                           {std::ssize(name), 2}});
    const std::string sizes = packed("", {{size, 8}, {size, 8}});
    directory += packed(entry_signature, {{zip64_version, 2}}) + shared;
    directory += packed("", {{28, 2}, {0, 2}, {0, 2}, {0, 2}, {0, 4}, {full32, 4}}) + name;
    directory += packed("", {{zip64_tag, 2}, {24, 2}}) + sizes + packed("", {{file.size(), 8}});
    file.write(fmt::format("{}{}{}{}{}{}{}", local_signature, shared, packed("", {{20, 2}}), name,
                           packed("", {{zip64_tag, 2}, {16, 2}}), sizes, header));
    file.write(bytes_of(tensor));
  }
  const std::int64_t start = file.size();
  const std::int64_t count = std::ssize(tensors);
  const std::int64_t size = std::ssize(directory);
  file.write(directory);
  // NumPy recognises an empty archive only if it starts with the plain end record, not the zip64
  // one.
  if (count > 0) {
    file.write(packed(end64_signature, {{end64_size - 12, 8},
                                        {zip64_version, 2},
                                        {zip64_version, 2},
                                        {0, 4},
                                        {0, 4},
                                        {count, 8},
                                        {count, 8},
                                        {size, 8},
                                        {start, 8}}));
    file.write(packed(locator_signature, {{0, 4}, {start + size, 8}, {1, 4}}));
  }
  const std::int64_t short_count = std::min(count, full16);
  file.write(packed(end_signature, {{0, 2},
                                    {0, 2},
                                    {short_count, 2},
                                    {short_count, 2},
                                    {std::min(size, full32), 4},
                                    {std::min(start, full32), 4},
                                    {0, 2}}));
}

}  // namespace adjoin::files
