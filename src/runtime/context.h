// The calling convention of generated code:
//
//   status f(Context*, const void* const* arguments, void* const* results)
//
// Every argument and result is a pointer to dense elements, scalars too. The code embeds no address
// and never throws: memory, threads and host code come through the context, and a failure returns
// the number of the place that failed, counted from 1.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/faults.h"

namespace adjoin::runtime {

struct Context;

using Status = std::int32_t;
using Entry = Status (*)(Context*, const void* const* arguments, void* const* results);
using Task = Status (*)(Context*, const void* captures, std::int64_t chunk);

/// product = a b, row-major. Every field is eight bytes wide.
struct DotCall {
  std::int64_t element_bytes;
  std::int64_t a_transposed;
  std::int64_t b_transposed;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  const void* a;
  const void* b;
  void* product;
  /// If not null, added to each row.
  const void* bias;
  /// Whether a, and b, is guarded: a zero in it gives a zero term even when the other factor is inf
  /// or NaN.
  std::array<std::int64_t, 2> guards;
};

struct ConvolutionAxis {
  std::int64_t positions;
  std::int64_t windows;
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t padding;

  /// From the start of the first window to the end of the last.
  std::int64_t reach() const { return ((windows - 1) * stride) + ((taps - 1) * dilation) + 1; }
};

/// A convolution of f32 arrays, as ir/ops/convolve.h describes. Every field is eight bytes wide.
struct ConvolutionCall {
  enum Part : std::uint8_t { of_input, of_weight, of_output };

  /// Which of the three arrays is written.
  std::int64_t part;
  std::int64_t groups;
  std::int64_t images;
  std::int64_t channels;
  std::int64_t outputs;
  std::int64_t rank;
  /// An axis past the convolution's rank has one position, one window and one tap.
  std::array<ConvolutionAxis, 3> axes;
  float* input;
  float* weight;
  float* output;
  /// If not null, added to each pixel of the output.
  const float* bias;
  std::int64_t has_constant_weight;
  /// As in a dot, for the two arrays that are read.
  std::array<std::int64_t, 2> guards;

  std::int64_t positions() const {
    return axes[0].positions * axes[1].positions * axes[2].positions;
  }
  std::int64_t windows() const { return axes[0].windows * axes[1].windows * axes[2].windows; }
  std::int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  std::int64_t weight_size() const { return outputs * (channels / groups) * taps(); }
};

/// A call of a routine of kernels/routines.h. Every field is eight bytes wide.
struct RoutineCall {
  std::int64_t number;
  std::int64_t flags;
  /// The element size of the first buffer, which tells f32 from f64.
  std::int64_t element_bytes;
  /// The results and then the operands, and all of their sizes in order.
  void* const* buffers;
  const std::int64_t* shapes;
};

struct Context {
  /// `allocate` gives null on failure. After a failed call, the caller releases whatever is left.
  void* (*allocate)(Context*, std::int64_t bytes);
  void (*release)(Context*, void* memory);
  /// Allocates a result whose shape is not constant. The caller provides the other results.
  void* (*allocate_result)(Context*, std::int64_t number, const std::int64_t* shape);
  /// Gives the status of the first chunk that failed.
  Status (*parallel_for)(Context*, Task task, const void* captures, std::int64_t chunks);
  /// These give zero on success. `shapes` has the sizes of all the buffers, in order.
  Status (*dot)(Context*, const DotCall* call);
  Status (*convolve)(Context*, const ConvolutionCall* call);
  Status (*routine)(Context*, const RoutineCall* call);
  Status (*callback)(Context*, std::int64_t place, void* const* buffers,
                     const std::int64_t* shapes);

  /// Long loops call this now and then, and fail unless it gives zero.
  Status (*poll)(Context*);
  /// Counted down by recursive calls, which poll when it runs out.
  std::int64_t calls_until_poll;

  /// A call fails if the stack has grown down to here.
  const void* stack_limit;

  /// The numbers that a failure's message needs.
  std::array<std::int64_t, max_fault_details> details;
};

}  // namespace adjoin::runtime
