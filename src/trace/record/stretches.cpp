#include "trace/record/stretches.h"

#include <algorithm>
#include <numeric>

#include <bit>
#include "ir/flat_map.h"

namespace adjoin::record {
namespace {

/// In ops. Starting a stretch costs about as much as ten do.
constexpr std::uint32_t longest_stretch = 96;
/// Neighbours are joined if they occur once in so many ops, and at least `fewest_repeats` times.
constexpr std::size_t rarest_pair = 4096;
constexpr std::size_t fewest_repeats = 6;
/// Joining stops once the kinds have this many instructions in all, which bounds the time to
/// compile them.
constexpr std::size_t most_code = 6000;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
  return ankerl::unordered_dense::hash<std::uint64_t>()(std::rotl(hash, 23) ^ more) + hash;
}

class Encoder {
 public:
  explicit Encoder(std::span<const Step> steps) : steps_(steps), pieces_(steps.size()) {
    ir::FlatMap<std::uint64_t, std::uint32_t> kinds;
    for (std::uint32_t k = 0; k < steps.size(); ++k) {
      const Step& step = steps[k];
      // A check's site holds its message.
      std::uint64_t key = step.op == ScalarOp::check ? step.site : 0;
      key = (key << 8U) | static_cast<unsigned>(step.op);
      for (const std::uint32_t x : step.operands)
        key = (key << 1U) | ((x & from_outside) != 0 && (x & is_literal) != 0 ? 1 : 0);
      const auto [kind, is_new] = kinds.try_emplace(key, kinds_.size());
      if (is_new) kinds_.push_back({.length = 1, .code = code_size_of(step.op)});
      ++kinds_[kind->second].count;
      pieces_[k] = {k, kind->second};
    }
    for (std::size_t k = 0; k < pieces_.size(); ++k) note_pair(k);
  }

  std::vector<Stretch> run() && {
    const std::size_t fewest = std::max(fewest_repeats, steps_.size() / rarest_pair);
    while (code_size() < most_code && choose_pairs(fewest)) join_pairs();
    std::vector<std::uint32_t> order(kinds_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::uint32_t k) { return kinds_[k].count; });
    std::vector<std::uint32_t> rank(order.size());
    for (std::uint32_t k = 0; k < order.size(); ++k) rank[order[k]] = k;
    std::vector<Stretch> stretches;
    stretches.reserve(pieces_.size());
    for (const Piece& piece : pieces_) stretches.push_back({piece.first, rank[piece.kind]});
    return stretches;
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  struct Piece {
    std::uint32_t first = 0;
    std::uint32_t kind = 0;
    /// What it forms with the next piece.
    std::uint32_t pair = none;
  };

  struct Kind {
    std::uint32_t length = 0;
    std::size_t code = 0;
    std::size_t count = 0;
  };

  struct Pair {
    std::uint32_t left = 0;
    std::uint32_t right = 0;
    std::size_t count = 0;
    /// The kind that it becomes, once it has been chosen.
    std::uint32_t joined = none;
    bool is_chosen = false;
  };

  void note_pair(std::size_t k) {
    if (k + 1 == pieces_.size()) return;
    Piece& left = pieces_[k];
    const Piece& right = pieces_[k + 1];
    const std::uint32_t length = kinds_[right.kind].length;
    if (kinds_[left.kind].length + length > longest_stretch) return;
    std::uint64_t key = mixed(mixed(1, left.kind), right.kind);
    std::uint64_t position = 0;
    for (const Step& step : steps_.subspan(right.first, length)) {
      for (const std::uint32_t x : step.operands) {
        ++position;
        if (x >= left.first && x < right.first)
          key = mixed(key, (position << 32U) | (x - left.first));
      }
    }
    const auto [known, is_new] = pair_numbers_.try_emplace(key, pairs_.size());
    if (is_new) pairs_.push_back({left.kind, right.kind});
    left.pair = known->second;
    ++pairs_[left.pair].count;
  }

  void forget_pair(Piece& piece) {
    if (piece.pair != none) --pairs_[std::exchange(piece.pair, none)].count;
  }

  std::size_t code_size() const {
    std::size_t size = 0;
    for (const Kind& kind : kinds_) size += kind.count > 0 ? kind.code : 0;
    return size;
  }

  /// Takes the commonest pairs, as long as they cannot overlap, so that all are joined at once.
  bool choose_pairs(std::size_t fewest) {
    std::vector<Pair*> common;
    for (Pair& pair : pairs_) {
      pair.is_chosen = false;
      if (pair.count >= fewest) common.push_back(&pair);
    }
    std::ranges::stable_sort(common, std::greater(), &Pair::count);
    std::vector<bool> is_left(kinds_.size());
    std::vector<bool> is_right(kinds_.size());
    std::size_t code = code_size();
    for (Pair* pair : common) {
      if (2 * pair->count < common.front()->count || code >= most_code) break;
      if (is_right[pair->left] || is_left[pair->right]) continue;
      is_left[pair->left] = is_right[pair->right] = pair->is_chosen = true;
      const Kind left = kinds_[pair->left];
      const Kind right = kinds_[pair->right];
      code += left.code + right.code;
      if (pair->joined != none) continue;
      pair->joined = kinds_.size();
      kinds_.push_back({left.length + right.length, left.code + right.code});
    }
    return !common.empty();
  }

  void join_pairs() {
    std::size_t kept = 0;
    bool follows_a_join = false;
    for (std::size_t k = 0; k < pieces_.size(); ++k) {
      Piece piece = pieces_[k];
      const bool joins = piece.pair != none && pairs_[piece.pair].is_chosen;
      if (joins) {
        const Pair& pair = pairs_[piece.pair];
        --kinds_[pair.left].count;
        --kinds_[pair.right].count;
        ++kinds_[piece.kind = pair.joined].count;
        forget_pair(piece);
        forget_pair(pieces_[++k]);
      }
      pieces_[kept++] = piece;
      if ((joins || follows_a_join) && kept > 1) {
        forget_pair(pieces_[kept - 2]);
        note_pair(kept - 2);
      }
      follows_a_join = joins;
    }
    pieces_.resize(kept);
  }

  std::span<const Step> steps_;
  std::vector<Piece> pieces_;
  std::vector<Kind> kinds_;
  std::vector<Pair> pairs_;
  ir::FlatMap<std::uint64_t, std::uint32_t> pair_numbers_;
};

}  // namespace

std::vector<Stretch> find_stretches(std::span<const Step> steps) { return Encoder(steps).run(); }

}  // namespace adjoin::record
