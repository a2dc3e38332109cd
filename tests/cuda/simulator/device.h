// A small GPU: 256 MiB, two processors, and compute capability 9.0.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "cuda/api.h"
#include "cuda/simulator/ptx.h"

namespace simulator {

/// All ones, which is a NaN, so that a read of what nothing wrote shows.
using Bytes = std::vector<unsigned char>;
inline Bytes fresh_bytes(std::size_t count) { return Bytes(count, 0xff); }

/// By their numbers, from when their stream allocates them until it frees them.
using Allocations = std::unordered_map<Word, Bytes>;

/// Throws a Fault unless all the bytes lie within one allocation.
unsigned char* locate(Allocations& allocations, Word address, std::size_t bytes);

/// Throws a Fault for an access that strays or is not aligned, for two threads that touch one
/// place with no barrier between them, and for a barrier or shuffle that some do not reach.
void run_grid(const Module& module, const Function& kernel, unsigned blocks, unsigned block_size,
              std::span<const Word> arguments, Allocations& allocations);

/// For cuBLAS. Work is put off for as long as the order of streams allows, so that a missing wait
/// shows. `kind` is counted.
adjoin::cuda::Result enqueue(adjoin::cuda::Stream stream, const char* kind,
                             std::function<void(Allocations&)> work);

}  // namespace simulator

/// How many there have been of "launches", "threads", "waits", "products", "factorisations",
/// "solves", "pinned copies", "assembled" or "allocated bytes", or how many "bytes" are allocated
/// now.
extern "C" long simulator_count(const char* kind);
