#include "library/nn/windows.h"

#include "ir/expr.h"

namespace adjoin::library {

std::size_t spatial_rank(const Array& x, std::string_view function) {
  if (x.ndim() < 3 || x.ndim() > 2 + static_cast<int>(ir::most_spatial_axes)) {
    reject(ErrorKind::shape,
           "{} takes [batch, channels] and one to three spatial axes, not {}; a single image needs "
           "aj::expand_dims",
           function, trace::type_of(x));
  }
  return x.ndim() - 2;
}

std::vector<std::int64_t> for_each_axis(const nn::PerAxis& given, std::size_t rank,
                                        std::int64_t least, std::string_view what) {
  std::vector<std::int64_t> values = given.values();
  if (values.size() != 1 && values.size() != rank) {
    reject(ErrorKind::shape, "{} has {} values for {} spatial axes; give one, or one for each",
           what, values.size(), rank);
  }
  for (const std::int64_t value : values) {
    if (value < least || value > ir::longest_step) {
      reject(ErrorKind::value, "{} must be from {} to {}, not {}", what, least, ir::longest_step,
             value);
    }
  }
  values.resize(rank, std::int64_t{values[0]});
  return values;
}

std::vector<Sliding> slidings(const std::vector<std::int64_t>& window, const nn::PerAxis& stride,
                              const nn::PerAxis& dilation, const nn::PerAxis& padding,
                              const std::optional<nn::PerAxis>& padding_after) {
  const std::size_t rank = window.size();
  const auto windows = for_each_axis(window, rank, 1, "the window");
  const auto strides = for_each_axis(stride, rank, 1, "the stride");
  const auto dilations = for_each_axis(dilation, rank, 1, "the dilation");
  const auto before = for_each_axis(padding, rank, 0, "the padding");
  const auto after = for_each_axis(padding_after.value_or(padding), rank, 0, "the padding");
  std::vector<Sliding> result;
  result.reserve(rank);
  for (std::size_t k = 0; k < rank; ++k)
    result.push_back({{strides[k], dilations[k], before[k]}, windows[k], after[k]});
  return result;
}

ir::Dim count_windows(ir::Builder& builder, ir::Dim size, const Sliding& sliding,
                      bool keeps_overhang) {
  const ir::Expr length(builder, builder.size(size));
  const ir::Expr padded = length + (sliding.padding + sliding.padding_after);
  ir::Expr room = padded - sliding.reach();
  if (keeps_overhang) room = room + (sliding.stride - 1);
  constexpr std::string_view message =
      "a window that reaches over {} elements does not fit in an axis of {}, padding included; use "
      "a larger image or more padding";
  if (size.is_constant() && room.value()->scalar.as_int() < 0)
    reject(ErrorKind::shape, message, sliding.reach(), padded.value()->scalar.as_int());
  room = room.wrap(
      trace::require(builder, room, room.like(0) <= room,
                     {ErrorKind::shape, message, {builder.integer(sliding.reach()), padded}}));
  const ir::Expr count = room / sliding.stride + 1;
  if (!keeps_overhang) return count.value();
  const ir::Expr last_start = (count - 1) * sliding.stride;
  return select(last_start < length + sliding.padding, count, count - 1).value();
}

}  // namespace adjoin::library
