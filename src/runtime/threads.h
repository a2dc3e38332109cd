// How many threads a call uses. They come from an OpenMP of our own, which no other library sees.
#pragma once

#include <cstdint>
#include <limits>

namespace adjoin::runtime {

/// Must come before any other use of OpenMP on a thread, as it does in the next two. OpenMP lets a
/// thread that it meets for the first time run on every core, and this undoes that.
void introduce_thread();

/// Those in the affinity mask that the process had when it loaded Adjoin.
int usable_cores();

/// With `requested` = 0 it is OMP_NUM_THREADS, or else this process's share of the cores.
int allowed_threads(int requested, std::int64_t most_useful = std::numeric_limits<int>::max());

/// For every call. 0 is no limit.
void limit_threads(int most);
/// For calls that ask for no number.
void limit_default_threads(int most);

}  // namespace adjoin::runtime
