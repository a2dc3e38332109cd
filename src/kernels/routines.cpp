#include "kernels/routines.h"

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <new>
#include <vector>

#include "kernels/complex_lapack.h"
#include "kernels/guards.h"
#include "kernels/lapack.h"
#include "kernels/sort/order.h"
#include "runtime/headroom.h"
#include "runtime/threads.h"
#include "support/errors.h"
#include "support/fork_gate.h"

namespace adjoin::kernels {
namespace {

using namespace runtime;

/// Below this many rows and columns, waking other threads costs more than they save.
constexpr std::int64_t min_threaded_side = 128;

/// OpenBLAS maps a buffer for each of its default threads as it loads, and a call takes one more.
int buffers_for(int threads) {
  static const int default_threads = openblas_get_num_threads();
  return 1 + std::max(threads - default_threads, 0);
}

/// OpenBLAS aborts if its threads cannot allocate, which they do after LAPACK has taken its
/// workspace. So use one thread unless there is room for both.
int threads_for_lapack(const RoutineArguments& arguments, int requested) {
  if (std::ranges::max(arguments.sizes) < min_threaded_side) return 1;
  const int threads = allowed_threads(requested);
  if (threads == 1) return 1;
  constexpr double bytes_for_threads = 32 << 20;
  constexpr double bytes_for_each_element = 6 * sizeof(double);
  const auto columns = static_cast<double>(arguments.size('n'));
  const double rows = arguments.size('m') > 0 ? static_cast<double>(arguments.size('m')) : columns;
  const double bytes = bytes_for_threads + (bytes_for_each_element * rows * columns);
  const bool has_room = BlasWorkspace::affordable(buffers_for(threads)) == buffers_for(threads) &&
                        has_headroom(static_cast<std::int64_t>(std::min(bytes, 0x1p62)));
  return has_room ? threads : 1;
}

RoutineStatus argsort(const RoutineArguments& arguments) {
  if (arguments.size('k') > arguments.size('n')) return RoutineStatus::bad_sizes;
  first_in_order(
      {arguments.buffer<const std::int64_t>(1), static_cast<std::size_t>(arguments.size('n'))},
      {arguments.buffer<std::int64_t>(0), static_cast<std::size_t>(arguments.size('k'))});
  return RoutineStatus::done;
}

template <auto solve, auto apply_guards>
RoutineStatus with_guards(const RoutineArguments& arguments) {
  const RoutineStatus status = solve(arguments);
  if (status == RoutineStatus::done) apply_guards(arguments);
  return status;
}

using F32 = Lapack<float>;
using F64 = Lapack<double>;
using C64 = ComplexLapack<float>;
using C128 = ComplexLapack<double>;

constexpr std::array table = {
    Routine{"argsort", 1, "#k,#n", argsort, argsort},
    Routine{"lu", 2, "nn,#n,nn", F32::lu, F64::lu},
    Routine{"lu_solve", 1, "kn,nn,#n,kn",
            with_guards<F32::lu_solve, SolutionGuards<float>::lu_solve>,
            with_guards<F64::lu_solve, SolutionGuards<double>::lu_solve>},
    Routine{"triangular_solve", 1, "kn,nn,kn",
            with_guards<F32::triangular_solve, SolutionGuards<float>::triangular_solve>,
            with_guards<F64::triangular_solve, SolutionGuards<double>::triangular_solve>},
    Routine{"cholesky", 1, "nn,nn", F32::cholesky, F64::cholesky},
    Routine{"qr", 2, "km,nk,nm", F32::qr, F64::qr},
    Routine{"eigh", 2, "n,nn,nn", F32::eigh, F64::eigh},
    Routine{"eigvalsh", 1, "n,nn", F32::eigvalsh, F64::eigvalsh},
    Routine{"svd", 3, "pm,k,nq,nm", F32::svd, F64::svd},
    Routine{"svdvals", 1, "k,nm", F32::svdvals, F64::svdvals},
    Routine{"complex_lu", 2, "nmc,#k,nmc", C64::lu, C128::lu},
    Routine{"complex_qr", 2, "kmc,nkc,nmc", C64::qr, C128::qr},
    Routine{"complex_eigh", 2, "n,nnc,nnc", C64::eigh, C128::eigh},
    Routine{"complex_svd", 3, "pmc,k,nqc,nmc", C64::svd, C128::svd},
    Routine{"complex_schur", 2, "nnc,nnc,nnc", C64::schur, C128::schur},
    Routine{"complex_eig", 2, "nc,nnc,nnc", C64::eig, C128::eig},
    Routine{"eig", 2, "nc,nnc,nn", C64::eig_of_real, C128::eig_of_real},
};

}  // namespace

std::span<const Routine> routines() { return table; }

std::optional<std::size_t> routine_number(std::string_view name) {
  const auto* const found = std::ranges::find(table, name, &Routine::name);
  return found == table.end() ? std::nullopt : std::optional(found - table.begin());
}

RoutineStatus run_routine(const RoutineCall& call, int threads) noexcept {
  const Permit permit(Work::lengthy);
  const Routine& routine = table[call.number];
  RoutineArguments arguments{.buffers = call.buffers, .flags = call.flags};
  const std::int64_t* size = call.shapes;
  for (const char letter : routine.signature) {
    if (letter >= 'a') arguments.sizes[letter - 'a'] = std::max<std::int64_t>(*size++, 0);
  }
  introduce_thread();
  // OpenBLAS takes its number of threads from this thread's setting.
  const int setting = omp_get_max_threads();
  const bool is_lapack = routine.on_f32 != argsort;
  threads = is_lapack ? threads_for_lapack(arguments, threads) : 1;
  omp_set_num_threads(threads);
  RoutineStatus status{};
  try {
    const BlasWorkspace workspace(is_lapack ? buffers_for(threads) : 0);
    status = (call.element_bytes == sizeof(float) ? routine.on_f32 : routine.on_f64)(arguments);
  } catch (const std::bad_alloc&) {
    status = RoutineStatus::out_of_memory;
  }
  omp_set_num_threads(setting);
  return status;
}

void raise_routine_failure(Location where, std::string_view name, std::int64_t status) {
  switch (static_cast<RoutineStatus>(status)) {
    case RoutineStatus::too_large:
      fail(ErrorKind::shape, where,
           "this matrix is too large for {}, since BLAS and LAPACK count in 32 bits; split the "
           "problem",
           name);
    case RoutineStatus::out_of_memory:
      fail(ErrorKind::memory, where, "out of memory for the workspace of {}", name);
    case RoutineStatus::no_onednn:
      fail(ErrorKind::value, where,
           "{} needs oneDNN, and libdnnl.so.3 could not be loaded; install Adjoin again", name);
    case RoutineStatus::refused:
      fail(ErrorKind::shape, where,
           "oneDNN has no kernel for {} with these sizes; compute it in f64", name);
    default:
      fail(ErrorKind::shape, where, "the sizes of the results of {} do not fit its operand", name);
  }
}

}  // namespace adjoin::kernels
