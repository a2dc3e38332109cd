// Chooses the order in which `einsum` contracts its operands, two at a time.
#pragma once

#include <bitset>
#include <vector>

namespace adjoin::library {

/// A label is a letter, or an axis under "...".
inline constexpr std::size_t most_labels = 128;
using LabelSet = std::bitset<most_labels>;

/// Two terms to contract. The operands are numbered first, and then the result of each step.
using ContractionStep = std::pair<std::size_t, std::size_t>;

/// `sizes` has that of each label. Up to 10 operands get the order with the fewest multiplications.
/// More get a greedy one, which each time takes the pair that leaves the least in memory.
std::vector<ContractionStep> contraction_order(const std::vector<LabelSet>& operands,
                                               LabelSet output, const std::vector<double>& sizes);

}  // namespace adjoin::library
