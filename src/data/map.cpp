// Compiled functions as steps of a pipeline.
#include <cstring>

#include "data/pipeline.h"
#include "ir/analysis.h"
#include "trace/pipeline.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::data {
namespace {

using detail::Leaves;

Tensor new_key() { return {DType::u32, {2}}; }

Field field_of(const ir::Value& result, const Pipeline& inner) {
  if (!result.type.constant_size()) {
    reject(ErrorKind::shape, "map gives {}, whose size depends on the data; pad it to a fixed size",
           result.type);
  }
  Field field{result.dtype()};
  for (const ir::Dim& dim : result.type.dims) field.shape.push_back(dim.constant());
  if (inner.is_batched && (field.shape.empty() || field.shape[0] != inner.fields[0].shape[0])) {
    reject(ErrorKind::shape, "map gives {} for a batch of {}; keep the batch as the first axis",
           field, inner.fields[0].shape[0]);
  }
  return field;
}

/// A random function takes a key after the sample.
Dataset mapped(const std::shared_ptr<const Pipeline>& inner,
               detail::FunctionRef<Leaves(const Leaves&)> f, bool is_random) {
  inner->require_fixed_shapes("map");
  const Location where = trace::here();
  const trace::Trace::Suspension outside_any_trace;
  detail::note(where);
  Leaves examples;
  for (const Field& field : inner->fields)
    examples.push_back(trace::concrete(Tensor(field.dtype, field.shape, where)));
  if (is_random) examples.push_back(trace::concrete(new_key()));
  const trace::Traced traced = trace::trace_function(f, examples);
  detail::note(where);
  if (ir::has_effects(*traced.function.body())) {
    reject(ErrorKind::trace,
           "the function of map has an effect, whose order would depend on the threads; for random "
           "numbers use random_map");
  }
  Pipeline next = *inner;
  next.fields.clear();
  for (const ir::Value* result : traced.function.results())
    next.fields.push_back(field_of(*result, *inner));
  if (next.fields.empty())
    reject(ErrorKind::type, "the function of map gives no arrays; return the new sample");
  const std::uint64_t step = next.random_steps;
  next.random_steps += is_random ? 1 : 0;
  next.get = [inner, code = trace::compile(traced.function), is_random, step](Request request) {
    request.wanted = nullptr;
    Item item = inner->get(request);
    if (item.rows == 0) return item;
    if (is_random) {
      const std::uint64_t bits = Draws(request, step).bits();
      std::memcpy(item.arrays.emplace_back(new_key()).data(), &bits, sizeof bits);
    }
    Tensors results = (*code)(item.arrays, 1);
    for (Tensor& result : results) result = trace::owned(result);
    item.arrays = std::move(results);
    return item;
  };
  return Dataset(std::move(next));
}

}  // namespace

Dataset Dataset::map(const std::function<Sample(const Sample&)>& f, Location where) const {
  detail::note(where);
  return mapped(pipeline_, f, false);
}

Dataset Dataset::random_map(const std::function<Sample(const Array&, const Sample&)>& f,
                            Location where) const {
  detail::note(where);
  const auto with_key = [&](const Leaves& leaves) {
    return f(leaves.back(), Sample(leaves.begin(), leaves.end() - 1));
  };
  return mapped(pipeline_, with_key, true);
}

}  // namespace adjoin::data
