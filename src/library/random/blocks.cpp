#include "library/random/blocks.h"

#include <cmath>

#include "adjoin/data_types.h"
#include "library/special/normal.h"

namespace adjoin::random {

// Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011). It needs only 32-bit sums,
// shifts and xor, which every SIMD unit has.
Words threefry(const Words& key, const Words& counter) {
  constexpr std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int parity = 0x1BD11BDA;
  const std::array schedule = {key.high, key.low, key.high ^ key.low ^ parity};
  Words x{counter.high + schedule[0], counter.low + schedule[1]};
  for (int round = 0; round < 20; ++round) {
    const int rotation = rotations[round % rotations.size()];
    x.high += x.low;
    x.low = ((x.low << rotation) | (x.low >> (32 - rotation))) ^ x.high;
    if (round % 4 != 3) continue;
    const int injection = (round / 4) + 1;
    x.high += schedule[injection % 3];
    x.low += schedule[(injection + 1) % 3] + injection;
  }
  return x;
}

Words block_at(const Words& key, X position) { return threefry(key, Words::of_integer(position)); }

Array draw(X key, const Shape& shape, FunctionRef<Array(const Words&)> element) {
  return draw(key, shape, {}, [&](const Words& block, const Leaves&) { return element(block); });
}

Array draw(X key, const Shape& shape, const Leaves& parameters,
           FunctionRef<Array(const Words&, const Leaves&)> element) {
  return fused([&] {
    const Words words = Words::of_key(key);
    Leaves spread;
    for (X parameter : parameters) {
      spread.push_back(broadcast_to(asarray(parameter, DType::f64), shape));
    }
    const auto at = [&](const Leaves& indices) {
      Array position = 0;
      Leaves elements = spread;
      for (std::size_t axis = 0; axis < indices.size(); ++axis) {
        position = (position * shape[axis]) + indices[axis];
        for (Array& part : elements) part = part(indices[axis]);
      }
      return Leaves{element(block_at(words, position), elements)};
    };
    return library::tabulate_shape(shape, at).front();
  });
}

// Random fraction bits with the exponent of 1.0 give a number in [1, 2).
Array unit_interval(const Words& block, DType dtype) {
  const FloatInfo format = finfo(dtype);
  const int fraction_bits = -std::ilogb(format.eps);
  const DType source = dtype == DType::f64   ? DType::u64
                       : dtype == DType::f32 ? DType::u32
                       : dtype == DType::f16 ? DType::u16
                                             : DType::u8;
  const DType bits = library::signed_bits(dtype);
  const Array fraction = block.as_bits(source) >> (iinfo(source).bits - fraction_bits);
  const Array one = library::bitcast(asarray(1, dtype), bits);
  return library::bitcast(astype(fraction, bits) | one, dtype) - 1;
}

Array standard_normal(const Words& block, DType dtype) {
  // Strictly between -1 and 1, so the result is finite.
  const Array centred = (2 * unit_interval(block, dtype)) - (1 - (finfo(dtype).eps / 2));
  return special::normal_quantile(centred, 0.5 * (1 - abs(centred)));
}

void require_dtype(bool holds, std::string_view function, std::string_view kind, DType dtype) {
  if (holds) return;
  reject(ErrorKind::type, "{} gives {}, not {}; convert its result with aj::astype", function, kind,
         dtype);
}

DType working_type(std::string_view function, DType dtype) {
  require_dtype(is_float(dtype), function, "floats", dtype);
  return is_half(dtype) ? DType::f32 : dtype;
}

Shape shape_for(const Shape& shape, const Leaves& parameters) {
  if (shape.size() > 0 || parameters.empty()) return shape;
  return broadcast_arrays(parameters, {}).front().shape(Location{});
}

Shape followed_by(const Shape& shape, const Shape& more) {
  std::vector<Size> sizes(shape.begin(), shape.end());
  sizes.insert(sizes.end(), more.begin(), more.end());
  return sizes;
}

Array sample(std::string_view function, const Shape& shape, DType dtype, const Leaves& parameters,
             FunctionRef<Array(const Request&)> f) {
  const DType working = working_type(function, dtype);
  return fused([&] {
    Request request{shape_for(shape, parameters), working, {}};
    for (X parameter : parameters) {
      request.parameters.push_back(broadcast_to(asarray(parameter, working), request.shape));
    }
    return astype(f(request), dtype);
  });
}

}  // namespace adjoin::random
