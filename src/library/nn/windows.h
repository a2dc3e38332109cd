// What convolution and pooling share: windows that slide along the spatial axes of images.
#pragma once

#include "adjoin/nn/layers.h"
#include "ir/builder.h"
#include "library/common.h"

namespace adjoin::library {

/// The number of spatial axes. Throws, naming `function`, unless that is one to three.
std::size_t spatial_rank(const Array& x, std::string_view function);

/// One value for each axis. Throws, naming `what`, unless each is at least `least`.
std::vector<std::int64_t> for_each_axis(const nn::PerAxis& given, std::size_t rank,
                                        std::int64_t least, std::string_view what);

struct Sliding : ir::Stepping {
  std::int64_t window = 1;
  std::int64_t padding_after = 0;

  std::int64_t reach() const { return ((window - 1) * dilation) + 1; }
};

std::vector<Sliding> slidings(const std::vector<std::int64_t>& window, const nn::PerAxis& stride,
                              const nn::PerAxis& dilation, const nn::PerAxis& padding,
                              const std::optional<nn::PerAxis>& padding_after);

/// How many windows fit along an axis. Throws, now or at run time, if none does.
ir::Dim count_windows(ir::Builder& builder, ir::Dim size, const Sliding& sliding,
                      bool keeps_overhang = false);

}  // namespace adjoin::library
