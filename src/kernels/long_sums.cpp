#include "kernels/long_sums.h"

#include <algorithm>
#include <vector>

#include "support/dtype.h"

namespace adjoin::kernels {
namespace {

using namespace runtime;

/// Starting a convolution takes as long as some thousand windows of a small one do.
constexpr std::int64_t most_windows = 4 * most_f32_terms;

/// Accumulates in f64 the partial result that each block of terms leaves in `result`.
class Totals {
 public:
  Totals(float* result, std::int64_t size) : result_(result), totals_(size) {}

  void add() {
    for (std::size_t k = 0; k < totals_.size(); ++k) totals_[k] += result_[k];
  }
  void finish() const {
    std::ranges::transform(totals_, result_, [](double x) { return static_cast<float>(x); });
  }

 private:
  float* result_;
  std::vector<double> totals_;
};

/// The length of equal blocks of `count` images or rows, each of which has `windows` windows, such
/// that a block has at most about `most_windows`.
std::int64_t stretch_length(std::int64_t count, std::int64_t windows) {
  const std::int64_t most = std::max<std::int64_t>(most_windows / windows, 1);
  const std::int64_t stretches = (count + most - 1) / most;
  return (count + stretches - 1) / stretches;
}

/// Cuts a single image across its outermost axis, so that each band is contiguous.
void for_each_band(const ConvolutionCall& image,
                   const std::function<void(const ConvolutionCall&)>& visit) {
  std::size_t k = 0;
  while (image.axes[k].positions == 1 && image.axes[k].windows == 1) ++k;
  const ConvolutionAxis& all = image.axes[k];
  const std::int64_t windows_across = image.windows() / all.windows;
  const std::int64_t length = stretch_length(all.windows, windows_across);
  for (std::int64_t done = 0; done < all.windows; done += length) {
    ConvolutionCall band = image;
    ConvolutionAxis& axis = band.axes[k];
    const std::int64_t start = (done * all.stride) - all.padding;
    const std::int64_t skipped = std::max<std::int64_t>(start, 0);
    axis.windows = std::min(length, all.windows - done);
    axis.padding = skipped - start;
    axis.positions = std::min(all.positions - skipped, axis.reach() - axis.padding);
    if (axis.positions <= 0) continue;
    band.input += skipped * (image.positions() / all.positions) * image.channels;
    band.output += done * windows_across * image.outputs;
    visit(band);
  }
}

}  // namespace

void multiply_in_parts(const onednn::Product& whole, int threads) {
  if (whole.depth <= 2 * most_f32_terms) {
    onednn::multiply_in_place(whole, threads);
    return;
  }
  Totals totals(whole.result, whole.rows * whole.columns);
  for (std::int64_t done = 0; done < whole.depth; done += most_f32_terms) {
    onednn::Product part = whole;
    part.depth = std::min(most_f32_terms, whole.depth - done);
    part.a.elements += done * (whole.a.is_transposed ? whole.a.spacing : 1);
    part.b.elements += done * (whole.b.is_transposed ? 1 : whole.b.spacing);
    if (done > 0) part.bias = nullptr;
    onednn::multiply_in_place(part, threads);
    totals.add();
  }
  totals.finish();
}

void convolve_in_parts(const ConvolutionCall& whole,
                       const std::function<void(const ConvolutionCall&)>& convolve) {
  if (whole.images * whole.windows() <= most_windows) {
    convolve(whole);
    return;
  }
  Totals totals(whole.weight, whole.weight_size());
  const auto add = [&](const ConvolutionCall& part) {
    convolve(part);
    totals.add();
  };
  const std::int64_t length = stretch_length(whole.images, whole.windows());
  for (std::int64_t done = 0; done < whole.images; done += length) {
    ConvolutionCall part = whole;
    part.images = std::min(length, whole.images - done);
    part.input += done * whole.positions() * whole.channels;
    part.output += done * whole.windows() * whole.outputs;
    if (whole.windows() > most_windows) {
      for_each_band(part, add);
    } else {
      add(part);
    }
  }
  totals.finish();
}

}  // namespace adjoin::kernels
