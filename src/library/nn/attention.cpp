
#include "adjoin/manipulation.h"
#include "adjoin/nn/functions.h"
#include "adjoin/products.h"
#include "adjoin/reductions.h"
#include "library/compose.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin::nn {
namespace {

using X = const Array&;
using library::reject;

/// From (..., positions, features) to (..., heads, positions, features / heads).
Array split_heads(X x, std::int64_t heads) {
  std::vector<Size> sizes = library::sizes_of(x);
  const Size features = sizes.back();
  if (heads < 1 || (features.is_constant() && features.value() % heads != 0)) {
    reject(ErrorKind::shape,
           "attention cannot split {} into {} heads; choose a divisor of its last size",
           trace::type_of(x), heads);
  }
  sizes.back() = heads;
  sizes.push_back(features / heads);
  return swapaxes(reshape(x, sizes), -3, -2);
}

Array join_heads(X x) {
  const Array swapped = swapaxes(x, -3, -2);
  std::vector<Size> sizes = library::sizes_of(swapped);
  sizes.pop_back();
  sizes.back() = sizes.back() * x.shape(-1);
  return reshape(swapped, sizes);
}

Array with_mask(X scores, X mask, bool has_heads) {
  if (has_heads && mask.ndim() > 2 && mask.ndim() < scores.ndim()) {
    reject(ErrorKind::shape,
           "the mask {} could be for each head or for each of the batch; give it all {} axes of "
           "(..., heads, queries, keys), with size 1 where it does not vary",
           trace::type_of(mask), scores.ndim());
  }
  if (is_integer(mask.dtype())) {
    reject(ErrorKind::type, "the mask of attention is of type {}; pass mask != 0, or floats to add",
           mask.dtype());
  }
  const Array whole = broadcast_to(mask, scores.shape());
  if (mask.dtype() == DType::boolean) return where(whole, scores, -infinity);
  return scores + astype(whole, scores.dtype());
}

/// The softmax of each row, or zeros if the row is all minus infinity.
Array weights_of(X scores) {
  const Array highest = max(stop_gradient(scores), -1, keepdims);
  const Array is_empty = highest == -infinity;
  const Array powers = exp(scores - where(is_empty, 0, highest));
  return powers * (1 / where(is_empty, 1, sum(powers, -1, keepdims)));
}

Array attend(X query, X key, X value, const AttentionOptions& options) {
  const Array keys = library::with_size(key, -1, query.shape(-1), "the key of attention");
  const Array values = library::with_size(value, -2, key.shape(-2), "the value of attention");
  // Use f32 for 16-bit floats, which could overflow before scaling, and whose rounding the
  // exponential would amplify.
  const library::ElementType type = trace::promote_to_float(trace::common_type({query, key}));
  const Array products =
      matmul(library::widened(query, type), matrix_transpose(library::widened(keys, type)));
  const Array scale = options.scale ? Array(*options.scale) : 1 / sqrt(1.0 * query.shape(-1));
  Array scores = products * scale;
  if (options.mask) scores = with_mask(scores, *options.mask, options.heads.has_value());
  if (options.causal) {
    const Array is_visible =
        library::iota(scores.shape(-1)) <= expand_dims(library::iota(scores.shape(-2)), -1);
    scores = where(is_visible, scores, -infinity);
  }
  Array weights = weights_of(scores);
  if (options.dropout != 0) weights = dropout(weights, options.dropout, *options.dropout_key);
  if (!options.mask && !options.causal) return matmul(library::convert(weights, type), values);
  // A masked value may be inf or NaN, as in the unused part of a cache, so guard the zero weights.
  weights = where(scores == -infinity, 0, weights);
  return library::guarded_matmul(library::convert(weights, type), values, {true, false});
}

}  // namespace

Array attention(const Operand& query, const Operand& key, const Operand& value,
                const AttentionOptions& options) {
  for (X operand : {query, key, value}) library::require_matrices(operand, "attention");
  if (options.dropout != 0 && !options.dropout_key) {
    reject(ErrorKind::value, "attention with dropout needs random numbers; pass dropout_key");
  }
  return library::fused([&] {
    if (!options.heads) return attend(query, key, value, options);
    const std::int64_t heads = *options.heads;
    return join_heads(attend(split_heads(query, heads), split_heads(key, heads),
                             split_heads(value, heads), options));
  });
}

}  // namespace adjoin::nn
