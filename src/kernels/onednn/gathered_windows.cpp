// With a row for each window, weight[output, tap and channel] = outputᵀ · windows. The windows are
// gathered one cached tile at a time. Threads divide the rows, each with a private copy of the
// sums. If the weight is too large to copy, they divide the outputs.
#include <algorithm>
#include <cstring>
#include <exception>

#include "kernels/onednn/convolution.h"
#include "kernels/onednn/primitive.h"
#include "kernels/onednn/product.h"

namespace adjoin::kernels::onednn {
namespace {

using namespace runtime;

/// With fewer, the pieces that are gathered are shorter than a cache line.
constexpr std::int64_t fewest_channels = 16;
/// A tile of gathered windows stays in the L2 cache until its dot has read it.
constexpr std::int64_t most_tile_rows = 256;
constexpr std::int64_t most_tile_columns = 384;
/// Up to this size each thread sums into a copy of the weight, and beyond it takes some outputs.
constexpr std::int64_t largest_copied_weight = 1 << 18;
constexpr std::int64_t float_bytes = sizeof(float);

struct Span {
  std::int64_t first;
  std::int64_t count;

  std::int64_t end() const { return first + count; }
  /// Part `k` of `shares` nearly equal parts.
  Span share(std::int64_t k, std::int64_t shares) const {
    return {first + (count * k / shares), (count * (k + 1) / shares) - (count * k / shares)};
  }
};

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

class WeightSums {
 public:
  explicit WeightSums(const ConvolutionCall& call) : call_(call) {}

  /// Fills `sums`, which is [outputs, taps, channels], for some outputs and from some rows.
  void add_up(Span rows, Span outputs, float* sums) const {
    const Span all_taps{0, call_.taps()};
    const std::int64_t blocks =
        divide_up(all_taps.count, std::max<std::int64_t>(1, most_tile_columns / call_.channels));
    const std::int64_t tiles = divide_up(rows.count, most_tile_rows);
    const std::int64_t width = all_taps.count * call_.channels;
    const Scratch windows(most_tile_rows * divide_up(all_taps.count, blocks) * call_.channels *
                          float_bytes);
    for (std::int64_t k = 0; k < tiles; ++k) {
      const Span tile = rows.share(k, tiles);
      for (std::int64_t block = 0; block < blocks; ++block) {
        const Span taps = all_taps.share(block, blocks);
        const std::int64_t columns = taps.count * call_.channels;
        gather(tile, taps, windows.data());
        multiply_in_place({.rows = outputs.count,
                           .columns = columns,
                           .depth = tile.count,
                           .a = {call_.output + (tile.first * call_.outputs) + outputs.first,
                                 call_.outputs, true},
                           .b = {windows.data(), columns},
                           .result = sums + (outputs.first * width) + (taps.first * call_.channels),
                           .result_spacing = width,
                           .adds_to_result = k > 0},
                          1);
      }
    }
  }

  /// Adds up the threads' copies of the sums for one output, and moves the taps to the last axis.
  void finish(std::int64_t output, float* sums, std::int64_t copies) const {
    const std::int64_t taps = call_.taps();
    const std::int64_t width = taps * call_.channels;
    float* total = sums + (output * width);
    for (std::int64_t copy = 1; copy < copies; ++copy) {
      const float* part = total + (copy * call_.outputs * width);
      for (std::int64_t k = 0; k < width; ++k) total[k] += part[k];
    }
    float* to = call_.weight + (output * width);
    for (std::int64_t channel = 0; channel < call_.channels; ++channel) {
      for (std::int64_t tap = 0; tap < taps; ++tap) *to++ = total[(tap * call_.channels) + channel];
    }
  }

 private:
  using Place = std::array<std::int64_t, 3>;

  /// Converts a flat position to coordinates along the spatial axes, and leaves the quotient in
  /// `flat`.
  Place split(std::int64_t& flat, std::int64_t ConvolutionAxis::* size) const {
    Place place{};
    for (std::size_t k = place.size(); k-- > 0;) {
      place[k] = flat % call_.axes[k].*size;
      flat /= call_.axes[k].*size;
    }
    return place;
  }

  /// The input pixel under this tap of this window, or null if that is in the padding.
  const float* pixel(std::int64_t image, const Place& window, const Place& tap) const {
    std::int64_t flat = image;
    for (std::size_t k = 0; k < window.size(); ++k) {
      const ConvolutionAxis& axis = call_.axes[k];
      const std::int64_t position =
          (window[k] * axis.stride) + (tap[k] * axis.dilation) - axis.padding;
      if (position < 0 || position >= axis.positions) return nullptr;
      flat = flat * axis.positions + position;
    }
    return call_.input + (flat * call_.channels);
  }

  void gather(Span rows, Span taps, float* to) const {
    std::vector<Place> places;
    for (std::int64_t k = taps.first; k < taps.end(); ++k) {
      std::int64_t tap = k;
      places.push_back(split(tap, &ConvolutionAxis::taps));
    }
    for (std::int64_t row = rows.first; row < rows.end(); ++row) {
      std::int64_t image = row;
      const Place window = split(image, &ConvolutionAxis::windows);
      for (const Place& tap : places) {
        if (const float* from = pixel(image, window, tap)) {
          std::memcpy(to, from, call_.channels * float_bytes);
        } else {
          std::memset(to, 0, call_.channels * float_bytes);
        }
        to += call_.channels;
      }
    }
  }

  const ConvolutionCall& call_;
};

}  // namespace

bool suits_gathered_windows(const ConvolutionCall& call) {
  return call.part == ConvolutionCall::of_weight && call.groups == 1 &&
         std::min(call.channels, call.outputs) >= fewest_channels &&
         !__builtin_cpu_supports("avx512f");
}

void weight_from_gathered_windows(const ConvolutionCall& call, int threads) {
  const WeightSums work(call);
  const Span rows{0, call.images * call.windows()};
  const Span outputs{0, call.outputs};
  const std::int64_t size = call.outputs * call.taps() * call.channels;
  const bool shares_rows = size <= largest_copied_weight;
  const std::int64_t shares = std::min<std::int64_t>(threads, (shares_rows ? rows : outputs).count);
  const std::int64_t copies = shares_rows ? shares : 1;
  const Scratch sums(copies * size * float_bytes);
  std::vector<std::exception_ptr> failures(shares);
#pragma omp parallel for schedule(static) num_threads(threads)
  for (std::int64_t k = 0; k < shares; ++k) {
    try {
      if (shares_rows) {
        work.add_up(rows.share(k, shares), outputs, sums.data() + (k * size));
      } else {
        work.add_up(rows, outputs.share(k, shares), sums.data());
      }
    } catch (...) {
      failures[k] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
#pragma omp parallel for schedule(static) num_threads(threads)
  for (std::int64_t output = 0; output < call.outputs; ++output)
    work.finish(output, sums.data(), copies);
}

}  // namespace adjoin::kernels::onednn
