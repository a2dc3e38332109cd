#include "standalone/parallel_sort.h"

#include "adjoin/control.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "library/compose.h"

namespace adjoin::standalone {
namespace {

constexpr std::int64_t most_keys_for_one_thread = 64;

struct Runs {
  Array keys;
  Array positions;
};

/// Merges each sorted run of `width` elements with the next.
Runs merged(const Runs& runs, const Array& width) {
  const Array n = runs.keys.size();
  // Every index is in range, and a check would make the host wait for the result.
  const auto key = [&](const Array& i) { return library::unchecked(runs.keys, i); };
  const auto element = [&](const Array& i) {
    const Array left = i & -(2 * width);
    const Array right = minimum(left + width, n);
    const Array end = minimum(right + width, n);
    const Array before = i - left;
    // The search is for how many of the elements before this one come from the left run.
    using Range = std::pair<Array, Array>;
    const auto halve = [&](const Range& range) {
      const Array middle = (range.first + range.second) >> 1;
      const Array takes_more = key(left + middle) <= key(right + before - middle - 1);
      return Range(where(takes_more, middle + 1, range.first),
                   where(takes_more, range.second, middle));
    };
    const Range possible(maximum(before - (end - right), 0), minimum(before, right - left));
    const Array taken =
        while_loop([](const Range& range) { return range.first < range.second; }, halve, possible)
            .first;
    const Array first = left + taken;
    const Array second = right + before - taken;
    const Array is_first =
        (first < right) &
        ((second >= end) | (key(minimum(first, n - 1)) <= key(minimum(second, n - 1))));
    const Array source = where(is_first, first, second);
    return Runs{key(source), library::unchecked(runs.positions, source)};
  };
  return tabulate(runs.keys.size(), element);
}

}  // namespace

bool suits_parallel_sort(const Array& keys) {
  return !keys.size().is_constant() || keys.size().value() > most_keys_for_one_thread;
}

Array sorted_positions_in_parallel(const Array& keys, const Size& count) {
  using State = std::pair<Runs, Array>;
  // With two passes in each step, the second can write where the first has read.
  const auto step = [](const State& state) {
    return State(merged(merged(state.first, state.second), 2 * state.second), 4 * state.second);
  };
  const auto goes_on = [&](const State& state) { return state.second < Array(keys.size()); };
  const State start(Runs{keys, astype(library::iota(keys.size()), DType::i64)}, 1);
  return while_loop(goes_on, step, start).first.positions(window(0, count));
}

}  // namespace adjoin::standalone
