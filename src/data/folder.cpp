// Samples from a folder of images.
#include <fmt/ranges.h>

#include <algorithm>

#include "adjoin/files.h"
#include "data/decode.h"

namespace adjoin::data {
namespace {

namespace fs = std::filesystem;

constexpr std::array readable_extensions = {".jpg", ".jpeg", ".jpe", ".jfif", ".png"};
constexpr std::array other_extensions = {
    ".apng", ".arw", ".avif", ".bmp",  ".cr2", ".cr3", ".dcm",  ".dib", ".dng", ".exr",
    ".gif",  ".hdr", ".heic", ".heif", ".j2k", ".jp2", ".jxl",  ".mpo", ".nef", ".pbm",
    ".pgm",  ".pnm", ".ppm",  ".psd",  ".tga", ".tif", ".tiff", ".webp"};

/// The subfolders and images in a folder, sorted bytewise by name.
struct Listing {
  explicit Listing(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      // Skip hidden files, and macOS's attribute files, which are named like the images.
      if (name.starts_with('.') || name == "__MACOSX") continue;
      const std::string extension = files::lower_case_extension(name);
      std::error_code unreadable;
      if (entry->is_directory(unreadable)) {
        folders.push_back(name);
      } else if (std::ranges::count(readable_extensions, extension) > 0) {
        images.push_back(name);
      } else if (std::ranges::count(other_extensions, extension) > 0) {
        others.push_back(name);
      }
    }
    if (error) files::fail_to("list", folder, error.value(), trace::here());
    std::ranges::sort(folders);
    std::ranges::sort(images);
    std::ranges::sort(others);
  }

  std::vector<std::string> folders;
  std::vector<std::string> images;
  /// Pictures in formats that are not read.
  std::vector<std::string> others;
};

/// The names of the images, end to end so that millions of them take little memory.
class Catalogue {
 public:
  explicit Catalogue(fs::path root) : root_(std::move(root)) {}

  void add(const fs::path& folder, const Listing& listing, std::int64_t label) {
    for (const std::string& name : listing.others) {
      if (others_++ < most_named) first_others_.push_back(folder / name);
    }
    if (listing.images.empty()) return;
    groups_.push_back({size(), folder, label});
    for (const std::string& name : listing.images) starts_.push_back((names_ += name).size());
  }

  void add_all_below(const fs::path& folder, std::int64_t label) {
    // A link can lead back to a folder above it.
    for (fs::path above = folder; !above.empty();) {
      above = above.parent_path();
      std::error_code error;
      if (fs::equivalent(root_ / above, root_ / folder, error)) return;
    }
    const Listing listing(root_ / folder);
    add(folder, listing, label);
    for (const std::string& name : listing.folders) add_all_below(folder / name, label);
  }

  std::int64_t size() const { return std::ssize(starts_) - 1; }

  std::int64_t others() const { return others_; }

  [[noreturn]] void reject_others() const {
    reject(ErrorKind::value,
           "{} has pictures that are neither JPEG nor PNG: {}{}; convert them to one of those, or "
           "pass skip_damaged to do without them",
           root_.string(), fmt::join(first_others_, ", "),
           others_ > most_named ? fmt::format(" and {} more", others_ - most_named) : "");
  }

  std::pair<fs::path, std::int64_t> path_and_label(std::int64_t index) const {
    const Group& group = *std::prev(std::ranges::upper_bound(groups_, index, {}, &Group::first));
    return {
        root_ / group.folder / names_.substr(starts_[index], starts_[index + 1] - starts_[index]),
        group.label};
  }

  /// A hash of the relative names and labels, so it does not change when the folder is moved.
  std::uint64_t fingerprint() const {
    std::uint64_t hash = 0;
    for (const unsigned char letter : names_) hash = mix(hash, letter);
    for (const Group& group : groups_) hash = mix(mix(hash, group.first), group.label);
    return hash;
  }

 private:
  static constexpr std::int64_t most_named = 10;

  struct Group {
    std::int64_t first;
    fs::path folder;
    std::int64_t label;
  };

  fs::path root_;
  std::vector<Group> groups_;
  std::string names_;
  std::vector<std::size_t> starts_ = {0};
  std::int64_t others_ = 0;
  std::vector<std::string> first_others_;
};

Item read_image(const Catalogue& catalogue, const ImageOptions& options, const Request& request,
                Location where) {
  const auto [path, label] = catalogue.path_and_label(request.index);
  try {
    const Tensor image =
        decode_image(files::InputFile(path, where), options.channels, request.wanted);
    return {.arrays = {image, Tensor(runtime::Scalar::from_int(DType::i64, label))},
            .is_cropped = request.wanted != nullptr,
            .origin = path};
  } catch (const ValueError&) {
    // A file that cannot be read at all is not skipped: that may be a temporary fault of the disk.
    if (!options.skip_damaged) throw;
    return {.rows = 0, .skipped = 1};
  }
}

}  // namespace

Dataset from_images(const fs::path& folder, const ImageOptions& options, Location where) {
  detail::note(where);
  if (options.channels != 1 && options.channels != 3) {
    reject(ErrorKind::value, "images cannot have {} channels; give 3 for RGB, or 1 for grey",
           options.channels);
  }
  Listing top(folder);
  // The working folder may change while the images are still being read.
  const auto catalogue = std::make_shared<Catalogue>(fs::absolute(folder));
  for (std::int64_t label = 0; label < std::ssize(top.folders); ++label) {
    catalogue->add_all_below(top.folders[label], label);
  }
  if (catalogue->size() == 0) {
    top.folders.clear();
    catalogue->add({}, top, 0);
  }
  if (catalogue->others() > 0 && !options.skip_damaged) catalogue->reject_others();
  if (catalogue->size() == 0) {
    reject(ErrorKind::value,
           "{} has no JPEG or PNG files; give the folder that has a subfolder for each class",
           folder.string());
  }
  Pipeline pipeline =
      source({{DType::u8, {options.channels, varies, varies}}, {DType::i64, {}}}, catalogue->size(),
             [catalogue, options, at = trace::here()](const Request& request) {
               Item item = read_image(*catalogue, options, request, at);
               // Images in unsupported formats have no index, so sample 0 reports them all as
               // skipped.
               if (request.index == 0) item.skipped += catalogue->others();
               return item;
             });
  pipeline.may_skip = options.skip_damaged;
  pipeline.fingerprint = mix(pipeline.fingerprint, catalogue->fingerprint());
  pipeline.classes = std::move(top.folders);
  return Dataset(std::move(pipeline));
}

}  // namespace adjoin::data
