// What every object needs: the context's services, and the call that sets them up.
//
// Memory comes from the caller's workspace, as a stack of blocks. A tape that grows releases its
// old block out of turn; that one is marked, and reclaimed once it is on top.
#include "runtime.h"

typedef struct StandaloneBlock Block;
typedef struct StandaloneCall Call;
typedef struct StandaloneContext Context;
typedef int32_t (*Entry)(Context*, const void* const* arguments, void* const* results);

typedef struct {
  int64_t status;
  const char* message;
} Failure;

enum { unit = standalone_workspace_unit, calls_between_polls = 4096 };

static void* allocate(Context* context, int64_t bytes) {
  const int64_t needed = unit + ((bytes + unit - 1) & -unit);
  if (needed > context->end - context->top) return NULL;
  Block* block = (Block*)context->top;
  block->previous = context->last_block;
  block->is_released = false;
  context->last_block = block;
  context->top += needed;
  return (char*)block + unit;
}

static void release(Context* context, void* memory) {
  if (!memory) return;
  ((Block*)((char*)memory - unit))->is_released = true;
  while (context->last_block && context->last_block->is_released) {
    context->top = (char*)context->last_block;
    context->last_block = context->last_block->previous;
  }
}

/// An empty result may have no buffer, but null would mean a failure.
static void* allocate_result(Context* context, int64_t number, const int64_t* shape) {
  (void)shape;
  return context->results[number] ? context->results[number] : context;
}

static int32_t poll(Context* context) {
  context->calls_until_poll = calls_between_polls;
  const Call* call = context->call;
  return call->should_stop ? call->should_stop(call->user) : 0;
}

/// threads.c replaces it.
__attribute__((weak)) int32_t parallel_for(Context* context, StandaloneTask task,
                                           const void* captures, int64_t chunks) {
  return standalone_run_chunks(context, task, captures, 0, chunks);
}

/// blas.c replaces it. Otherwise every dot is a generated loop, and nothing calls this.
__attribute__((weak)) int32_t dot(Context* context, const struct StandaloneDot* operands) {
  (void)context;
  (void)operands;
  return 1;
}

/// Whether no buffer that has elements is null, and no output overlaps a buffer before it.
bool buffers_fit(const uintptr_t* starts, const size_t* bytes, size_t first_output, size_t count) {
  for (size_t k = 0; k < count; ++k) {
    if (bytes[k] == 0) continue;
    if (starts[k] == 0) return false;
    if (k < first_output) continue;
    const uintptr_t end = starts[k] + bytes[k];
    for (size_t j = 0; j < k; ++j) {
      const uintptr_t other_end = starts[j] + bytes[j];
      const uintptr_t common_start = starts[k] > starts[j] ? starts[k] : starts[j];
      const uintptr_t common_end = end < other_end ? end : other_end;
      if (common_start < common_end) return false;
    }
  }
  return true;
}

/// Gives the status of a failure, and its message too if there is a `call`.
int32_t refuse(const Failure* failures, int32_t number, Call* call) {
  if (call) call->message = failures[number].message;
  return (int32_t)failures[number].status;
}

/// Reports failure 0 if it is cancelled before it starts, and failure n for the entry's site n.
int32_t call_entry(Entry entry, const void* const* arguments, void* const* results, char* workspace,
                   size_t bytes, const Failure* failures, Call* call) {
  // Only the fields that are read are set, since a whole call may take a few nanoseconds.
  Call blank;
  blank.should_stop = NULL;
  blank.stack_bytes = 0;
  Context context;
  context.allocate = allocate;
  context.release = release;
  context.allocate_result = allocate_result;
  context.parallel_for = parallel_for;
  context.dot = dot;
  context.poll = poll;
  for (int k = 0; k < standalone_detail_count; ++k) context.details[k] = 0;
  context.results = results;
  context.call = call ? call : &blank;
  context.is_worker = false;

  // A caller may give SIZE_MAX, which would wrap the workspace's end around.
  const size_t most_bytes = (size_t)1 << 48;
  if (bytes > most_bytes) bytes = most_bytes;
  standalone_start_thread(&context, workspace, workspace ? (int64_t)bytes : 0);

  int32_t failure = 0;
  if (poll(&context) == 0) {
    failure = entry(&context, arguments, results);
    if (failure == 0) return 0;
  }
  for (int k = 0; k < standalone_detail_count; ++k) context.call->details[k] = context.details[k];
  return refuse(failures, failure, call);
}
