// What the ranks do together. Each collective takes some arrays, and gives one result for each.
#pragma once

#include <array>
#include <string_view>

#include "runtime/tensor.h"

namespace adjoin::mpi {

struct Collective {
  enum class Kind : std::uint8_t {
    all_sum,
    all_gather,      // Stacks along a new first axis.
    reduce_scatter,  // Rank r gets row r, summed over the ranks.
    broadcast,
    sum_to_root,  // The other ranks get zeros.
    /// The first half of the arrays goes to the previous rank, and the second half to the next.
    /// The first half of the results comes from the previous rank, or is zero if there is none.
    exchange,
  };
  static constexpr std::array<std::string_view, 6> names = {
      "all_sum", "all_gather", "reduce_scatter", "broadcast", "sum_to_root", "exchange"};

  Kind kind{};
  std::int64_t ranks = 1;
  /// The root, or for `exchange` whether the ranks form a ring.
  std::int64_t option = 0;
  /// The derivatives that led to this op: a leading 1, then a bit for each tangent (0) or transpose
  /// (1). So 0b101 is the transpose of a tangent. Ranks must agree on this too, so that one rank's
  /// derivative is never added to another's value.
  std::int64_t lineage = 1;
  /// A hash of the leaves' names in their tree, or zero if they only have positions.
  std::int64_t naming = 0;

  std::string_view name() const { return names.at(static_cast<std::size_t>(kind)); }
  Collective tangent() const;
  Collective transpose() const;
  bool operator==(const Collective&) const = default;
};

constexpr auto names_of(Collective::Kind /*any*/) { return Collective::names; }

/// Writes into `results`, which do not overlap the operands. Throws ValueError on every rank unless
/// all were called with the same collective, names, types and shapes.
void run_collective(const Collective& collective, const runtime::Tensors& operands,
                    const runtime::Tensors& results, Location where);

}  // namespace adjoin::mpi
