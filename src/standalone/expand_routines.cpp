#include "standalone/expand_routines.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "loops/linalg/routine_loops.h"
#include "standalone/parallel_sort.h"
#include "standalone/plain_routines.h"
#include "trace/tracer.h"

namespace adjoin::standalone {
namespace {

using namespace ir;

/// Traces a routine as plain loops. The function's parameters are the run-time sizes, which are
/// also appended to `sizes`, and then the operands.
Function traced_routine(const Op& op, const Types& operands, const Types& results, bool is_for_gpu,
                        Values& sizes) {
  trace::Trace trace(trace::Trace::Purpose::compile);
  Function& function = trace.function();
  const auto local = [&](const Type& type) {
    return substitute(type, {}, [&](Value* size) -> Dim {
      return function.parameters()[std::ranges::find(sizes, size) - sizes.begin()];
    });
  };
  for (const Types* types : {&operands, &results}) {
    for (const Type& type : *types) {
      for_each_size(type, [&](Value* size) {
        if (std::ranges::count(sizes, size) > 0) return;
        sizes.push_back(size);
        function.add_argument(function.body(), {DType::i64});
      });
    }
  }
  library::Leaves arguments;
  library::Leaves examples;
  for (const Type& type : operands)
    arguments.push_back(trace.wrap(function.add_argument(function.body(), local(type))));
  for (const Type& type : results)
    examples.push_back(trace.wrap(trace.builder().zeros(local(type))));
  const auto& routine = op.as<RoutineAttributes>();
  const bool is_parallel =
      is_for_gpu && routine.name == "argsort" && suits_parallel_sort(arguments[0]);
  function.body()->yields = trace.values(
      is_parallel ? library::Leaves{sorted_positions_in_parallel(arguments[0], examples[0].size())}
                  : plain_routine(routine.name, arguments, examples));
  invariant(callees(function).empty(), "a plain routine calls a function");
  return std::move(function);
}

class RoutineExpander : public Cloner {
 public:
  RoutineExpander(Builder& builder, bool is_for_gpu) : Cloner(builder), is_for_gpu_(is_for_gpu) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::routine || loops::has_loops(op.as<RoutineAttributes>())) return copy(op);
    const Values operands = (*this)(op.operands);
    const Types types = result_types(op);
    Values sizes;
    const Function plain = traced_routine(op, types_of(operands), types, is_for_gpu_, sizes);
    walk(*plain.body(), [&](Op& inner) { inner.where = op.where; });
    Values results = inline_function(builder(), plain, concat(sizes, operands));
    // Restore the op's result types, whose sizes are equal but may be different values in the IR.
    for (std::size_t k = 0; k < results.size(); ++k)
      results[k] = builder().emit(OpCode::reshape, {results[k]}, {}, {types[k]});
    return results;
  }

 private:
  bool is_for_gpu_;
};

}  // namespace

Function expand_routines(const Function& function, bool is_for_gpu) {
  return rewrite_with<RoutineExpander>(function, is_for_gpu);
}

}  // namespace adjoin::standalone
