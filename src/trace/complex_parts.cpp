#include "trace/complex_parts.h"

#include <algorithm>

#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin::trace {
namespace {

ir::Value* part_of_pairs(ir::Builder& builder, ir::Value* pairs, std::int64_t which) {
  const ir::Dims& dims = pairs->type.dims;
  View view(builder, pairs);
  for (std::size_t axis = 0; axis + 1 < dims.size(); ++axis) view.add_axis(axis, dims[axis]);
  view.start_at(dims.size() - 1, builder.integer(which));
  return view.emit();
}

}  // namespace

Forms forms_of(const Leaves& leaves) {
  Forms forms;
  for (const Array& leaf : leaves) forms.push_back({is_weak(leaf), is_complex(leaf)});
  return forms;
}

Forms forms_of(const std::vector<ElementType>& types) {
  Forms forms;
  for (const ElementType& type : types) forms.push_back({type.weak, is_complex(type.dtype)});
  return forms;
}

bool any_complex(const Leaves& leaves) {
  return std::ranges::any_of(leaves, [](const Array& leaf) { return is_complex(leaf); });
}

Array from_parts(const Array& real, const Array& imaginary) {
  const DType dtype = real.dtype();
  invariant(dtype == imaginary.dtype() && (dtype == DType::f32 || dtype == DType::f64),
            "the parts of a complex array are not both f32 or both f64");
  const bool weak = is_weak(real) && is_weak(imaginary);
  if (!is_traced(real) && !is_traced(imaginary)) {
    const Array z = detail::ArrayAccess::make({.parts = {real, imaginary}});
    return concrete(tensor_of(z), weak);
  }
  Trace& trace = *Trace::current();
  ir::Value* first = trace.value(real);
  // Sizes that are equal may be different values, as among the parameters of a function.
  ir::Value* second = conform(trace.builder(), trace.value(imaginary), first->type.dims,
                              "the parts of a complex array");
  return detail::ArrayAccess::make(
      {.weak = weak, .parts = {trace.wrap(first, weak), trace.wrap(second, weak)}});
}

std::pair<Array, Array> parts_of(const Array& z) {
  const Leaves& kept = detail::ArrayAccess::data(z).parts;
  if (kept.size() == 2) return {kept[0], kept[1]};
  const Array& pairs = kept.at(0);
  if (!is_traced(pairs) && !on_gpu(pairs) && type_of(pairs).rank() == 1) {
    const ir::Tensor both = tensor_of(pairs);
    return {concrete(ir::Tensor(both.get(0)), is_weak(z)),
            concrete(ir::Tensor(both.get(1)), is_weak(z))};
  }
  const Leaves parts = Trace::apply([&](Trace& trace) {
    ir::Value* value = trace.value(pairs);
    return Leaves{trace.wrap(part_of_pairs(trace.builder(), value, 0), is_weak(z)),
                  trace.wrap(part_of_pairs(trace.builder(), value, 1), is_weak(z))};
  });
  return {parts[0], parts[1]};
}

Leaves split(const Leaves& leaves) { return split_as(leaves, forms_of(leaves)); }

Leaves split_as(const Leaves& leaves, const Forms& forms) {
  if (leaves.size() != forms.size()) return split(leaves);
  Leaves parts;
  for (std::size_t k = 0; k < leaves.size(); ++k) {
    if (!forms[k].is_complex) {
      parts.push_back(leaves[k]);
      continue;
    }
    const Array& leaf = leaves[k];
    const auto [real, imaginary] =
        parts_of(is_complex(leaf) ? leaf : converted(leaf, promote_to_complex(element_type(leaf))));
    parts.insert(parts.end(), {real, imaginary});
  }
  return parts;
}

Leaves join(const Leaves& parts, const Forms& forms) {
  Leaves leaves;
  std::size_t next = 0;
  for (const Form& form : forms) {
    const Array& first = parts.at(next++);
    leaves.push_back(form.is_complex ? from_parts(first, parts.at(next++)) : first);
  }
  invariant(next == parts.size(), "parts and forms differ in number");
  return leaves;
}

Leaves conjugated(Leaves leaves) {
  for (Array& leaf : leaves) {
    if (!is_complex(leaf)) continue;
    leaf = Trace::apply([&](Trace& trace) {
      ir::Values parts = trace.parts({leaf});
      parts[1] = trace.builder().emit(ir::OpCode::neg, {parts[1]});
      return trace.wrap(parts, Leaves{leaf});
    })[0];
  }
  return leaves;
}

Array interleaved(const Array& array) {
  const Leaves& parts = detail::ArrayAccess::data(array).parts;
  if (parts.size() != 2) return storage_of(array);
  return apply(is_weak(array), [&](Trace& trace) {
    ir::Builder& builder = trace.builder();
    const ir::Values both = trace.values(parts);
    // Outside `jit` it may be interpreted, which is quicker on whole arrays.
    if (trace.runs_at_once())
      return move_axis(builder, builder.emit(ir::OpCode::stack, both), 0, both[0]->type.rank());
    return builder.tabulate(both[0]->type.dims, [&](const ir::Values& at) {
      if (at.empty()) return builder.emit(ir::OpCode::stack, both);
      return builder.emit(ir::OpCode::stack,
                          {builder.index(both[0], at), builder.index(both[1], at)});
    });
  });
}

ir::Type interleaved(ir::Type type) {
  if (!is_complex(type.dtype)) return type;
  type.dims.emplace_back(2);
  return type.with(part_type(type.dtype));
}

Leaves interleaved(Leaves leaves) {
  for (Array& leaf : leaves) {
    if (is_complex(leaf)) leaf = interleaved(leaf);
  }
  return leaves;
}

Leaves from_interleaved(Leaves leaves, const Forms& forms) {
  for (std::size_t k = 0; k < leaves.size(); ++k) {
    if (forms.at(k).is_complex) leaves[k] = from_interleaved(leaves[k]);
  }
  return leaves;
}

void require_real(const Array& array, std::string_view function) {
  if (!is_complex(array)) return;
  reject(ErrorKind::type,
         "{} is not defined on complex numbers, and was given {}; take aj::real, aj::imag or "
         "aj::abs first",
         function, type_of(array));
}

}  // namespace adjoin::trace
