// Marks a function that is compiled twice, with and without AVX2. The loader picks one for the
// processor.
#pragma once

// Clang omits the templates that a cloned function instantiates, and a sanitizer's runtime starts
// after the loader has run the code that picks a clone.
#if defined(__x86_64__) && !defined(__clang__)
#define ADJOIN_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default")]]
#else
#define ADJOIN_ALSO_FOR_AVX2
#endif
