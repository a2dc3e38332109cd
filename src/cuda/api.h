// The parts of NVIDIA's driver, cuBLAS and cuSOLVER that we call. They are declared here so that
// building needs no toolkit; tests/cuda/declarations_test.cpp compares them with NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUmemPoolHandle_st;
struct CUmod_st;
struct CUstream_st;
struct cublasContext;
struct cusolverDnContext;

namespace adjoin::cuda {

using Result = int;
using DevicePointer = unsigned long long;
using Stream = CUstream_st*;

inline constexpr Result success = 0;
inline constexpr Result out_of_memory = 2;
inline constexpr Result blas_allocation_failed = 3;

inline constexpr int attribute_processors = 16;
inline constexpr int attribute_major_version = 75;
inline constexpr int attribute_minor_version = 76;
inline constexpr int attribute_has_pools = 115;
inline constexpr int pool_release_threshold = 4;
inline constexpr int jit_error_log = 5;
inline constexpr int jit_error_log_bytes = 6;
inline constexpr unsigned blocking_stream = 0;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr int blas_plain = 0;
inline constexpr int blas_transposed = 1;
inline constexpr int blas_lower = 0;
inline constexpr int blas_upper = 1;
inline constexpr int blas_left = 0;
inline constexpr int blas_non_unit = 0;
inline constexpr Result solver_allocation_failed = 2;

/// The defaults are for pinned, unshared memory on device 0.
struct PoolProperties {
  int allocation_type = 1;
  int handle_types = 0;
  int location_type = 1;
  int device = 0;
  void* security_attributes = nullptr;
  std::array<unsigned char, 64> rest = {};
};

// X(our name, the symbol, its type)
#define ADJOIN_DRIVER_FUNCTIONS(X)                                                                \
  X(initialise, cuInit, Result(unsigned))                                                         \
  X(version, cuDriverGetVersion, Result(int*))                                                    \
  X(error_text, cuGetErrorString, Result(Result, const char**))                                   \
  X(get_device, cuDeviceGet, Result(int*, int))                                                   \
  X(get_attribute, cuDeviceGetAttribute, Result(int*, int, int))                                  \
  X(total_memory, cuDeviceTotalMem_v2, Result(std::size_t*, int))                                 \
  X(retain_context, cuDevicePrimaryCtxRetain, Result(CUctx_st**, int))                            \
  X(push_context, cuCtxPushCurrent_v2, Result(CUctx_st*))                                         \
  X(pop_context, cuCtxPopCurrent_v2, Result(CUctx_st**))                                          \
  X(create_stream, cuStreamCreate, Result(Stream*, unsigned))                                     \
  X(synchronise, cuStreamSynchronize, Result(Stream))                                             \
  X(wait_for_event, cuStreamWaitEvent, Result(Stream, CUevent_st*, unsigned))                     \
  X(create_event, cuEventCreate, Result(CUevent_st**, unsigned))                                  \
  X(record_event, cuEventRecord, Result(CUevent_st*, Stream))                                     \
  X(destroy_event, cuEventDestroy_v2, Result(CUevent_st*))                                        \
  X(create_pool, cuMemPoolCreate, Result(CUmemPoolHandle_st**, const PoolProperties*))            \
  X(set_pool_attribute, cuMemPoolSetAttribute, Result(CUmemPoolHandle_st*, int, void*))           \
  X(trim_pool, cuMemPoolTrimTo, Result(CUmemPoolHandle_st*, std::size_t))                         \
  X(allocate, cuMemAllocFromPoolAsync,                                                            \
    Result(DevicePointer*, std::size_t, CUmemPoolHandle_st*, Stream))                             \
  X(release, cuMemFreeAsync, Result(DevicePointer, Stream))                                       \
  X(allocate_pinned, cuMemHostAlloc, Result(void**, std::size_t, unsigned))                       \
  X(release_pinned, cuMemFreeHost, Result(void*))                                                 \
  X(copy_in, cuMemcpyHtoDAsync_v2, Result(DevicePointer, const void*, std::size_t, Stream))       \
  X(copy_out, cuMemcpyDtoHAsync_v2, Result(void*, DevicePointer, std::size_t, Stream))            \
  X(copy_within, cuMemcpyDtoDAsync_v2, Result(DevicePointer, DevicePointer, std::size_t, Stream)) \
  X(fill, cuMemsetD8Async, Result(DevicePointer, unsigned char, std::size_t, Stream))             \
  X(load_module, cuModuleLoadDataEx, Result(CUmod_st**, const void*, unsigned, int*, void**))     \
  X(unload_module, cuModuleUnload, Result(CUmod_st*))                                             \
  X(find_function, cuModuleGetFunction, Result(CUfunc_st**, CUmod_st*, const char*))              \
  X(launch, cuLaunchKernel,                                                                       \
    Result(CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,      \
           Stream, void**, void**))

template <class T>
using Gemm = Result(cublasContext*, int, int, int, int, int, const T*, const T*, int, const T*, int,
                    const T*, T*, int);
template <class T>
using BatchedGemm = Result(cublasContext*, int, int, int, int, int, const T*, const T*, int,
                           long long, const T*, int, long long, const T*, T*, int, long long, int);
template <class T>
using Trsm = Result(cublasContext*, int, int, int, int, int, int, const T*, const T*, int, T*, int);

#define ADJOIN_BLAS_FUNCTIONS(X)                                    \
  X(create, cublasCreate_v2, Result(cublasContext**))               \
  X(set_stream, cublasSetStream_v2, Result(cublasContext*, Stream)) \
  X(error_text, cublasGetStatusString, const char*(Result))         \
  X(f32, cublasSgemm_v2, Gemm<float>)                               \
  X(f64, cublasDgemm_v2, Gemm<double>)                              \
  X(batched_f32, cublasSgemmStridedBatched, BatchedGemm<float>)     \
  X(batched_f64, cublasDgemmStridedBatched, BatchedGemm<double>)    \
  X(triangular_f32, cublasStrsm_v2, Trsm<float>)                    \
  X(triangular_f64, cublasDtrsm_v2, Trsm<double>)

/// The size of the workspace for either factorisation.
template <class T>
using WorkSize = Result(cusolverDnContext*, int, int, T*, int, int*);
template <class T>
using Potrf = Result(cusolverDnContext*, int, int, T*, int, T*, int, int*);
template <class T>
using Getrf = Result(cusolverDnContext*, int, int, T*, int, T*, int*, int*);
template <class T>
using Getrs = Result(cusolverDnContext*, int, int, int, const T*, int, const int*, T*, int, int*);

#define ADJOIN_SOLVER_FUNCTIONS(X)                                       \
  X(create, cusolverDnCreate, Result(cusolverDnContext**))               \
  X(set_stream, cusolverDnSetStream, Result(cusolverDnContext*, Stream)) \
  X(cholesky_work_f32, cusolverDnSpotrf_bufferSize, WorkSize<float>)     \
  X(cholesky_work_f64, cusolverDnDpotrf_bufferSize, WorkSize<double>)    \
  X(cholesky_f32, cusolverDnSpotrf, Potrf<float>)                        \
  X(cholesky_f64, cusolverDnDpotrf, Potrf<double>)                       \
  X(lu_work_f32, cusolverDnSgetrf_bufferSize, WorkSize<float>)           \
  X(lu_work_f64, cusolverDnDgetrf_bufferSize, WorkSize<double>)          \
  X(lu_f32, cusolverDnSgetrf, Getrf<float>)                              \
  X(lu_f64, cusolverDnDgetrf, Getrf<double>)                             \
  X(lu_solve_f32, cusolverDnSgetrs, Getrs<float>)                        \
  X(lu_solve_f64, cusolverDnDgetrs, Getrs<double>)

template <class Function>
using FunctionPointer = Function*;

// NOLINTNEXTLINE(bugprone-macro-parentheses): a type and a name cannot have them.
#define ADJOIN_MEMBER(name, symbol, type) FunctionPointer<type> name = nullptr;
struct DriverFunctions {
  ADJOIN_DRIVER_FUNCTIONS(ADJOIN_MEMBER)
};
struct BlasFunctions {
  ADJOIN_BLAS_FUNCTIONS(ADJOIN_MEMBER)
};
struct SolverFunctions {
  ADJOIN_SOLVER_FUNCTIONS(ADJOIN_MEMBER)
};
#undef ADJOIN_MEMBER

}  // namespace adjoin::cuda
