// Dense layers, dropout and initial weights.
#include <cmath>

#include "adjoin/creation.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/nn/functions.h"
#include "adjoin/products.h"
#include "adjoin/random.h"
#include "adjoin/reductions.h"
#include "library/compose.h"

namespace adjoin::nn {
namespace {

using library::fused;
using library::reject;

struct Fans {
  double in;
  double out;
};

Fans fans_of(const Shape& shape, std::string_view function) {
  const std::vector<std::int64_t> sizes = shape.values();
  if (sizes.size() < 2) {
    reject(ErrorKind::shape,
           "{} takes a shape of (outputs, inputs, window...); give two sizes or more", function);
  }
  double window = 1;
  for (const std::int64_t size : std::span(sizes).subspan(2)) window *= static_cast<double>(size);
  return {window * static_cast<double>(sizes[1]), window * static_cast<double>(sizes[0])};
}

}  // namespace

Array linear(const Operand& x, const Operand& weight, const std::optional<Array>& bias) {
  library::require_rank(weight, 2, "linear");
  if (x.ndim() == 0)
    reject(ErrorKind::shape, "linear needs an axis of features; reshape the scalar");
  return fused([&] {
    const Array rows =
        library::with_size(x, -1, weight.shape(1), "linear, whose weight is (outputs, inputs)");
    Array product = inner(rows, weight);
    if (!bias) return product;
    library::require_rank(*bias, 1, "the bias of linear");
    return product + library::with_size(*bias, 0, weight.shape(0), "the bias of linear");
  });
}

Array embedding(const Operand& ids, const Operand& table) {
  library::require_integers(ids, "an id of embedding");
  library::require_rank(table, 2, "embedding");
  return fused([&] {
    // Indexing would count a negative id from the end.
    const Array zero = library::checked(
        0, all(ids >= 0), "embedding was given a negative id; give padding a row of its own");
    return take(table, ids + zero, 0);
  });
}

Array one_hot(const Operand& labels, const Size& classes, DType dtype) {
  library::require_integers(labels, "a label of one_hot");
  return fused([&] {
    return astype(expand_dims(astype(labels, DType::i64), -1) == library::iota(classes), dtype);
  });
}

Array dropout(const Operand& x, double rate, const Operand& key) {
  if (std::isnan(rate) || rate < 0 || rate > 1) {
    reject(ErrorKind::value, "the rate of dropout is {}; give a probability from 0 to 1", rate);
  }
  if (rate == 0) return x;
  return fused([&] {
    const Array is_kept = random::uniform(key, x.shape(), DType::f32) >= rate;
    return where(is_kept, x * (rate == 1 ? 0 : 1 / (1 - rate)), 0);
  });
}

Array he_normal(const Operand& key, const Shape& shape, DType dtype) {
  const double deviation = std::sqrt(2 / fans_of(shape, "he_normal").in);
  return fused([&] { return deviation * random::normal(key, shape, dtype); });
}

Array glorot_uniform(const Operand& key, const Shape& shape, DType dtype) {
  const Fans fans = fans_of(shape, "glorot_uniform");
  const double bound = std::sqrt(6 / (fans.in + fans.out));
  return random::uniform(key, shape, dtype, -bound, bound);
}

}  // namespace adjoin::nn
