// Chooses the order in which a sparse matrix's unknowns are eliminated, by minimum degree.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace adjoin::integrate {

struct Elimination {
  /// The unknown that each step eliminates.
  std::vector<std::int32_t> order;
  /// For each unknown, the later ones that it is coupled to when its turn comes. These are the
  /// entries of its row of U and its column of L.
  std::vector<std::vector<std::int32_t>> later;
};

/// `couplings` lists the entries of a square matrix, and is made symmetric. Gives nothing if the
/// factorisation would take more than `most_updates` multiplications.
std::optional<Elimination> eliminate_by_degree(
    std::int32_t size, const std::vector<std::pair<std::int32_t, std::int32_t>>& couplings,
    double most_updates);

}  // namespace adjoin::integrate
