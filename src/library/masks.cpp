#include "library/masks.h"

#include <algorithm>

#include "adjoin/manipulation.h"
#include "adjoin/sorting.h"
#include "library/compose.h"

namespace adjoin::library {
namespace {

bool is_mask(const Index& index) {
  return index.kind() == Index::Kind::positions && index.positions().dtype() == DType::boolean;
}

/// How many axes of the array an index other than the ellipsis stands for.
int axes_covered(const Index& index) {
  if (is_mask(index)) return index.positions().ndim();
  return index.kind() == Index::Kind::newaxis || index.kind() == Index::Kind::ellipsis ? 0 : 1;
}

/// `mask`, checked against the sizes of the axes of `x` from `first` on. An empty axis matches any
/// size.
Array fitted(Array mask, const Array& x, int first) {
  for (int axis = 0; axis < mask.ndim(); ++axis) {
    const Size own = mask.shape(axis);
    const Size wanted = x.shape(first + axis);
    if (are_same(own, 0)) continue;
    if (own.is_constant() && wanted.is_constant() && !are_same(own, wanted)) {
      reject(ErrorKind::index,
             "a mask of type {} does not match {} from axis {} on; give it the sizes of those axes",
             trace::type_of(mask), trace::type_of(x), first);
    }
    mask = with_size(mask, axis, wanted, "a mask and its array");
  }
  return mask;
}

}  // namespace

bool has_mask(const std::vector<Index>& indices) { return std::ranges::any_of(indices, is_mask); }

Selection without_masks(Array x, const std::vector<Index>& indices) {
  int unindexed = x.ndim();
  for (const Index& index : indices) unindexed -= axes_covered(index);
  if (unindexed < 0) {
    reject(ErrorKind::index, "too many indices for an array of type {}: {}; give at most {}",
           trace::type_of(x), x.ndim() - unindexed, x.ndim());
  }
  std::vector<Index> plain;
  int axis = 0;
  for (const Index& index : indices) {
    if (!is_mask(index)) {
      plain.push_back(index);
      const bool is_ellipsis = index.kind() == Index::Kind::ellipsis;
      axis += is_ellipsis ? std::exchange(unindexed, 0) : axes_covered(index);
      continue;
    }
    Array mask = index.positions();
    if (mask.ndim() == 0) {
      x = expand_dims(x, axis);
      mask = concretely_if_possible(mask, [&] { return Leaves{expand_dims(mask)}; }).front();
    }
    for (const Array& positions : nonzero(fitted(mask, x, axis))) plain.emplace_back(positions);
    axis += mask.ndim();
  }
  return x.at(std::move(plain));
}

}  // namespace adjoin::library
