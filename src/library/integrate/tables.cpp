#include "library/integrate/tables.h"

namespace adjoin::integrate {

Array element(X x, X position) {
  if (trace::is_complex(x))
    return library::on_parts(x, [&](X part) { return element(part, position); });
  return trace::apply(false, [&](trace::Trace& trace) {
    return trace.builder().index(trace.value(x), {trace.value(position, DType::i64)});
  });
}

Array with_element(X x, X position, X value) {
  if (trace::is_complex(x)) {
    return library::on_parts({x, value},
                             [&](const Leaves& a) { return with_element(a[0], position, a[1]); });
  }
  return trace::apply(false, [&](trace::Trace& trace) {
    return trace.builder().update(trace.value(x), trace.value(value),
                                  {trace.value(position, DType::i64)});
  });
}

Array gathered(X x, X positions) {
  return tabulate(positions.size(), [&](X k) { return element(x, element(positions, k)); });
}

}  // namespace adjoin::integrate
