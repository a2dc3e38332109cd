#include "library/integrate/model.h"

#include "ir/analysis/queries.h"
#include "ir/cloner.h"

namespace adjoin::integrate {

Model::Model(detail::FlatModel fun, const Layout& layout, X t, const Vector& y) {
  trace::Trace& trace = *trace::Trace::current();
  const Location where = trace::here();
  const Leaves examples = tree::leaves(std::pair(t, y));
  const ir::Block* block =
      trace.conditional_region(trace::types_of(examples), [&](const ir::Values& parameters) {
        const Leaves x = trace.wrap(parameters, examples);
        const Leaves slopes = fun(x[0], layout.unpack({Leaves(x.begin() + 1, x.end())}));
        detail::note(where);
        return trace.values(layout.pack(slopes, "the result of fun").parts);
      });
  ir::Extracted extracted = ir::extract_function(*block);
  function_ = std::make_shared<ir::Function>(std::move(extracted.function));
  for (ir::Value* capture : extracted.captures) captures_.push_back(trace.wrap(capture));
}

Vector Model::with_captures(const Leaves& captures, X t, const Vector& y) const {
  const Leaves operands = tree::leaves(std::tuple(captures, t, y));
  return {trace::Trace::apply([&](trace::Trace& trace) {
    return trace.wrap(ir::inline_function(trace.builder(), *function_, trace.values(operands)),
                      y.parts);
  })};
}

bool Model::depends_on_time() const {
  const ir::Value* time = function_->parameters()[captures_.size()];
  bool is_used = false;
  ir::for_each_use(*function_, [&](const ir::Value* value) { is_used |= value == time; });
  return is_used;
}

}  // namespace adjoin::integrate
