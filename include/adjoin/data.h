// Pipelines that feed a program, from outside it or from within compiled code.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "adjoin/array.h"

namespace adjoin::data {

struct Pipeline;

/// The arrays of one example, or of a batch of them.
using Sample = std::vector<Array>;

/// What `batch` does with a last batch that is not full.
enum class Remainder : bool { keep, drop };

struct ResizedCropOptions {
  /// The range of the fraction of the image's area that the crop covers.
  std::pair<double, double> scale = {0.08, 1.0};
  /// The range of the crop's width divided by its height.
  std::pair<double, double> ratio = {3.0 / 4, 4.0 / 3};
};

/// Describes a sequence of samples. It is immutable, and each step gives a new one. The random
/// steps take their numbers from the loader's seed, and differ in each epoch and each repetition.
class Dataset {
 public:
  /// For Adjoin's own use.
  explicit Dataset(Pipeline pipeline);
  const Pipeline& pipeline() const { return *pipeline_; }

  /// How many samples or batches there are, damaged ones included. Nothing if it has no end.
  std::optional<std::int64_t> size() const;
  /// The name of each label of `from_images`.
  const std::vector<std::string>& classes() const;

  /// Shuffles the whole data set. The permutation is computed as needed, and takes no memory.
  Dataset shuffle(Location where = Location::current()) const;
  /// Every `count`th sample, starting at `index`.
  Dataset shard(std::int64_t index, std::int64_t count, Location where = Location::current()) const;
  /// Repeats the data set `count` times, or for ever.
  Dataset repeat(std::optional<std::int64_t> count = {},
                 Location where = Location::current()) const;
  /// Stacks samples. A short batch is padded with copies of its own rows.
  Dataset batch(std::int64_t size, Remainder remainder = Remainder::keep,
                Location where = Location::current()) const;

  /// `f` is traced and compiled now, and may have no effects. After `batch` it never sees the
  /// padding rows, so it is traced a second time if a batch can be short.
  Dataset map(const std::function<Sample(const Sample&)>& f,
              Location where = Location::current()) const;
  /// The same, and `f` is given a new key for `aj::random` with each sample.
  Dataset random_map(const std::function<Sample(const Array& key, const Sample&)>& f,
                     Location where = Location::current()) const;

  // These change a sample's first array, an image of (channels, height, width) or (height, width).

  /// Bilinear and antialiased, for u8 or f32.
  Dataset resize(std::int64_t height, std::int64_t width,
                 Location where = Location::current()) const;
  /// Resizes to this shorter side, and keeps the aspect ratio.
  Dataset resize(std::int64_t shorter_side, Location where = Location::current()) const;
  Dataset centre_crop(std::int64_t height, std::int64_t width,
                      Location where = Location::current()) const;
  /// Crops at random, after padding the image with `padding` zeros on each side.
  Dataset random_crop(std::int64_t height, std::int64_t width, std::int64_t padding = 0,
                      Location where = Location::current()) const;
  /// Crops a part of random area and aspect ratio, and resizes it.
  Dataset random_resized_crop(std::int64_t height, std::int64_t width,
                              const ResizedCropOptions& options = {},
                              Location where = Location::current()) const;
  /// Swaps left and right, half of the time.
  Dataset random_flip(Location where = Location::current()) const;
  /// (x - mean) / deviation in f32, with one number for each channel or one for all. A u8 image is
  /// first scaled to lie from 0 to 1.
  Dataset normalise(const std::vector<double>& mean, const std::vector<double>& deviation,
                    Location where = Location::current()) const;

 private:
  std::shared_ptr<const Pipeline> pipeline_;
};

using Paths = std::vector<std::filesystem::path>;

// A sample has one row from each array or file.
Dataset from_arrays(const Sample& arrays, Location where = Location::current());
/// The format of MNIST, plain or gzipped.
Dataset from_idx(const Paths& files, Location where = Location::current());
/// Rows are read as they are needed, unless the file is in Fortran order.
Dataset from_npy(const Paths& files, Location where = Location::current());

/// The columns that make one array of a sample.
struct Columns {
  /// The columns' names in the header, or "0", "1", ... if the file has none. Empty means all
  /// columns.
  std::vector<std::string> names;
  DType dtype = DType::f32;
  /// One column gives a scalar, and not a vector of one.
  bool is_scalar = false;
};

/// An option that is not set is inferred from the file. If the file is ambiguous, that is an error.
struct CsvOptions {
  std::vector<Columns> arrays = {Columns{}};
  std::optional<bool> header;
  std::optional<char> delimiter;
  std::optional<char> decimal;
  /// Lines to pass over at the top, such as a title.
  std::int64_t skip_lines = 0;
  /// The value of a cell that is empty or "NA". Without one, its row is damaged.
  std::optional<double> missing;
  bool skip_damaged = false;
  /// As iconv names it, such as "windows-1252" or "utf-16".
  std::string encoding = "utf-8";
};
/// Some columns of each row of a CSV file. docs/data.md says which forms it reads.
Dataset from_csv(const std::filesystem::path& file, const CsvOptions& options = {},
                 Location where = Location::current());

struct ImageOptions {
  /// 3 for RGB, or 1 for grey.
  int channels = 3;
  bool skip_damaged = false;
};
/// The JPEG and PNG files below a folder, as a u8 image of (channels, height, width) and an i64
/// label. Each subfolder is a class, in the order of their names. Pictures of other formats are an
/// error, or with `skip_damaged` are counted as skipped.
Dataset from_images(const std::filesystem::path& folder, const ImageOptions& options = {},
                    Location where = Location::current());

struct Batch {
  /// Zeros if there was no batch.
  Sample data;
  /// A bool scalar, which is false once the epoch has ended.
  Array found;
  /// An i64 scalar: how many of the rows are real, and not padding.
  Array rows;
};

struct LoaderOptions {
  std::uint64_t seed = 0;
  /// Background threads. By default one for each core, up to 8; with 0, `next` does the work.
  std::optional<int> threads;
  /// The most batches that are ready or being made. By default two for each thread.
  std::optional<int> prefetch;
  /// With "cuda", the threads also copy each batch to the GPU.
  std::string device = "cpu";
};

/// A position in a data set, and the threads that work ahead of it. What it gives depends on the
/// seed and the position alone. Copies share the position, and any thread may call.
class Loader {
 public:
  explicit Loader(const Dataset& dataset, const LoaderOptions& options = {},
                  Location where = Location::current());

  /// An effect: it happens each time the program gets here, in compiled code too, and a derivative
  /// or a checkpoint never repeats it.
  Batch next(Location where = Location::current()) const;

  // These run at once and cannot be compiled, so calling them while a function is traced is an
  // error.
  std::int64_t epoch(Location where = Location::current()) const;
  /// Goes to the start of that epoch.
  void start_epoch(std::int64_t epoch, Location where = Location::current()) const;
  /// How many damaged samples have been passed over.
  std::int64_t skipped(Location where = Location::current()) const;
  /// A small array to save with the weights. Later releases can restore it.
  Array position(Location where = Location::current()) const;
  /// Throws ValueError unless the position is for the same seed, and data in the same order.
  void restore(const Operand& position) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace adjoin::data
