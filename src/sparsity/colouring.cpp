#include "sparsity/colouring.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <optional>

namespace adjoin::sparsity {
namespace {

using Indices = std::vector<std::int32_t>;

constexpr std::int32_t no_limit = std::numeric_limits<std::int32_t>::max();

/// A set of colours, as a bitset, so that a dense row costs n^2 / 64 and not n^2.
class ColourSet {
 public:
  void clear() { words_.clear(); }

  void add(std::int32_t colour) {
    grow((colour / 64) + 1);
    words_[colour / 64] |= 1ULL << static_cast<unsigned>(colour % 64);
  }

  /// Adds the colours of `other` that are below `limit`.
  void add(const ColourSet& other, std::int32_t limit = no_limit) {
    const std::size_t whole = std::min<std::size_t>(other.words_.size(), limit / 64);
    grow(std::min(whole + 1, other.words_.size()));
    for (std::size_t k = 0; k < whole; ++k) words_[k] |= other.words_[k];
    if (whole < other.words_.size())
      words_[whole] |= other.words_[whole] & ((1ULL << static_cast<unsigned>(limit % 64)) - 1);
  }

  std::int32_t first_missing() const {
    const auto word = std::ranges::find_if(words_, [](std::uint64_t bits) { return ~bits != 0; });
    const auto before = static_cast<std::int32_t>(64 * (word - words_.begin()));
    return before + (word == words_.end() ? 0 : std::countr_one(*word));
  }

 private:
  void grow(std::size_t size) { words_.resize(std::max(size, words_.size())); }

