// Each key is packed with its position into one word, so that Highway's vectorised quicksort, which
// is not stable, has distinct words to sort.
#include "kernels/sort/order.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "kernels/sort/highway/words.h"

namespace adjoin::kernels {
namespace {

using Keys = std::span<const std::int64_t>;
using Positions = std::span<std::int64_t>;

/// Selection pays if it keeps no more than one key in so many.
constexpr std::size_t least_selection_ratio = 16;
/// Candidates gather in a list that has this much room to spare, or as much as is wanted.
constexpr std::size_t least_spare_candidates = 64;

/// Sorts positions that are in ascending order by their keys.
void sort_by_keys(Keys keys, Positions positions) {
  if (positions.size() < 2) return;
  std::int64_t least = keys[positions[0]];
  std::int64_t most = least;
  for (const std::int64_t position : positions) {
    least = std::min(least, keys[position]);
    most = std::max(most, keys[position]);
  }
  const auto above_least = [&](std::int64_t key) {
    return static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(least);
  };
  const auto position_bits =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(positions.back())));
  const int dropped_bits =
      std::max(0, static_cast<int>(std::bit_width(above_least(most))) + position_bits - 64);
  const std::span words(reinterpret_cast<std::uint64_t*>(positions.data()), positions.size());
  std::uint64_t all_bits = 0;
  for (std::uint64_t& word : words) {
    const std::uint64_t key = above_least(keys[word]);
    all_bits |= key;
    word |= key >> dropped_bits << position_bits;
  }
  sort_words(words);
  const std::uint64_t position_mask = (std::uint64_t{1} << position_bits) - 1;
  if (std::countr_zero(all_bits) >= dropped_bits) {
    for (std::uint64_t& word : words) word &= position_mask;
    return;
  }
  // Keys that differ only in their dropped bits are now together, and have a smaller range.
  for (std::size_t first = 0, end = 0; first < words.size(); first = end) {
    const std::uint64_t kept = words[first] >> position_bits;
    for (; end < words.size() && words[end] >> position_bits == kept; ++end)
      words[end] &= position_mask;
    if (end - first > 1) sort_by_keys(keys, positions.subspan(first, end - first));
  }
}

/// The positions of the `count` smallest keys and of some others, in ascending order.
std::vector<std::int64_t> candidates_for(Keys keys, std::size_t count) {
  const std::size_t room = count + std::max(count, least_spare_candidates);
  const bool takes_all = keys.size() < std::max(room, least_selection_ratio * count);
  std::vector<std::int64_t> candidates(takes_all ? keys.size() : room);
  std::iota(candidates.begin(), candidates.end(), 0);
  const auto precedes = [&](std::int64_t a, std::int64_t b) {
    return std::pair(keys[a], a) < std::pair(keys[b], b);
  };
  std::vector<std::int64_t> ranked;
  for (auto next = keys.begin() + std::ssize(candidates); next != keys.end();) {
    ranked = candidates;
    const auto last = ranked.begin() + static_cast<std::ptrdiff_t>(count - 1);
    std::ranges::nth_element(ranked, last, precedes);
    std::erase_if(candidates, [&](std::int64_t position) { return precedes(*last, position); });
    const auto is_better = [threshold = keys[*last]](std::int64_t key) { return key < threshold; };
    while (candidates.size() < room &&
           (next = std::find_if(next, keys.end(), is_better)) != keys.end())
      candidates.push_back(next++ - keys.begin());
  }
  return candidates;
}

}  // namespace

void first_in_order(Keys keys, Positions positions) {
  if (positions.size() == keys.size()) {
    std::iota(positions.begin(), positions.end(), 0);
    sort_by_keys(keys, positions);
  } else if (!positions.empty()) {
    std::vector<std::int64_t> candidates = candidates_for(keys, positions.size());
    sort_by_keys(keys, candidates);
    std::copy_n(candidates.begin(), positions.size(), positions.begin());
  }
}

}  // namespace adjoin::kernels
