// A data set is a function from an index to a sample. Reading it changes no state, so any thread
// can make any batch, and a position is one number.
#pragma once

#include <atomic>

#include "adjoin/data.h"
#include "array/location.h"
#include "cuda/memory.h"

namespace adjoin::data {

using runtime::Extents;
using runtime::Tensor;
using runtime::Tensors;
using trace::reject;

/// A size that differs among the samples.
inline constexpr std::int64_t varies = -1;

/// The type of one array of a sample.
struct Field {
  DType dtype = DType::f64;
  Extents shape;
};
std::string format_as(const Field& field);

/// A rectangle of pixels.
struct Box {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
};
/// Chooses the wanted part of an image, given its height and width.
using BoxChooser = std::function<Box(std::int64_t height, std::int64_t width)>;

struct Request {
  std::int64_t index = 0;
  /// Seeds the random steps. It is a hash of the seed, the epoch and the repetition.
  std::uint64_t pass = 0;
  /// Lets a source decode only part of an image. Steps that change an image do not pass it on.
  const BoxChooser* wanted = nullptr;
  /// Once this is set, the result will be thrown away.
  const std::atomic<bool>* is_cancelled = nullptr;
};

struct Item {
  /// Empty if all the item's samples were skipped.
  Tensors arrays;
  std::int64_t rows = 1;
  std::int64_t skipped = 0;
  /// Whether the source has already cut out `Request::wanted`.
  bool is_cropped = false;
  /// For messages: the sample's file, if it has its own.
  std::string origin;
  /// The same arrays, once a loader has copied them to the GPU.
  cuda::DeviceTensors on_gpu;
};

struct Pipeline {
  std::vector<Field> fields;
  std::optional<std::int64_t> size;
  std::function<Item(const Request&)> get;
  std::int64_t source_size = 0;
  /// A hash of what decides the order, which a saved position must match.
  std::uint64_t fingerprint = 0;
  /// The id of the next random step, which seeds its `Draws`. The high 32 bits identify the shard.
  std::uint64_t random_steps = 0;
  /// The id of the next `repeat`, so that nested repeats get different random numbers.
  std::int64_t repeats = 0;
  bool is_batched = false;
  /// Whether damaged samples may be left out, so that any batch can be short.
  bool may_skip = false;
  /// The rows of a last batch that is not full, or 0.
  std::int64_t remainder = 0;
  std::vector<std::string> classes;

  /// Throws ShapeError, which names `step`, if a size varies.
  void require_fixed_shapes(std::string_view step) const;
  /// The size of one item. An array whose size varies is not counted.
  std::int64_t bytes() const;
};

/// A source of `size` samples.
Pipeline source(std::vector<Field> fields, std::int64_t size, decltype(Pipeline::get) get);
/// A source whose samples are the rows of these tensors, which must have the same length.
Pipeline rows_of(const Tensors& tensors);

/// Pads a short batch with copies of its first `rows` rows.
void fill_with_own_rows(const Tensor& batch, std::int64_t rows);

/// Combines two numbers into one that looks random. Saved positions rely on its never changing.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  // The finaliser of SplitMix64.
  const auto scramble = [](std::uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
    return x ^ (x >> 31U);
  };
  return scramble(scramble(a) + b);
}

/// The random numbers of one step for one sample.
class Draws {
 public:
  Draws(const Request& request, std::uint64_t step)
      : key_(mix(mix(request.pass, step), request.index)) {}

  std::uint64_t bits() { return mix(key_, count_++); }
  /// From 0 to `bound` - 1.
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(bits() % bound); }
  double between(double low, double high) {
    return low + ((high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53);
  }

 private:
  std::uint64_t key_;
  std::uint64_t count_ = 0;
};

/// Throws ValueError, which names `what`, unless `value` lies from `least` to `most`.
void require_between(std::int64_t value, std::int64_t least, std::int64_t most,
                     std::string_view what);

}  // namespace adjoin::data
