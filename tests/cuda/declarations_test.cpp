// Our declarations of the driver and libraries against NVIDIA's headers, where those are installed.
#include <gtest/gtest.h>

#include "cuda/api.h"

#if __has_include(<cusolverDn.h>)
#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

namespace adjoin::cuda {
namespace {

/// We write `int` for an enumeration.
template <class Theirs>
struct Ours {
  using Type =
      std::conditional_t<std::is_enum_v<Theirs> && sizeof(Theirs) == sizeof(int), int, Theirs>;
};
template <>
struct Ours<CUjit_option*> {
  using Type = Ours<CUjit_option>::Type*;
};
template <>
struct Ours<const CUmemPoolProps*> {
  using Type = const PoolProperties*;
};
template <class Result, class... Parameters>
struct Ours<Result(Parameters...)> {
  using Type = typename Ours<Result>::Type(typename Ours<Parameters>::Type...);
};

#define ADJOIN_CHECK(name, symbol, type) \
  EXPECT_TRUE((std::is_same_v<Ours<decltype(::symbol)>::Type, type>)) << #symbol;

TEST(Declarations, FunctionsAreNvidias){ADJOIN_DRIVER_FUNCTIONS(ADJOIN_CHECK)
                                            ADJOIN_BLAS_FUNCTIONS(ADJOIN_CHECK)
                                                ADJOIN_SOLVER_FUNCTIONS(ADJOIN_CHECK)}
// The headers map a function's plain name to its current version. It must be the one that we load.
#define ADJOIN_TEXT(name) #name
#define ADJOIN_EXPECT_UNMAPPED(name, symbol, type) EXPECT_STREQ(ADJOIN_TEXT(symbol), #symbol);

TEST(Declarations, SymbolsAreTheCurrentVersions){ADJOIN_DRIVER_FUNCTIONS(ADJOIN_EXPECT_UNMAPPED)
                                                     ADJOIN_BLAS_FUNCTIONS(ADJOIN_EXPECT_UNMAPPED)}

TEST(Declarations, ConstantsAreNvidias) {
  const std::vector<std::pair<long, long>> pairs = {
      {success, CUDA_SUCCESS},
      {success, CUBLAS_STATUS_SUCCESS},
      {out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
      {blas_allocation_failed, CUBLAS_STATUS_ALLOC_FAILED},
      {attribute_processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {attribute_major_version, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {attribute_minor_version, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {attribute_has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED},
      {pool_release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD},
      {jit_error_log, CU_JIT_ERROR_LOG_BUFFER},
      {jit_error_log_bytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
      {blocking_stream, CU_STREAM_DEFAULT},
      {non_blocking_stream, CU_STREAM_NON_BLOCKING},
      {event_without_timing, CU_EVENT_DISABLE_TIMING},
      {blas_lower, CUBLAS_FILL_MODE_LOWER},
      {blas_upper, CUBLAS_FILL_MODE_UPPER},
      {blas_left, CUBLAS_SIDE_LEFT},
      {blas_non_unit, CUBLAS_DIAG_NON_UNIT},
      {solver_allocation_failed, CUSOLVER_STATUS_ALLOC_FAILED},
      {blas_plain, CUBLAS_OP_N},
      {blas_transposed, CUBLAS_OP_T}};
  for (std::size_t k = 0; k < pairs.size(); ++k) EXPECT_EQ(pairs[k].first, pairs[k].second) << k;
}

TEST(Declarations, ThePoolIsDescribedAsNvidiaWouldHaveIt) {
  const auto theirs = std::bit_cast<CUmemPoolProps>(PoolProperties{.device = 7});
  EXPECT_EQ(theirs.allocType, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_EQ(theirs.handleTypes, CU_MEM_HANDLE_TYPE_NONE);
  EXPECT_EQ(theirs.location.type, CU_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(theirs.location.id, 7);
}

}  // namespace
}  // namespace adjoin::cuda
#else
TEST(Declarations, AreNvidias) { GTEST_SKIP() << "the CUDA toolkit is not installed"; }
#endif
