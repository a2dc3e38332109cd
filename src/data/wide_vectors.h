// Marks a function that is also compiled for AVX2, and chosen by the processor when it is loaded.
#pragma once

// Clang leaves out what such a function instantiates, and a sanitizer starts too late for the
// choice.
#if defined(__x86_64__) && !defined(__clang__)
#define ADJOIN_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default")]]
#else
#define ADJOIN_ALSO_FOR_AVX2
#endif
