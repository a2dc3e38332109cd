#include "library/integrate/probe.h"

namespace adjoin::integrate {
namespace {

Array watch(DType answer, X watched) {
  return trace::apply(false, [&](trace::Trace& trace) {
    ir::Builder& builder = trace.builder();
    return builder.emit(ir::OpCode::stop_gradient,
                        {builder.constant(answer, 0), trace.value(watched)});
  });
}

}  // namespace

Array probe(X x) { return finite_or_zero(watch(x.dtype(), x)); }

Vector probe(const Vector& x) {
  return x.map([](X part) { return probe(part); });
}

Array is_probed(const Vector& x) {
  Array total = sum(x.parts[0]);
  for (X part : std::span(x.parts).subspan(1)) total += part;
  return watch(DType::boolean, total);
}

}  // namespace adjoin::integrate
