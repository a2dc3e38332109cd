// How many threads a call uses. They come from an OpenMP of our own, which nothing else in the
// process sees.
#pragma once

#include <cstdint>
#include <limits>

namespace adjoin::runtime {

/// Call this before any other use of OpenMP on a thread; the next two functions do. OpenMP resets
/// the affinity of a thread that it has not seen before to all cores, and this restores it.
void introduce_thread();

/// The number of cores in the affinity mask that the process had when it loaded Adjoin.
int usable_cores();

/// With `requested` = 0 it is OMP_NUM_THREADS, or else this process's share of the cores.
int allowed_threads(int requested, std::int64_t most_useful = std::numeric_limits<int>::max());

/// Caps the threads of every call. 0 is no limit.
void limit_threads(int most);
/// Caps the threads of calls that request no particular number.
void limit_default_threads(int most);

}  // namespace adjoin::runtime
