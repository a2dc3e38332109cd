// The generator's blocks of bits, and how the samplers make arrays of them.
#pragma once

#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/random.h"
#include "library/compose.h"

namespace adjoin::random {

using library::FunctionRef;
using library::fused;
using library::Leaves;
using library::reject;
using library::X;

/// Two u32 scalars: a key, a counter or a block of output.
struct Words {
  Array high;
  Array low;

  static Words of_integer(X integer) {
    const Array wide = astype(integer, DType::u64);
    return {astype(wide >> 32, DType::u32), astype(wide, DType::u32)};
  }

  static Words of_key(X key) {
    const ir::Type type = trace::type_of(key);
    if (type.dtype != DType::u32 || !trace::may_be_equal(type.dims, {2})) {
      reject(type.dtype == DType::u32 ? ErrorKind::shape : ErrorKind::type,
             "a random key is u32[2], not {}; make one with aj::random::key, and map over several "
             "with aj::vmap",
             type);
    }
    const Array pair = library::with_size(key, 0, 2, "a random key");
    return {pair(0), pair(1)};
  }

  Array as_key() const { return stack({high, low}); }

  Array as_bits(DType dtype) const {
    if (byte_size(dtype) < 8) return astype(high ^ low, dtype);
    return astype((astype(high, DType::u64) << 32) | astype(low, DType::u64), dtype);
  }
};

Words threefry(const Words& key, const Words& counter);
/// Block number `position` of a key's stream, which is also that key of its `split`.
Words block_at(const Words& key, X position);

/// An array of `element(block)` for successive blocks of the key's stream, in row-major order.
Array draw(X key, const Shape& shape, FunctionRef<Array(const Words&)> element);
/// The same, with the elements of parameters that broadcast to the shape, as f64 scalars.
Array draw(X key, const Shape& shape, const Leaves& parameters,
           FunctionRef<Array(const Words&, const Leaves&)> element);

/// A float in [0, 1).
Array unit_interval(const Words& block, DType dtype);
/// In f32 or f64.
Array standard_normal(const Words& block, DType dtype);

void require_dtype(bool holds, std::string_view function, std::string_view kind, DType dtype);
/// The type in which floats of `dtype` are drawn, which is f32 for halves. Others are an error.
DType working_type(std::string_view function, DType dtype);
/// `shape`, or if that is empty, what the parameters broadcast to.
Shape shape_for(const Shape& shape, const Leaves& parameters);
Shape followed_by(const Shape& shape, const Shape& more);

struct Request {
  Shape shape;
  /// The working type.
  DType dtype;
  /// In that shape and type.
  Leaves parameters;
};
/// `f(request)` as one program, rounded to the floats of `dtype`.
Array sample(std::string_view function, const Shape& shape, DType dtype, const Leaves& parameters,
             FunctionRef<Array(const Request&)> f);

}  // namespace adjoin::random
