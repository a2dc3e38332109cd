// Ops that rearrange elements.
#include <algorithm>
#include <limits>

#include "library/compose.h"
#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

bool is(const Size& size, std::int64_t number) {
  return size.is_constant() && size.value() == number;
}

/// For a Reshape whose sizes are known only at run time, where any of them may be 0 or -1.
Sizes sizes_from_data(const Array& x, const Arrays& given, bool zero_copies) {
  Arrays sizes = given;
  Array stated = 1;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (zero_copies && axis < x.ndim())
      sizes[axis] = where(sizes[axis] == 0, x.shape(axis), sizes[axis]);
    stated *= abs(sizes[axis]);
  }
  const Array rest = floor_divide(x.size(), maximum(stated, 1));
  Sizes resolved;
  for (const Array& size : sizes) resolved.emplace_back(where(size == -1, rest, size));
  return resolved;
}

Array reshaped(const Call& call) {
  const Array& x = call[0];
  const bool zero_copies = !call.flag("allowzero");
  if (trace::is_traced(call[1]) && !call.values()[1].elements)
    return reshape(x, sizes_from_data(x, call.elements(1), zero_copies));
  Sizes sizes = call.sizes(1);
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (zero_copies && is(sizes[axis], 0)) sizes[axis] = x.shape(axis);
  }
  return reshape(x, sizes);
}

Array flattened(const Call& call) {
  const Array& x = call[0];
  const int axis = call.integer("axis") == x.ndim() ? x.ndim() : call.axis(x.ndim());
  return reshape(x, {count_of(x, 0, axis), count_of(x, axis, x.ndim())});
}

Array squeezed(const Call& call) {
  const std::optional<Integers> axes = call.known("axes", 1);
  if (axes && !axes->empty()) return squeeze(call[0], resolve_axes(*axes, call[0].ndim()));
  if (!constant_count(call[0])) {
    throw NotKnown(0,
                   "without axes, the rank of the result depends on dynamic sizes; compile without "
                   "dynamic_axes");
  }
  return squeeze(call[0]);
}

Array unsqueezed(const Call& call) {
  const Integers given = call.known("axes", 1).value_or(Integers());
  std::vector<int> axes = resolve_axes(given, call[0].ndim() + static_cast<int>(given.size()));
  std::ranges::sort(axes);
  Array result = call[0];
  for (const int axis : axes) result = expand_dims(result, axis);
  return result;
}

Array transposed(const Call& call) {
  if (!call.has("perm")) return transpose(call[0]);
  return permute_dims(call[0], resolve_axes(call.get<Integers>("perm"), call[0].ndim()));
}

/// Expand broadcasts both ways: a size of 1 in either the array or the shape takes the other's
/// size.
Array expanded(const Call& call) {
  Array x = call[0];
  Sizes sizes = call.sizes(1);
  while (x.ndim() < std::ssize(sizes)) x = expand_dims(x);
  sizes.insert(sizes.begin(), x.ndim() - sizes.size(), 1);
  const bool is_data = trace::is_traced(call[1]) && !call.values()[1].elements;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const Size own = x.shape(axis);
    if (is(sizes[axis], 1)) sizes[axis] = own;
    if (is_data && !is(own, 1)) sizes[axis] = where(sizes[axis] == 1, own, sizes[axis]);
    if (is(own, 1) || sizes[axis].is_constant()) continue;
    // Keep the array's own size, since tracing knows that other arrays have the same one.
    x = library::with_size(library::with_size(x, axis, sizes[axis], "Expand"), axis, own, "Expand");
    sizes[axis] = own;
  }
  return broadcast_to(x, sizes);
}

Array tiled(const Call& call) {
  const Sizes repetitions = call.sizes(1);
  require_count(repetitions.size(), call[0].ndim(), "the list of repeats");
  return tile(call[0], repetitions);
}

