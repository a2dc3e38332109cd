// Highway includes this file once for each instruction set, so it has a folder to itself. Only its
// headers are used, since its library has a sort for every type, in 8 MB.
#include "kernels/sort/highway/words.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sort/highway/words.cpp"
#ifndef HWY_ONCE
#define HWY_HEADER_ONLY
#define VQSORT_ONLY_STATIC 1
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_EMU128 | HWY_SCALAR)
#endif
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/contrib/sort/vqsort-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace adjoin::kernels::HWY_NAMESPACE {
namespace {

void sort_in_lanes(std::uint64_t* words, std::size_t count) {
  hwy::HWY_NAMESPACE::VQSortStatic(words, count, hwy::SortAscending());
}

}  // namespace
}  // namespace adjoin::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace adjoin::kernels {

void sort_words(std::span<std::uint64_t> words) {
  // Highway's own choice among these is in its library.
  if (__builtin_cpu_supports("x86-64-v4")) {
    N_AVX3::sort_in_lanes(words.data(), words.size());
  } else if (__builtin_cpu_supports("x86-64-v3")) {
    N_AVX2::sort_in_lanes(words.data(), words.size());
  } else {
    HWY_STATIC_DISPATCH(sort_in_lanes)(words.data(), words.size());
  }
}

}  // namespace adjoin::kernels
#endif