  std::vector<std::uint64_t> words_;
};

Indices in_order(std::int32_t count) {
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Indices longest_first(const Pattern& pattern) {
  Indices order = in_order(pattern.rows());
  std::ranges::stable_sort(order, std::greater(), [&](std::int32_t k) { return pattern.count(k); });
  return order;
}

Colouring uncoloured(std::int32_t count) { return {Indices(count, Colouring::none)}; }

/// Greedy colouring: each row in `order` gets the first colour that `forbid` does not rule out. It
/// gives up at `limit` colours. `forbid` is called for each of the row's columns, with the
/// colouring so far and the colours of the rows that have an entry in that column.
template <class Forbid>
std::optional<Colouring> colour_greedily(const Pattern& pattern, const Indices& order,
                                         std::int32_t limit, const Forbid& forbid) {
  Colouring colouring = uncoloured(pattern.rows());
  std::vector<ColourSet> in_column(pattern.columns);
  ColourSet forbidden;
  for (const std::int32_t row : order) {
    if (pattern.count(row) == 0) continue;
    forbidden.clear();
    for (const std::int32_t column : pattern.row(row))
      forbid(forbidden, colouring, column, in_column[column]);
    const std::int32_t colour = forbidden.first_missing();
    colouring.colours[row] = colour;
    colouring.count = std::max(colouring.count, colour + 1);
    if (colouring.count >= limit) return std::nullopt;
    for (const std::int32_t column : pattern.row(row)) in_column[column].add(colour);
  }
  return colouring;
}

/// Tries two orders. The natural order suits banded patterns, and longest row first suits irregular
/// ones. The latter goes first, since it quickly finds a dense row, which makes the natural order
/// slow.
template <class Forbid>
std::optional<Colouring> colour_in_best_order(const Pattern& pattern, std::int32_t limit,
                                              const Forbid& forbid) {
  const auto first = colour_greedily(pattern, longest_first(pattern), limit, forbid);
  const auto second =
      colour_greedily(pattern, in_order(pattern.rows()), first ? first->count + 1 : limit, forbid);
  return second ? second : first;
}

/// Rows of one colour share no column. Nothing if it would take `limit` colours.
std::optional<Colouring> colour_rows(const Pattern& pattern, std::int32_t limit) {
  return colour_in_best_order(
      pattern, limit,
      [](ColourSet& forbidden, const Colouring& /*so_far*/, std::int32_t /*column*/,
         const ColourSet& met) { forbidden.add(met); });
}

/// Keeps the rows whose mark equals `wanted`, and empties the others.
Pattern only_rows(const Pattern& pattern, const std::vector<bool>& marks, bool wanted) {
  Pattern result{.columns = pattern.columns};
  for (std::int32_t row = 0; row < pattern.rows(); ++row) {
    if (marks[row] == wanted)
      std::ranges::copy(pattern.row(row), std::back_inserter(result.indices));
    result.end_row();
  }
  return result;
}

/// Bidirectional compression: the long rows come from reverse mode, and the rest from forward mode.
struct Split {
  std::vector<bool> is_long;
  /// An estimate of the number of products.
  std::int32_t estimate = 0;
};

Split split_off(const Pattern& pattern, bool may_have_long_rows) {
  const Indices order = longest_first(pattern);
  Indices in_column(pattern.columns);
  std::int32_t row_products = 0;
  std::int32_t long_count = 0;
  std::int32_t best = order.empty() ? 0 : pattern.count(order[0]);
  for (std::int32_t k = 1; may_have_long_rows && k < pattern.rows(); ++k) {
    for (const std::int32_t column : pattern.row(order[k - 1]))
      row_products = std::max(row_products, ++in_column[column]);
    // Using both modes doubles the code, so it must at least halve the number of products.
    const std::int32_t products = row_products + pattern.count(order[k]);
    if (products >= best || 2 * products > pattern.count(order[0])) continue;
    best = products;
    long_count = k;
  }
  Split split{std::vector<bool>(pattern.rows()), best};
  for (std::int32_t k = 0; k < long_count; ++k) split.is_long[order[k]] = true;
  return split;
}

std::optional<Compression> compress(const Pattern& pattern, const Split& split,
                                    std::int32_t limit) {
  const auto rows = colour_rows(only_rows(pattern, split.is_long, true), limit);
  if (!rows) return std::nullopt;
  const auto columns =
      colour_rows(transposed(only_rows(pattern, split.is_long, false)), limit - rows->count);
  if (!columns) return std::nullopt;
  return Compression{.columns = *columns, .rows = *rows, .prefers_rows = true};
}

}  // namespace

Compression compress(const Pattern& pattern, Products allowed) {
  struct Candidate {
    bool is_transposed;
    Split split;
    /// The cost of one product, in quarters. Reverse mode costs a little more than forward mode.
    std::int64_t weight() const { return is_transposed ? 5 : 4; }
    std::int64_t cost() const { return weight() * split.estimate; }
  };
  const Pattern mirror = transposed(pattern);
  std::vector<Candidate> candidates;
  if (allowed != Products::rows) candidates.push_back({false, split_off(pattern, false)});
  if (allowed != Products::columns) candidates.push_back({true, split_off(mirror, false)});
  if (allowed == Products::either) {
    for (const bool is_transposed : {false, true}) {
      Split split = split_off(is_transposed ? mirror : pattern, true);
      const std::int32_t plain =
          std::min(candidates[0].split.estimate, candidates[1].split.estimate);
      if (split.estimate > 0 && 2 * split.estimate <= plain)
        candidates.push_back({is_transposed, std::move(split)});
    }
  }
  // The most promising candidate goes first, so that the others can give up early.
  std::ranges::stable_sort(candidates, {}, &Candidate::cost);
  Compression best;
  std::int64_t least_cost = no_limit;
  for (const Candidate& candidate : candidates) {
    if (candidate.cost() >= least_cost) break;
    const auto limit = static_cast<std::int32_t>(1 + ((least_cost - 1) / candidate.weight()));
    const auto found = compress(candidate.is_transposed ? mirror : pattern, candidate.split, limit);
    if (!found) continue;
    best = candidate.is_transposed ? Compression{found->rows, found->columns, false} : *found;
    least_cost = candidate.weight() * (best.rows.count + best.columns.count);
  }
  return best;
}

/// A restricted star colouring: two neighbours of a vertex may share a colour only if the vertex's
/// own colour is lower.
Colouring colour_symmetric(const Pattern& pattern) {
  const auto forbid = [](ColourSet& forbidden, const Colouring& so_far, std::int32_t neighbour,
                         const ColourSet& around_it) {
    const std::int32_t own = so_far.colours[neighbour];
    if (own != Colouring::none) forbidden.add(own);
    forbidden.add(around_it, own == Colouring::none ? no_limit : own);
  };
  return colour_in_best_order(pattern, no_limit, forbid).value_or(Colouring());
}

}  // namespace adjoin::sparsity
