// The steps that change images.
#include <algorithm>
#include <cmath>

#include "data/decode.h"
#include "data/pixels.h"

namespace adjoin::data {
namespace {

using Inner = std::shared_ptr<const Pipeline>;
using Change = std::function<Tensor(const Item& item, Draws draws)>;
using RandomBox = std::function<Box(std::int64_t height, std::int64_t width, Draws draws)>;

constexpr std::int64_t longest_side = 1 << 15;

enum class Types : bool { any, u8_or_f32 };
enum class Randomness : bool { none, some };

/// Checks that an image step applies to `inner`, and gives the pipeline that the step will modify.
Pipeline image_step(const Inner& inner, std::string_view step, Types types, Location where) {
  detail::note(where);
  const Field& image = inner->fields[0];
  if (inner->is_batched)
    reject(ErrorKind::value, "{} works on single images; put it before batch", step);
  if (image.shape.size() < 2 || image.shape.size() > 3 || std::ranges::count(image.shape, 0) > 0) {
    reject(ErrorKind::shape,
           "{} needs an image of (channels, height, width) or (height, width) as a sample's first "
           "array, not {}; reshape or reorder them with map",
           step, image);
  }
  if (types == Types::u8_or_f32 && image.dtype != DType::u8 && image.dtype != DType::f32) {
    reject(ErrorKind::type, "{} takes u8 or f32, not {}; convert the images with map", step, image);
  }
  return *inner;
}

void set_size(Pipeline& pipeline, std::int64_t height, std::int64_t width) {
  Extents& shape = pipeline.fields[0].shape;
  shape[shape.size() - 2] = height;
  shape.back() = width;
}

void require_size(std::int64_t height, std::int64_t width) {
  require_between(height, 1, longest_side, "the height");
  require_between(width, 1, std::min(longest_side, most_pixels / height), "the width");
}

std::string origin_of(const Item& item) { return item.origin.empty() ? "an image" : item.origin; }

/// Adds a step that applies `change` to each image. With `choose`, the image is first cropped to
/// the chosen box, which must lie inside it.
Dataset changing(const Inner& inner, Pipeline next, Randomness randomness, Change change,
                 RandomBox choose = {}) {
  const std::uint64_t step = next.random_steps;
  if (randomness == Randomness::some) ++next.random_steps;
  next.get = [inner, step, change = std::move(change),
              choose = std::move(choose)](Request request) {
    const Draws draws(request, step);
    const BoxChooser wanted = [&](std::int64_t height, std::int64_t width) {
      return choose(height, width, draws);
    };
    request.wanted = choose ? &wanted : nullptr;
    Item item = inner->get(request);
    if (item.rows == 0) return item;
    Tensor& image = item.arrays[0];
    if (choose && !item.is_cropped)
      image = cropped(image, wanted(height_of(image), width_of(image)));
    item.is_cropped = false;
    image = change(item, draws);
    return item;
  };
  return Dataset(std::move(next));
}

/// How far a crop can move down and across. Throws ShapeError if it does not fit.
std::pair<std::int64_t, std::int64_t> slack(const Item& item, std::int64_t height,
                                            std::int64_t width, std::int64_t padding,
                                            Location where) {
  const Tensor& image = item.arrays[0];
  const std::int64_t down = height_of(image) + (2 * padding) - height;
  const std::int64_t across = width_of(image) + (2 * padding) - width;
  if (down < 0 || across < 0) {
    fail(ErrorKind::shape, where,
         "{} has {} by {} pixels, too few for a crop of {} by {}; resize it first", origin_of(item),
         height_of(image), width_of(image), height, width);
  }
  return {down, across};
}

/// Inception's random crop: tries a few random boxes, and falls back on a central one.
Box random_box(std::int64_t height, std::int64_t width, Draws draws,
               const ResizedCropOptions& options) {
  constexpr int tries = 10;
  const auto [narrowest, widest] = options.ratio;
  const auto tall = static_cast<double>(height);
  const auto wide = static_cast<double>(width);
  for (int k = 0; k < tries; ++k) {
    const double area = tall * wide * draws.between(options.scale.first, options.scale.second);
    const double ratio = std::exp(draws.between(std::log(narrowest), std::log(widest)));
    const std::int64_t h = std::llround(std::sqrt(area / ratio));
    const std::int64_t w = std::llround(std::sqrt(area * ratio));
    if (h < 1 || h > height || w < 1 || w > width) continue;
    return {draws.below(height - h + 1), draws.below(width - w + 1), h, w};
  }
  const std::int64_t h = std::llround(std::clamp(wide / narrowest, 1.0, tall));
  const std::int64_t w = std::llround(std::clamp(tall * widest, 1.0, wide));
  return {(height - h) / 2, (width - w) / 2, h, w};
}

}  // namespace

Dataset Dataset::resize(std::int64_t height, std::int64_t width, Location where) const {
  Pipeline next = image_step(pipeline_, "resize", Types::u8_or_f32, where);
  require_size(height, width);
  set_size(next, height, width);
  return changing(pipeline_, next, Randomness::none,
                  [=](const Item& item, Draws) { return resized(item.arrays[0], height, width); });
}

Dataset Dataset::resize(std::int64_t shorter_side, Location where) const {
  Pipeline next = image_step(pipeline_, "resize", Types::u8_or_f32, where);
  require_size(shorter_side, shorter_side);
  const auto scaled = [=](std::int64_t side, std::int64_t other) {
    return side * shorter_side / std::min(side, other);
  };
  const Extents& shape = pipeline_->fields[0].shape;
  if (const std::int64_t height = shape[shape.size() - 2]; height != varies) {
    return resize(scaled(height, shape.back()), scaled(shape.back(), height), where);
  }
  return changing(
      pipeline_, next, Randomness::none, [=, at = trace::here()](const Item& item, Draws) {
        const Tensor& image = item.arrays[0];
        const std::int64_t height = scaled(height_of(image), width_of(image));
        const std::int64_t width = scaled(width_of(image), height_of(image));
        if (height * width > most_pixels) {
          fail(ErrorKind::shape, at,
               "{} would grow past the limit of {} pixels; resize to a height and a width",
               origin_of(item), most_pixels);
        }
        return resized(image, height, width);
      });
}

Dataset Dataset::centre_crop(std::int64_t height, std::int64_t width, Location where) const {
  Pipeline next = image_step(pipeline_, "centre_crop", Types::any, where);
  require_size(height, width);
  set_size(next, height, width);
  return changing(pipeline_, next, Randomness::none,
                  [=, at = trace::here()](const Item& item, Draws) {
                    const auto [down, across] = slack(item, height, width, 0, at);
                    return cropped(item.arrays[0], {down / 2, across / 2, height, width});
                  });
}

Dataset Dataset::random_crop(std::int64_t height, std::int64_t width, std::int64_t padding,
                             Location where) const {
  Pipeline next = image_step(pipeline_, "random_crop", Types::any, where);
  require_size(height, width);
  require_between(padding, 0, longest_side, "the padding");
  set_size(next, height, width);
  return changing(
      pipeline_, next, Randomness::some, [=, at = trace::here()](const Item& item, Draws draws) {
        const auto [down, across] = slack(item, height, width, padding, at);
        return cropped(item.arrays[0], {draws.below(down + 1) - padding,
                                        draws.below(across + 1) - padding, height, width});
      });
}

Dataset Dataset::random_resized_crop(std::int64_t height, std::int64_t width,
                                     const ResizedCropOptions& options, Location where) const {
  Pipeline next = image_step(pipeline_, "random_resized_crop", Types::u8_or_f32, where);
  require_size(height, width);
  const auto is_range = [](std::pair<double, double> range, double most) {
    return range.first > 0 && range.first <= range.second && range.second <= most;
  };
  if (!is_range(options.scale, 1) || !is_range(options.ratio, longest_side)) {
    reject(ErrorKind::value,
           "scale and ratio are each a least and a greatest number; make them positive, and scale "
           "at most 1");
  }
  set_size(next, height, width);
  return changing(
      pipeline_, next, Randomness::some,
      [=](const Item& item, Draws) { return resized(item.arrays[0], height, width); },
      [options](std::int64_t h, std::int64_t w, Draws draws) {
        return random_box(h, w, draws, options);
      });
}

Dataset Dataset::random_flip(Location where) const {
  return changing(pipeline_, image_step(pipeline_, "random_flip", Types::any, where),
                  Randomness::some, [](const Item& item, Draws draws) {
                    return draws.below(2) == 0 ? item.arrays[0] : flipped(item.arrays[0]);
                  });
}

Dataset Dataset::normalise(const std::vector<double>& mean, const std::vector<double>& deviation,
                           Location where) const {
  Pipeline next = image_step(pipeline_, "normalise", Types::u8_or_f32, where);
  Field& image = next.fields[0];
  const std::int64_t channels = image.shape.size() == 3 ? image.shape[0] : 1;
  for (const std::int64_t count : {std::ssize(mean), std::ssize(deviation)}) {
    if (count == 1 || count == channels) continue;
    reject(ErrorKind::shape,
           "normalise was given {} numbers for the image {}, whose channels come first; give one, "
           "or {}",
           count, image, channels);
  }
  const double unit = image.dtype == DType::u8 ? 255 : 1;
  std::vector<std::pair<float, float>> scales_and_offsets;
  for (std::size_t c = 0; c < std::max(mean.size(), deviation.size()); ++c) {
    const double centre = mean[c % mean.size()];
    const double spread = deviation[c % deviation.size()];
    if (!std::isfinite(centre) || !std::isfinite(spread) || spread <= 0) {
      reject(ErrorKind::value,
             "normalise was given the mean {} and the deviation {}; give finite numbers, the "
             "second positive",
             centre, spread);
    }
    scales_and_offsets.emplace_back(1 / (unit * spread), -centre / spread);
  }
  image.dtype = DType::f32;
  return changing(pipeline_, next, Randomness::none, [scales_and_offsets](const Item& item, Draws) {
    return rescaled(item.arrays[0], scales_and_offsets);
  });
}

}  // namespace adjoin::data