/// Splits `x` into parts of these lengths, which must add up to the axis's size.
Values parts_of(const Array& x, int axis, const Sizes& lengths) {
  Size total = 0;
  for (const Size& length : lengths) total = total + length;
  const Array whole = library::with_size(x, axis, total, "the sum of the parts");
  Values parts;
  Size start = 0;
  for (const Size& length : lengths) {
    parts.emplace_back(along(whole, axis, window(start, length)));
    start = start + length;
  }
  return parts;
}

Values split_up(const Call& call) {
  const int axis = call.axis(call[0].ndim());
  const auto count = std::ssize(call.node().outputs);
  Sizes lengths;
  if (call.has(1)) {
    lengths = call.sizes(1);
  } else if (call.has("split")) {
    std::ranges::copy(call.get<Integers>("split"), std::back_inserter(lengths));
  } else {
    const Size total = call[0].shape(axis);
    lengths.assign(count, (total + (count - 1)) / count);
    lengths.back() = total - (lengths.front() * (count - 1));
  }
  require_count(lengths.size(), count, "the list of lengths");
  return parts_of(call[0], axis, lengths);
}

Values split_to_sequence(const Call& call) {
  const int axis = call.axis(call[0].ndim());
  Sizes lengths;
  if (call.has(1) && call[1].ndim() == 1) {
    lengths = call.sizes(1);
  } else {
    const Size total = call[0].shape(axis);
    if (!total.is_constant())
      throw NotKnown(0, "the number of parts is dynamic; compile without dynamic_axes");
    const std::int64_t each = call.has(1) ? call.known(1).at(0) : 1;
    if (each < 1)
      reject(ErrorKind::value, "the parts cannot have length {}; check the model", each);
    for (std::int64_t left = total.value(); left > 0; left -= each)
      lengths.emplace_back(std::min(left, each));
  }
  Value result;
  result.sequence.emplace();
  for (const Value& part : parts_of(call[0], axis, lengths)) {
    const bool keeps_axis = call.has(1) || call.flag("keepdims");
    result.sequence->push_back(keeps_axis ? *part.tensor : squeeze(*part.tensor, axis));
  }
  return {result};
}

Slice slice_of(const Size& start, const Size& stop, std::int64_t step, const Size& length) {
  // Exporters write "to the end" as a huge number. An open end keeps a dynamic size the same size.
  constexpr std::int64_t huge = std::numeric_limits<std::int32_t>::max();
  const bool is_open =
      stop.is_constant() && (step > 0 ? stop.value() >= huge : stop.value() <= -huge);
  const Bound end = is_open ? Bound() : Bound(stop);
  // Going backwards, a start before the first element means the first, unlike in Python.
  if (step < 0) return slice(maximum(start, 0 - length), end, std::max(step, -huge));
  return slice(is(start, 0) ? Bound() : Bound(start), end, std::min(step, huge));
}

Array sliced(const Call& call) {
  const Array& x = call[0];
  const auto bounds = [&](std::string_view name, std::size_t input) {
    if (call.has(input)) return call.sizes(input);
    return Sizes(call.get<Integers>(name).begin(), call.get<Integers>(name).end());
  };
  const Sizes starts = bounds("starts", 1);
  const Sizes stops = bounds("ends", 2);
  const std::optional<Integers> named = call.known("axes", 3);
  const std::vector<int> axes =
      named ? resolve_axes(*named, x.ndim()) : axes_from(0, static_cast<int>(starts.size()));
  const Integers steps = call.has(4) ? call.known(4) : Integers(starts.size(), 1);
  for (const std::size_t count : {stops.size(), axes.size(), steps.size()})
    require_count(count, starts.size(), "each of ends, axes and steps");
  Array result = x;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    // In a loop, x[i : i + 1] has the constant size 1 only if its bounds are checked and not
    // clamped.
    const bool is_one_row = !starts[k].is_constant() && steps[k] == 1 &&
                            is(stops[k] - starts[k], 1) &&
                            trace::Trace::current()->is_conditional();
    result = along(result, axes[k],
                   is_one_row ? Index(window(starts[k], 1))
                              : slice_of(starts[k], stops[k], steps[k], x.shape(axes[k])));
  }
  return result;
}

