#include "library/compose.h"

#include "adjoin/control.h"
#include "adjoin/debug.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/complex/naming.h"

namespace adjoin::library {
namespace {

thread_local bool runs_at_once = false;

class RunningAtOnce {
 public:
  RunningAtOnce() = default;
  RunningAtOnce(const RunningAtOnce&) = delete;
  RunningAtOnce& operator=(const RunningAtOnce&) = delete;
  RunningAtOnce(RunningAtOnce&&) = delete;
  RunningAtOnce& operator=(RunningAtOnce&&) = delete;
  ~RunningAtOnce() { runs_at_once = before_; }

 private:
  bool before_ = std::exchange(runs_at_once, true);
};

Leaves tabulate_rest(const Shape& shape, FunctionRef<Leaves(const Leaves&)> f,
                     const Leaves& indices) {
  if (indices.size() == shape.size()) return f(indices);
  return tabulate(shape[indices.size()], [&](const Array& i) {
    Leaves longer = indices;
    longer.push_back(i);
    return tabulate_rest(shape, f, longer);
  });
}

ir::Dims leading_dims(const ir::Value* x, int rank) {
  return {x->type.dims.begin(), x->type.dims.end() - rank};
}

/// `x`, with each of its leading sizes that is not 1 equal to that of `batch`.
ir::Value* conform_batch(ir::Builder& builder, ir::Value* x, int rank, const ir::Dims& batch,
                         std::string_view what) {
  ir::Dims dims = x->type.dims;
  const std::size_t leading = dims.size() - rank;
  for (std::size_t axis = 0; axis < leading; ++axis) {
    if (dims[axis] != ir::Dim(1)) dims[axis] = batch[batch.size() - leading + axis];
  }
  return trace::conform(builder, x, dims, what);
}

ir::Value* member_at(ir::Builder& builder, ir::Value* x, int rank, const ir::Values& place) {
  ir::Values indices(place.end() - std::ssize(leading_dims(x, rank)), place.end());
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (x->type.dims[axis] == ir::Dim(1)) indices[axis] = builder.integer(0);
  }
  return indices.empty() ? x : builder.index(x, indices);
}

}  // namespace

Leaves fused_all(FunctionRef<Leaves()> f) {
  // Keep tracing our own loops under `disable_jit`: the user cannot inspect them, and they would be
  // slow one step at a time.
  const auto traced_loops = debug::disable_jit(false);
  const bool is_traced = Trace::current() != nullptr;
  return Trace::apply([&](Trace&) {
    const trace::UnrollingAlarm::InLibrary one_call;
    if (is_traced) return f();
    const RunningAtOnce running;
    return f();
  });
}

Leaves as_if_running_at_once(FunctionRef<Leaves()> f) {
  const RunningAtOnce running;
  return fused_all(f);
}

Array fused(FunctionRef<Array()> f) {
  return fused_all([&] { return Leaves{f()}; }).front();
}

bool is_running_at_once() { return runs_at_once; }

Leaves concretely_if_possible(const Array& x, FunctionRef<Leaves()> f) {
  if (trace::is_traced(x)) return f();
  const Trace::Suspension suspension;
  return f();
}

Array on_parts(const Array& z, FunctionRef<Array(const Array&)> f) {
  return on_parts(Leaves{z}, [&](const Leaves& parts) { return f(parts[0]); });
}

Array on_parts(const Array& z, const Array& partner, FunctionRef<Array(const Array&)> f) {
  return fused([&] { return on_parts(convert(z, trace::common_type({z, partner})), f); });
}

Array on_parts(const Leaves& operands, FunctionRef<Array(const Leaves&)> f) {
  return fused([&] {
    const ElementType type = trace::promote_to_complex(trace::common_type(operands));
    Leaves reals;
    Leaves imaginaries;
    for (const Array& operand : operands) {
      const auto [real, imaginary] = trace::parts_of(convert(operand, type));
      reals.push_back(real);
      imaginaries.push_back(imaginary);
    }
    const WorkingOnParts naming;
    const Array real = f(reals);
    return trace::from_parts(real, f(imaginaries));
  });
}

Array on_floats(std::string_view function, const Leaves& operands,
                FunctionRef<Array(const Leaves&)> f) {
  for (const Array& operand : operands) require_real(operand, function);
  return fused([&] {
    const ElementType type = trace::promote_to_float(trace::common_type(operands));
    Leaves wide;
    for (const Array& operand : operands) wide.push_back(widened(operand, type));
    return convert(f(wide), type);
  });
}

Array each_float(std::string_view function, const Leaves& operands,
                 FunctionRef<Array(const Leaves&)> f) {
  return on_floats(function, operands, [&](const Leaves& wide) {
    return map_batch(function, wide, 0, [&](const Leaves& x) { return Leaves{f(x)}; }).front();
  });
}

Array along(const Array& x, int axis, const Index& index) {
  std::vector<Index> indices(trace::resolve_axis(axis, x.ndim()), slice());
  indices.push_back(index);
  return x.at(std::move(indices)).get();
}

Size reduced_count(const Array& x, const Axes& axes) {
  const std::vector<bool> is_reduced = axis_mask(axes, x.ndim());
  Size count = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (is_reduced[axis]) count = count * x.shape(axis);
  }
  return count;
}

