#pragma once

#include <cstdint>
#include <string_view>

namespace adjoin::mpi {

/// A hash that is the same on every rank: FNV-1a, then a bit mixer. Ranks compare hashes by adding
/// them up, so similar texts must not give similar hashes.
inline std::uint64_t hash_of(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9;
  return hash ^ (hash >> 27U);
}

}  // namespace adjoin::mpi
