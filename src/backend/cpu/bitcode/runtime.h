// What the C files of the stand-alone runtime share. backend/cpu/standalone_runtime.h links them,
// and checks these structs against the C++ ones that they stand for.
//
// One bitcode serves every target, so these files must not depend on a calling convention: they
// pass no struct by value and call nothing with variable arguments.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  standalone_workspace_unit = 64,
  standalone_worker_bytes = 3 * standalone_workspace_unit,
  standalone_detail_count = 4,
};

/// cpu::CallRecord
struct StandaloneCall {
  int (*should_stop)(void* user);
  void* user;
  size_t stack_bytes;
  const char* message;
  int64_t details[standalone_detail_count];
};

/// The start of runtime::DotCall.
struct StandaloneDot {
  int64_t element_bytes;
  int64_t a_transposed;
  int64_t b_transposed;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const void* a;
  const void* b;
  void* product;
  const void* bias;
};

/// The header of a block of the workspace.
struct StandaloneBlock {
  struct StandaloneBlock* previous;
  bool is_released;
};

struct StandaloneContext;
typedef int32_t (*StandaloneTask)(struct StandaloneContext*, const void* captures, int64_t chunk);

struct StandaloneContext {
  // These are runtime::Context.
  void* (*allocate)(struct StandaloneContext*, int64_t bytes);
  void (*release)(struct StandaloneContext*, void* memory);
  void* (*allocate_result)(struct StandaloneContext*, int64_t number, const int64_t* shape);
  int32_t (*parallel_for)(struct StandaloneContext*, StandaloneTask, const void* captures,
                          int64_t chunks);
  int32_t (*dot)(struct StandaloneContext*, const struct StandaloneDot*);
  /// Convolutions, routines and callbacks.
  void* not_offered[3];
  int32_t (*poll)(struct StandaloneContext*);
  int64_t calls_until_poll;
  uintptr_t stack_limit;
  int64_t details[standalone_detail_count];

  /// The part of the workspace that is free.
  char* top;
  char* end;
  struct StandaloneBlock* last_block;
  void* const* results;
  struct StandaloneCall* call;
  int32_t worker_status;
  bool is_worker;
};

/// Gives the context this workspace, and what the call allows of this thread's stack.
static inline void standalone_start_thread(struct StandaloneContext* context, char* workspace,
                                           int64_t bytes) {
  context->top = workspace + (-(uintptr_t)workspace % standalone_workspace_unit);
  context->end = workspace + bytes;
  context->last_block = NULL;  // NOLINT(modernize-use-nullptr): this is C too.

  const size_t default_stack_bytes = 1 << 20;
  const size_t asked = context->call->stack_bytes;
  const size_t allowed = asked ? asked : default_stack_bytes;
  const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  context->stack_limit = here > allowed ? here - allowed : 0;
}

/// Stops at the first chunk that fails, and gives its status.
static inline int32_t standalone_run_chunks(struct StandaloneContext* context, StandaloneTask task,
                                            const void* captures, int64_t first, int64_t end) {
  int32_t status = 0;
  for (int64_t chunk = first; chunk < end && status == 0; ++chunk)
    status = task(context, captures, chunk);
  return status;
}