Array padded(const Call& call) {
  Array x = call[0];
  Sizes widths;
  PadOptions options;
  if (call.opset() < 11) {
    std::ranges::copy(call.get<Integers>("pads"), std::back_inserter(widths));
    options.value = call.number("value");
  } else {
    widths = call.sizes(1);
    if (call.has(2) && constant_count(call[2]) != 0) options.value = call.scalar(2);
  }
  constexpr std::array modes = {PadMode::constant, PadMode::reflect, PadMode::edge, PadMode::wrap};
  options.mode = modes[call.choice("mode", {"constant", "reflect", "edge", "wrap"})];
  const std::vector<int> axes =
      call.has(3) ? resolve_axes(call.known(3), x.ndim()) : axes_from(0, x.ndim());
  require_count(widths.size(), 2 * axes.size(), "the list of pads");
  std::vector<std::pair<Size, Size>> added(x.ndim());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const Size& before = widths[k];
    const Size& after = widths[k + axes.size()];
    added[axes[k]] = {maximum(before, 0), maximum(after, 0)};
    // A negative width removes elements.
    const Size first = maximum(0 - before, 0);
    const Size removed = first + Size(maximum(0 - after, 0));
    if (!is(removed, 0)) x = along(x, axes[k], window(first, x.shape(axes[k]) - removed));
  }
  return x.ndim() == 0 ? x : pad(x, added, options);
}

std::int64_t block_size(const Call& call) {
  require_rank(call[0], 4, 4, "the input");
  const std::int64_t size = call.integer("blocksize");
  if (size < 1 || size > std::numeric_limits<int>::max())
    reject(ErrorKind::value, "blocksize cannot be {}; it must be positive", size);
  return size;
}

Array depth_to_space(const Call& call) {
  const std::int64_t block = block_size(call);
  const Shape in = call[0].shape();
  const Size channels = in[1] / (block * block);
  const Array blocks =
      call.choice("mode", {"DCR", "CRD"}) == 0
          ? permute_dims(reshape(call[0], {in[0], block, block, channels, in[2], in[3]}),
                         {0, 3, 4, 1, 5, 2})
          : permute_dims(reshape(call[0], {in[0], channels, block, block, in[2], in[3]}),
                         {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {in[0], channels, in[2] * block, in[3] * block});
}

Array space_to_depth(const Call& call) {
  const std::int64_t block = block_size(call);
  const Shape in = call[0].shape();
  const Size rows = in[2] / block;
  const Size columns = in[3] / block;
  const Array blocks = reshape(call[0], {in[0], in[1], rows, block, columns, block});
  return reshape(permute_dims(blocks, {0, 3, 5, 1, 2, 4}),
                 {in[0], in[1] * (block * block), rows, columns});
}

}  // namespace

Ops layout_ops() {
  return {
      {"Identity", 1, [](const Call& call) { return call.values(); }},
      {"Reshape", 5, reshaped, moves_first},
      {"Flatten", 1, flattened, moves_first},
      {"Squeeze", 1, squeezed, moves_first},
      {"Unsqueeze", 1, unsqueezed, moves_first},
      {"Transpose", 1, transposed, moves_first},
      {"Expand", 8, expanded, moves_first},
      {"Tile", 6, tiled, moves_first},
      {"Concat", 4,
       [](const Call& call) { return concat(call.tensors(), call.axis(call[0].ndim())); },
       moves_all},
      {"Split", 2, split_up, moves_first},
      {"SplitToSequence", 11, split_to_sequence},
      {"Slice", 1, sliced, moves_first},
      {"Pad", 2, padded, plain, 1},
      {"DepthToSpace", 1, depth_to_space},
      {"SpaceToDepth", 1, space_to_depth},
  };
}

}  // namespace adjoin::onnx
