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
};

/// One of the routines of routines.h. Every field is eight bytes wide.
struct RoutineCall {
  std::int64_t number;
  std::int64_t flags;
  /// Of the first buffer.
  std::int64_t element_bytes;
  /// The results and then the operands, and all of their sizes in order.
  void* const* buffers;
  const std::int64_t* shapes;
};

struct Context {
  /// Null on failure. What a failed call has not released is released for it.
  void* (*allocate)(Context*, std::int64_t bytes);
  void (*release)(Context*, void* memory);
  /// For a result whose shape is not constant; the caller provides the others.
  void* (*allocate_result)(Context*, std::int64_t number, const std::int64_t* shape);
  /// Gives the status of the first chunk that failed.
  Status (*parallel_for)(Context*, Task task, const void* captures, std::int64_t chunks);
  /// These give zero on success. `shapes` has the sizes of all the buffers, in order.
  Status (*dot)(Context*, const DotCall* call);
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
