// Turns a trace's data, and perhaps its sizes and offsets, into parameters. Traces that differ only
// in those then give the same function, and share one compilation.
//
//   f64[1000] = mul [...], 2.5   =>   (n: i64, x: f64[n], c: f64)  f64[n] = mul x, c
//
// Equal sizes become one parameter. Called with the lifted values, the function does just what the
// trace does, however the trace came by its numbers.
#pragma once

#include "trace/eager/survey.h"

namespace adjoin::trace {

struct Lifting {
  /// Larger sizes are lifted. Without it none are, nor any offsets.
  std::optional<std::int64_t> largest_kept_size;
  /// Whether it lifts the numbers of all ops outside loops, and not only of those on whole arrays.
  bool lifts_from_scalar_ops = false;
  /// Exponents then stay, since they say where a derivative has kinks.
  bool is_differentiated = false;
};

struct Lifted {
  /// It takes the sizes, the trace's own parameters, and the data.
  ir::Function function;
  ir::Tensors sizes;
  ir::Tensors data;
};

ir::Tensors arguments_between(const ir::Tensors& sizes, const ir::Tensors& own,
                              const ir::Tensors& data);

Lifted lift(const ir::Function& function, const Survey& survey, const Lifting& lifting);

/// Bytes that are equal for functions with the same ops and callees. It must hold no array.
std::string key_of(const ir::Function& function, bool includes_lines);

}  // namespace adjoin::trace