Array reduce_vectors(const Array& x, const Axes& axes, KeepDims keep,
                     FunctionRef<Array(const Array&)> f) {
  const std::vector<bool> is_reduced = axis_mask(axes, x.ndim());
  std::vector<int> order;
  std::vector<int> reduced;
  std::vector<Size> rows;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    (is_reduced[axis] ? reduced : order).push_back(axis);
    if (!is_reduced[axis]) rows.push_back(x.shape(axis));
  }
  const auto kept = static_cast<int>(order.size());
  order.insert(order.end(), reduced.begin(), reduced.end());
  rows.push_back(reduced_count(x, axes));
  const auto each = [&](const Leaves& vector) { return Leaves{f(vector[0])}; };
  Array result = map_batch("a reduction", {reshape(permute_dims(x, order), rows)}, 1, each).front();
  const int added = result.ndim() - kept;
  for (int k = 0; k < added; ++k) result = moveaxis(result, -1, 0);
  for (std::size_t k = 0; keep == keepdims && k < reduced.size(); ++k)
    result = expand_dims(result, added + reduced[k]);
  return result;
}

Array iota(const Size& count) {
  return tabulate(count, [](const Array& i) { return i; });
}

Leaves tabulate_shape(const Shape& shape, FunctionRef<Leaves(const Leaves&)> f) {
  return fused_all([&] {
    // Check all the sizes here, since an outer size of zero would skip the checks in the inner
    // loops.
    Trace::current()->dims(shape);
    return tabulate_rest(shape, f, {});
  });
}

Leaves map_batch(std::string_view name, const Leaves& operands, int rank,
                 FunctionRef<Leaves(const Leaves&)> f) {
  return fused_all([&] {
    Trace& trace = *Trace::current();
    const std::string what = fmt::format("the leading axes of {}", name);
    ir::Values values = trace.parts(operands);
    ir::Dims batch;
    for (const ir::Value* x : values) {
      batch = trace::broadcast_dims(batch, leading_dims(x, rank), what);
    }
    for (ir::Value*& x : values) x = conform_batch(trace.builder(), x, rank, batch, what);
    std::vector<Size> shape;
    for (const ir::Dim& dim : batch) shape.push_back(trace.size(dim));
    return tabulate_shape(shape, [&](const Leaves& indices) {
      ir::Values members;
      for (ir::Value* x : values) {
        members.push_back(member_at(trace.builder(), x, rank, trace.values(indices)));
      }
      return f(trace.wrap(members, operands));
    });
  });
}

Array with_size(const Array& x, int axis, const Size& size, std::string_view what) {
  if (is_complex(x)) return on_parts(x, [&](X part) { return with_size(part, axis, size, what); });
  if (are_same(x.shape(axis), size)) return x;
  return trace::apply(trace::is_weak(x), [&](Trace& trace) {
    ir::Value* value = trace.value(x);
    ir::Dims dims = value->type.dims;
    const std::size_t position = trace::resolve_axis(axis, dims.size());
    dims[position] = trace.dim(size);
    if (!trace::may_be_equal(dims, value->type.dims)) {
      reject(ErrorKind::shape, "{}: axis {} of {} must have size {}; reshape or transpose it", what,
             position, value->type, size.value());
    }
    return trace::conform(trace.builder(), value, dims, what);
  });
}

Array checked(const Array& x, const Array& holds, std::string_view message) {
  // A check that is known to fail is reported now, even if the value is never used.
  const std::optional<ir::Scalar> known = trace::constant_scalar(holds);
  const bool is_sure_to_run = !Trace::current() || !Trace::current()->is_conditional();
  if (known && known->as_int() == 0 && is_sure_to_run) reject(ErrorKind::value, "{}", message);
  return trace::apply(trace::is_weak(x), [&](Trace& trace) {
    return trace::require(trace.builder(), trace.value(x), trace.value(holds),
                          {ErrorKind::value, message});
  });
}

std::vector<Size> sizes_of(const Array& x) {
  const Shape shape = x.shape();
  return {shape.begin(), shape.end()};
}

bool are_same(const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return a.value() == b.value();
  return Trace::current() && Trace::current()->value(a) == Trace::current()->value(b);
}

Size smaller(const Size& a, const Size& b) { return are_same(a, b) ? a : Size(minimum(a, b)); }

Size larger(const Size& a, const Size& b) { return are_same(a, b) ? a : Size(maximum(a, b)); }

Array fused_multiply_add(const Array& a, const Array& b, const Array& c) {
  const ElementType type = trace::common_type({a, b, c});
  return trace::apply(type.weak, [&](Trace& trace) {
    ir::Values operands;
    for (const Array& x : broadcast_arrays({a, b, c}))
      operands.push_back(trace.value(x, type.dtype));
    return trace.builder().emit(ir::OpCode::fma, operands);
  });
}

Array unchecked(const Array& x, const Array& i) {
  return trace::apply(false, [&](Trace& trace) {
    ir::Value* vector = trace.value(x);
    ir::Value* index = trace.value(i, DType::i64);
    return trace.builder().index(vector, {index});
  });
}

Array bitcast(const Array& x, DType dtype) {
  return trace::apply(false, [&](Trace& trace) {
    ir::Value* value = trace.value(x);
    return trace.builder().emit(ir::OpCode::bitcast, {value}, {}, {value->type.with(dtype)});
  });
}

DType signed_bits(DType dtype) {
  const int log_bytes = std::countr_zero(static_cast<std::uint64_t>(byte_size(dtype)));
  return static_cast<DType>(static_cast<int>(DType::i8) + log_bytes);
}

Array sqrt_flat_at_zero(const Array& x) {
  const Array is_zero = x == 0;
  return where(is_zero, 0, sqrt(where(is_zero, 1, x)));
}

}  // namespace adjoin::library
