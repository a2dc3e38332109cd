// Parallel loops on OpenMP. Each worker takes a run of chunks, and an equal share of what is left
// of the workspace, with its own context at the start.
#include "runtime.h"

typedef struct StandaloneContext Context;

// GNU's and LLVM's OpenMP both have these.
void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
int omp_get_thread_num(void);
int omp_get_num_threads(void);

/// It is given its value when the runtime is linked.
extern const int64_t thread_count;

typedef struct {
  Context* context;
  StandaloneTask task;
  const void* captures;
  int64_t chunks;
  int64_t workers;
  int64_t share_bytes;
} Job;

static Context* context_of(const Job* job, int64_t worker) {
  return (Context*)(job->context->top + (job->share_bytes * worker));
}

/// OpenMP may start fewer threads than there are workers.
static void work(void* data) {
  const Job* job = data;
  const int threads = omp_get_num_threads();
  for (int64_t worker = omp_get_thread_num(); worker < job->workers; worker += threads) {
    Context* own = context_of(job, worker);
    // An assignment would call memcpy, which the program may not have.
    __builtin_memcpy_inline(own, job->context, sizeof(Context));
    own->is_worker = true;
    standalone_start_thread(own, (char*)own + standalone_worker_bytes,
                            job->share_bytes - standalone_worker_bytes);
    const int64_t first = job->chunks * worker / job->workers;
    const int64_t end = job->chunks * (worker + 1) / job->workers;
    own->worker_status = standalone_run_chunks(own, job->task, job->captures, first, end);
  }
}

/// Reports the first worker that failed.
int32_t parallel_for(Context* context, StandaloneTask task, const void* captures, int64_t chunks) {
  const int64_t share = ((context->end - context->top) / thread_count) & -standalone_workspace_unit;
  if (context->is_worker || chunks < 2 || share < standalone_worker_bytes)
    return standalone_run_chunks(context, task, captures, 0, chunks);

  Job job = {context, task, captures, chunks, chunks < thread_count ? chunks : thread_count, share};
  GOMP_parallel(work, &job, (unsigned)job.workers, 0);
  for (int64_t worker = 0; worker < job.workers; ++worker) {
    const Context* own = context_of(&job, worker);
    if (own->worker_status == 0) continue;
    for (int k = 0; k < standalone_detail_count; ++k) context->details[k] = own->details[k];
    return own->worker_status;
  }
  return 0;
}
