#include "library/integrate/model.h"

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "library/integrate/decisions.h"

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

void Model::find_decisions() {
  const std::size_t varying = function_->parameters().size() - captures_.size();
  if (std::optional<ir::Function> found = decisions_of(*function_, varying))
    decisions_ = std::make_shared<ir::Function>(std::move(*found));
}

Vector Model::with_captures(const Leaves& captures, X t, const Vector& y) const {
  const Leaves operands = tree::leaves(std::tuple(captures, t, y));
  return {trace::Trace::apply([&](trace::Trace& trace) {
    return trace.wrap(ir::inline_function(trace.builder(), *function_, trace.values(operands)),
                      y.parts);
  })};
}

Decisions Model::decisions(X t, const Vector& y) const {
  trace::Trace& trace = *trace::Trace::current();
  const ir::Values operands = trace.values(tree::leaves(std::tuple(captures_, t, y)));
  const ir::Values pairs = ir::inline_function(trace.builder(), *decisions_, operands);
  std::array<Leaves, 2> pieces;
  for (std::size_t k = 0; k < pairs.size(); ++k)
    pieces[k % 2].push_back(ravel(trace.wrap(pairs[k])));
  return {concat(pieces[0]), concat(pieces[1])};
}

std::int64_t Model::summed_decisions() const {
  return decisions_->results().front()->type.dims[0].constant();
}

bool Model::depends_on_time() const {
  const ir::Value* time = function_->parameters()[captures_.size()];
  bool is_used = false;
  ir::for_each_use(*function_, [&](const ir::Value* value) { is_used |= value == time; });
  return is_used;
}

}  // namespace adjoin::integrate
