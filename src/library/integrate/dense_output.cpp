// Evaluates the polynomials of all the steps of a solve.
#include "adjoin/integrate.h"
#include "adjoin/sorting.h"
#include "library/integrate/interpolant.h"
#include "support/non_finite.h"

namespace adjoin::detail {

Leaves dense_output_at(const Array& times, const Array& lengths, const Leaves& terms,
                       const Array& t, Location where) {
  note(where);
  return trace::Trace::apply([&](trace::Trace& /*trace*/) {
    trace::require_real(t, "the time of a dense output");
    if (t.ndim() > 1 || times.ndim() != 1) {
      trace::reject(ErrorKind::shape,
                    "a dense output is of one solve, and takes a time or a vector of times; use "
                    "aj::vmap for more");
    }
    const Array direction = adjoin::where(times(-1) < times(0), -1, 1);
    const Array forwards = stop_gradient(direction * times);
    const auto at = [&](const Array& time) {
      const Array past = searchsorted(forwards, stop_gradient(direction * time));
      const Array step = maximum(minimum(past, lengths.size()) - 1, 0);
      const Array fraction = (time - times(step)) / lengths.at(step).get(not_a_number);
      const auto evaluate = [&](const Array& leaf) {
        integrate::Vectors all;
        for (const Array& term : unstack(leaf.at(step).get(0))) all.push_back({{term}});
        return integrate::Interpolant{all[0], {all.begin() + 1, all.end()}}.at(fraction).parts[0];
      };
      return tree::map(evaluate, terms);
    };
    const Array wanted = asarray(t, times.dtype());
    if (t.ndim() == 0) return at(wanted);
    return tree::map(
        [](const Array& leaf) { return moveaxis(leaf, 0, -1); },
        adjoin::tabulate(wanted.size(), [&](const Array& k) { return at(wanted(k)); }));
  });
}

}  // namespace adjoin::detail
