// Compiled functions as steps of a pipeline.
#include <algorithm>
#include <cstring>

#include "data/pipeline.h"
#include "driver/compile.h"
#include "ir/analysis/queries.h"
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

/// The function of a `map`. A random map's function takes a key after the sample.
struct Mapping {
  /// Traces the function for batches of `rows` rows, which may be `varies`. By default, for the
  /// items' own shapes.
  trace::Traced traced(std::optional<std::int64_t> rows = {}) const {
    Leaves examples;
    trace::SizeSlots slots{.count = rows == varies ? 1U : 0U};
    slots.names.resize(slots.count);
    for (Field field : inner.fields) {
      if (rows && rows != varies) field.shape[0] = *rows;
      examples.push_back(trace::concrete(Tensor(field.dtype, field.shape, where)));
      slots.of_axis.emplace_back(field.shape.size());
      if (rows == varies) slots.of_axis.back()[0] = 0;
    }
    if (is_random) {
      examples.push_back(trace::concrete(new_key()));
      slots.of_axis.emplace_back(1);
    }
    trace::Traced result = trace::trace_function(f, examples, slots);
    detail::note(where);
    if (ir::has_ordered_effects(result.function)) {
      reject(ErrorKind::trace,
             "the function of map has an effect, whose order would depend on the threads; for "
             "random numbers use random_map");
    }
    return result;
  }

  const Pipeline& inner;
  detail::FunctionRef<Leaves(const Leaves&)> f;
  bool is_random;
  Location where;
};

/// The same function, compiled for short batches, so that it never sees the padding rows.
class ShortBatches {
 public:
  ShortBatches(const Mapping& mapping, std::vector<Field> fields)
      : fields_(std::move(fields)), takes_count_(mapping.inner.may_skip), where_(mapping.where) {
    const std::int64_t rows = takes_count_ ? varies : mapping.inner.remainder;
    const trace::Traced traced = trace_for(mapping, rows);
    const ir::Values results = traced.function.results();
    bool fits = results.size() == fields_.size();
    for (std::size_t k = 0; fits && k < results.size(); ++k) {
      const Extents shape = with_rows(fields_[k].shape, rows);
      const auto may_be = [](const ir::Dim& dim, std::int64_t size) {
        return !dim.is_constant() || dim.constant() == size;
      };
      fits = results[k]->dtype() == fields_[k].dtype &&
             std::ranges::equal(results[k]->type.dims, shape, may_be);
    }
    if (!fits) reject_misfit();
    code_ = driver::compile(traced.function);
  }

  /// Takes and gives arrays that are padded to the full batch size.
  Tensors operator()(Tensors arguments, std::size_t batched, std::int64_t rows) const {
    for (Tensor& each : std::span(arguments).first(batched))
      each = each.part(0, with_rows(each.shape(), rows));
    if (takes_count_)
      arguments.emplace(arguments.begin(), runtime::Scalar::from_int(DType::i64, rows));
    Tensors filled;
    for (const Tensor& result : (*code_)(arguments, 1)) {
      const Field& field = fields_[filled.size()];
      if (result.shape() != with_rows(field.shape, rows)) reject_misfit();
      const Tensor& batch = filled.emplace_back(field.dtype, field.shape, where_);
      std::copy_n(result.data(), result.bytes(), batch.data());
      fill_with_own_rows(batch, rows);
    }
    return filled;
  }

 private:
  static Extents with_rows(Extents shape, std::int64_t rows) {
    shape[0] = rows;
    return shape;
  }

  std::string_view remedy() const {
    return takes_count_ ? "write it for a count of rows that is traced, or put map before batch"
                        : "write it for any count of rows, or drop the remainder in batch";
  }

  trace::Traced trace_for(const Mapping& mapping, std::int64_t rows) const {
    try {
      return mapping.traced(rows);
    } catch (const ShapeError& error) {
      fail(ErrorKind::shape, where_, "the function of map fails for a short batch ({}); {}",
           error.what(), remedy());
    }
  }

  [[noreturn]] void reject_misfit() const {
    fail(ErrorKind::shape, where_,
         "for a short batch, map must give as many rows as it is given, and otherwise the same "
         "shapes; {}",
         remedy());
  }

  std::vector<Field> fields_;
  bool takes_count_;
  Location where_;
  std::shared_ptr<const cpu::Executable> code_;
};

Dataset mapped(const std::shared_ptr<const Pipeline>& inner,
               detail::FunctionRef<Leaves(const Leaves&)> f, bool is_random) {
  inner->require_fixed_shapes("map");
  const Mapping mapping{*inner, f, is_random, trace::here()};
  const trace::Trace::Suspension outside_any_trace;
  detail::note(mapping.where);
  const trace::Traced traced = mapping.traced();
  Pipeline next = *inner;
  next.fields.clear();
  for (const ir::Value* result : traced.function.results())
    next.fields.push_back(field_of(*result, *inner));
  if (next.fields.empty())
    reject(ErrorKind::type, "the function of map gives no arrays; return the new sample");
  std::optional<ShortBatches> for_short;
  if (inner->is_batched && (inner->may_skip || inner->remainder > 0))
    for_short.emplace(mapping, next.fields);
  const std::uint64_t step = next.random_steps;
  next.random_steps += is_random ? 1 : 0;
  next.get = [inner, code = driver::compile(traced.function), for_short, is_random,
              step](Request request) {
    request.wanted = nullptr;
    Item item = inner->get(request);
    // A batch that was cancelled may have any count of rows.
    if (item.rows == 0 || *request.is_cancelled) return Item{.rows = 0, .skipped = item.skipped};
    if (is_random) {
      const std::uint64_t bits = Draws(request, step).bits();
      std::memcpy(item.arrays.emplace_back(new_key()).data(), &bits, sizeof bits);
    }
    if (for_short && item.rows < inner->fields[0].shape[0]) {
      item.arrays = (*for_short)(std::move(item.arrays), inner->fields.size(), item.rows);
      return item;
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
