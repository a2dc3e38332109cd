// Chooses the order in which a sparse matrix's unknowns are eliminated.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace adjoin::integrate {

/// The (row, column) of each entry of a square matrix. Its transpose counts too.
using Couplings = std::vector<std::pair<std::int32_t, std::int32_t>>;

struct Band {
  /// The place of each unknown in the order.
  std::vector<std::int32_t> turns;
  /// No entry is then farther from the diagonal.
  std::int32_t width = 0;
};

/// The narrower of the given order and that of Cuthill and McKee.
Band order_in_band(std::int32_t size, const Couplings& couplings);

struct Elimination {
  /// The unknown that each step eliminates.
  std::vector<std::int32_t> order;
  /// For each unknown, the later ones that it is coupled to when its turn comes. These are the
  /// entries of its row of U and its column of L.
  std::vector<std::vector<std::int32_t>> later;
};

/// By minimum degree. Gives nothing if the factorisation would take more than `most_updates`
/// multiplications.
std::optional<Elimination> eliminate_by_degree(std::int32_t size, const Couplings& couplings,
                                               double most_updates);

}  // namespace adjoin::integrate
