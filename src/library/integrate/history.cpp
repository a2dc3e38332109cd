#include "library/integrate/history.h"

#include "trace/shapes.h"

namespace adjoin::integrate {

History::History(const Leaves& like) {
  ir::Builder& builder = trace::Trace::current()->builder();
  for (X leaf : like)
    tapes_.push_back(builder.emit(ir::OpCode::tape_open, {}, {}, {trace::type_of(leaf)}));
}

void History::write(X position, const Leaves& entry) const {
  trace::Trace& trace = *trace::Trace::current();
  for (std::size_t k = 0; k < tapes_.size(); ++k) {
    ir::Value* value = trace::conform(trace.builder(), trace.value(entry[k], tapes_[k]->dtype()),
                                      tapes_[k]->type.dims, "the state");
    trace.builder().write(ir::OpCode::tape_write, tapes_[k], value, {trace.value(position)});
  }
}

Leaves History::close(X count) const {
  trace::Trace& trace = *trace::Trace::current();
  Leaves rows;
  for (ir::Value* tape : tapes_)
    rows.push_back(
        trace.wrap(trace.builder().emit(ir::OpCode::tape_close, {tape, trace.value(count)})));
  return rows;
}

}  // namespace adjoin::integrate
