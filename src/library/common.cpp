#include "library/common.h"
#include "library/complex/naming.h"

namespace adjoin::library {

Array convert(const Array& x, ElementType type) { return trace::converted(x, type); }

ElementType total_type(const Array& x) {
  const ElementType type = trace::element_type(x);
  if (is_inexact(type.dtype)) return type;
  return {is_unsigned_integer(type.dtype) ? DType::u64 : DType::i64, type.weak};
}

ElementType float_type(const Array& x) { return trace::promote_to_float(trace::element_type(x)); }

Array widened(const Array& x, ElementType result) {
  const ElementType working = is_half(result.dtype) ? ElementType{DType::f32} : result;
  return trace::element_type(x) == working ? x : convert(x, working);
}

std::vector<bool> axis_mask(const Axes& axes, std::size_t rank) {
  std::vector<bool> mask(rank, axes.is_all());
  for (const int axis : axes.list()) {
    const std::size_t position = trace::resolve_axis(axis, rank);
    if (mask[position]) reject(ErrorKind::value, "axis {} is repeated; name it once", position);
    mask[position] = true;
  }
  return mask;
}

void require_scalar(const Array& x, std::string_view function) {
  const ir::Type type = trace::type_of(x);
  if (type.is_scalar()) return;
  reject(ErrorKind::shape, "{} takes a scalar here, not {}; index it or reduce it", function, type);
}

void require_rank(const Array& x, int rank, std::string_view function) {
  if (x.ndim() == rank) return;
  reject(ErrorKind::shape, "{} takes an array of rank {} here, not {}; reshape it, or use aj::vmap",
         function, rank, trace::type_of(x));
}

void require_matrices(const Array& x, std::string_view function) {
  if (x.ndim() >= 2) return;
  reject(ErrorKind::shape, "{} takes matrices, not {}; add an axis with aj::expand_dims", function,
         trace::type_of(x));
}

void require_order(std::string_view function, const detail::Leaves& operands) {
  if (!trace::any_complex(operands)) return;
  reject(ErrorKind::type,
         "{} needs an order, which complex numbers lack; compare their aj::real or aj::abs",
         function);
}

void require_integers(const Array& x, std::string_view what) {
  if (is_integer(x.dtype())) return;
  reject(ErrorKind::type, "{} must have an integer type, not {}; convert it with aj::astype", what,
         x.dtype());
}

Array rearranged(const Array& x,
                 detail::FunctionRef<ir::Value*(ir::Builder&, ir::Value*)> rearrange) {
  return Trace::apply([&](Trace& trace) {
    ir::Values parts = trace.parts({x});
    const WorkingOnParts naming(parts.size() > 1);
    for (ir::Value*& part : parts) part = rearrange(trace.builder(), part);
    return trace.wrap(parts, detail::Leaves{x});
  })[0];
}

ir::Values loop_nest(ir::Builder& builder, std::span<const ir::Dim> dims, const ir::Values& state,
                     NestBody body, const ir::Values& outer_indices) {
  if (dims.empty()) return body(outer_indices, state);
  return builder.for_loop(builder.size(dims.front()), state, {},
                          [&](ir::Value* index, const ir::Values& carried) {
                            return loop_nest(builder, dims.subspan(1), carried, body,
                                             ir::concat(outer_indices, {index}));
                          });
}

}  // namespace adjoin::library
