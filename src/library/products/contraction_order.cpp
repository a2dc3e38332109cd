#include "library/products/contraction_order.h"

#include <bit>
#include <limits>
#include <numeric>
#include <tuple>

namespace adjoin::library {
namespace {

/// The search over subsets takes 3^n steps.
constexpr std::size_t most_searched_operands = 10;
/// Writing an element of a result and reading it again costs about as much as this many
/// multiplications within a large product.
constexpr double cost_of_an_element = 16;

double size_of(LabelSet labels, const std::vector<double>& sizes) {
  double size = 1;
  for (std::size_t k = 0; k < sizes.size(); ++k) size *= labels[k] ? sizes[k] : 1;
  return size;
}

/// Dynamic programming over the subsets of the operands, each of which is a bit mask.
class OptimalOrder {
 public:
  OptimalOrder(const std::vector<LabelSet>& operands, LabelSet output,
               const std::vector<double>& sizes)
      : count_(operands.size()), subsets_(std::size_t{1} << count_) {
    const std::size_t all = subsets_.size() - 1;
    std::vector<LabelSet> labels(subsets_.size());
    for (std::size_t set = 1; set <= all; ++set)
      labels[set] = labels[set & (set - 1)] | operands[std::countr_zero(set)];
    for (std::size_t set = 1; set <= all; ++set) {
      Subset& subset = subsets_[set];
      subset.kept = labels[set] & (output | labels[all ^ set]);
      // Of equal choices the first wins, which is that from left to right.
      for (std::size_t left = (set - 1) & set; left != 0; left = (left - 1) & set) {
        const std::size_t right = set ^ left;
        if (left > right) continue;
        const double cost = subsets_[left].cost + subsets_[right].cost +
                            size_of(subsets_[left].kept | subsets_[right].kept, sizes);
        if (subset.left == 0 || cost < subset.cost) subset = {subset.kept, cost, left};
      }
      if (subset.left != 0) subset.cost += cost_of_an_element * size_of(subset.kept, sizes);
    }
  }

  std::vector<ContractionStep> steps() const {
    std::vector<ContractionStep> steps;
    add_steps(subsets_.size() - 1, steps);
    return steps;
  }

 private:
  struct Subset {
    /// The labels that the output or another operand needs.
    LabelSet kept;
    double cost = 0;
    /// One of the two subsets that it is best made from; none for a single operand.
    std::size_t left = 0;
  };

  /// Gives the number of the subset's term.
  std::size_t add_steps(std::size_t set, std::vector<ContractionStep>& steps) const {
    const std::size_t left = subsets_[set].left;
    if (left == 0) return std::countr_zero(set);
    const std::size_t first = add_steps(left, steps);
    const std::size_t second = add_steps(set ^ left, steps);
    steps.emplace_back(first, second);
    return count_ + steps.size() - 1;
  }

  std::size_t count_;
  std::vector<Subset> subsets_;
};

std::vector<ContractionStep> greedy_order(std::vector<LabelSet> terms, LabelSet output,
                                          const std::vector<double>& sizes) {
  std::vector<std::size_t> remaining(terms.size());
  std::iota(remaining.begin(), remaining.end(), 0);
  std::vector<ContractionStep> steps;
  while (remaining.size() > 1) {
    // The labels that at least one, two and three terms have.
    LabelSet once;
    LabelSet twice;
    LabelSet thrice;
    for (const std::size_t k : remaining) {
      thrice |= twice & terms[k];
      twice |= once & terms[k];
      once |= terms[k];
    }
    const auto kept = [&](LabelSet a, LabelSet b) {
      return (a | b) & (output | thrice | (twice & (a ^ b)));
    };
    // An outer product is the last resort, however small it is.
    std::tuple<bool, double, ContractionStep> best = {
        true, std::numeric_limits<double>::infinity(), {remaining[0], remaining[1]}};
    for (std::size_t j = 1; j < remaining.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        const LabelSet a = terms[remaining[i]];
        const LabelSet b = terms[remaining[j]];
        const double growth = size_of(kept(a, b), sizes) - size_of(a, sizes) - size_of(b, sizes);
        best = std::min(best, {(a & b).none(), growth, {remaining[i], remaining[j]}});
      }
    }
    const auto [first, second] = steps.emplace_back(std::get<2>(best));
    std::erase(remaining, first);
    std::erase(remaining, second);
    remaining.push_back(terms.size());
    terms.push_back(kept(terms[first], terms[second]));
  }
  return steps;
}

}  // namespace

std::vector<ContractionStep> contraction_order(const std::vector<LabelSet>& operands,
                                               LabelSet output, const std::vector<double>& sizes) {
  return operands.size() <= most_searched_operands ? OptimalOrder(operands, output, sizes).steps()
                                                   : greedy_order(operands, output, sizes);
}

}  // namespace adjoin::library
