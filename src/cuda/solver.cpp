#include "cuda/solver.h"

#include <bit>

#include "cuda/memory.h"
#include "support/errors.h"
#include "support/fork_gate.h"

namespace adjoin::cuda {
namespace {

/// As a float of either width, this is a NaN.
constexpr unsigned char all_ones = 0xff;

void* solver_library() {
  static void* const library = open_any({"libcusolver.so.12", "libcusolver.so.11"});
  return library;
}

void check_solver(const Session& session, Result result) {
  if (result == success) return;
  if (result == solver_allocation_failed)
    fail(ErrorKind::memory, session.where(),
         "the GPU has too little memory for cuSOLVER; free other arrays");
  throw DeviceError(session.where(), fmt::format("cuSOLVER failed with status {}", result));
}

struct Solver {
  SolverFunctions functions;
  cusolverDnContext* handle = nullptr;
};

Solver open_solver(const Session& session) {
  Solver solver;
#define ADJOIN_LOAD(name, symbol, type)                                      \
  solver.functions.name = reinterpret_cast<decltype(solver.functions.name)>( \
      find_symbol(solver_library(), #symbol, "cuSOLVER", session.where()));
  ADJOIN_SOLVER_FUNCTIONS(ADJOIN_LOAD)
#undef ADJOIN_LOAD
  check_solver(session, solver.functions.create(&solver.handle));
  check_solver(session, solver.functions.set_stream(solver.handle, session.stream()));
  return solver;
}

/// The one handle, which serves one thread at a time.
std::pair<std::unique_lock<ForkSafe<std::mutex, Work::lengthy>>, const Solver&> lock_solver(
    const Session& session) {
  static ForkSafe<std::mutex, Work::lengthy> mutex;
  std::unique_lock lock(mutex);
  static const Solver solver = open_solver(session);
  return {std::move(lock), solver};
}

/// One call's arguments, in cuSOLVER's types.
template <class T>
class SolverCall {
 public:
  SolverCall(const Session& session, cusolverDnContext* handle, const LinearSystem& system)
      : session_(session),
        handle_(handle),
        system_(system),
        rows_(library_size(session, system.rows)),
        matrix_(std::bit_cast<T*>(system.matrix)),
        outcome_(session, DType::i32, {}) {}

  void cholesky(WorkSize<T>* measure, Potrf<T>* factorise) const {
    const DeviceTensor work = workspace(measure, blas_lower);
    check_solver(session_, factorise(handle_, blas_lower, rows_, matrix_, rows_,
                                     std::bit_cast<T*>(work.address()),
                                     static_cast<int>(work.shape()[0]), outcome()));
    int failed_row = 0;
    copy_out(session_, &failed_row, outcome_.address(), sizeof(failed_row));
    if (failed_row == 0) return;
    const std::size_t bytes = system_.rows * system_.rows * sizeof(T);
    session_.check(session_.driver().fill(system_.matrix, all_ones, bytes, session_.stream()),
                   "fill an array");
  }

  void lu(WorkSize<T>* measure, Getrf<T>* factorise, DevicePointer pivots) const {
    const DeviceTensor work = workspace(measure, rows_);
    check_solver(session_,
                 factorise(handle_, rows_, rows_, matrix_, rows_, std::bit_cast<T*>(work.address()),
                           std::bit_cast<int*>(pivots), outcome()));
  }

  void solve(Getrs<T>* substitute, DevicePointer pivots) const {
    check_solver(session_, substitute(handle_, system_.is_transposed ? blas_transposed : blas_plain,
                                      rows_, library_size(session_, system_.side_count), matrix_,
                                      rows_, std::bit_cast<int*>(pivots),
                                      std::bit_cast<T*>(system_.sides), rows_, outcome()));
  }

 private:
  int* outcome() const { return std::bit_cast<int*>(outcome_.address()); }

  DeviceTensor workspace(WorkSize<T>* measure, int first_argument) const {
    int size = 0;
    check_solver(session_, measure(handle_, first_argument, rows_, matrix_, rows_, &size));
    return {session_, system_.dtype, {std::max(size, 1)}};
  }

  const Session& session_;
  cusolverDnContext* handle_;
  const LinearSystem& system_;
  int rows_;
  T* matrix_;
  DeviceTensor outcome_;
};

}  // namespace

bool has_solver() { return solver_library() != nullptr; }

void factorise_cholesky(const Session& session, const LinearSystem& system) {
  if (system.rows == 0) return;
  const auto [lock, solver] = lock_solver(session);
  const SolverFunctions& f = solver.functions;
  if (system.dtype == DType::f32)
    return SolverCall<float>(session, solver.handle, system)
        .cholesky(f.cholesky_work_f32, f.cholesky_f32);
  SolverCall<double>(session, solver.handle, system).cholesky(f.cholesky_work_f64, f.cholesky_f64);
}

void factorise_lu(const Session& session, const LinearSystem& system, DevicePointer pivots) {
  if (system.rows == 0) return;
  const auto [lock, solver] = lock_solver(session);
  const SolverFunctions& f = solver.functions;
  if (system.dtype == DType::f32)
    return SolverCall<float>(session, solver.handle, system).lu(f.lu_work_f32, f.lu_f32, pivots);
  SolverCall<double>(session, solver.handle, system).lu(f.lu_work_f64, f.lu_f64, pivots);
}

void solve_lu(const Session& session, const LinearSystem& system, DevicePointer pivots) {
  if (system.rows == 0 || system.side_count == 0) return;
  const auto [lock, solver] = lock_solver(session);
  const SolverFunctions& f = solver.functions;
  if (system.dtype == DType::f32)
    return SolverCall<float>(session, solver.handle, system).solve(f.lu_solve_f32, pivots);
  SolverCall<double>(session, solver.handle, system).solve(f.lu_solve_f64, pivots);
}

}  // namespace adjoin::cuda
