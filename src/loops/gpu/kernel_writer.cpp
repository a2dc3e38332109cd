#include "loops/gpu/kernel_writer.h"

#include <limits>

#include "ir/expr.h"
#include "loops/gpu/offload.h"

namespace adjoin::gpu {

using namespace ir;

void launch(Builder& builder, Value* count, int team, const std::function<void(Value*)>& body) {
  Block* block = builder.region({{DType::i64}}, [&](const Values& i) {
    body(i[0]);
    return Values{};
  });
  builder.create(
      OpCode::for_loop, {count},
      LoopAttributes{.independent = true, .lanes = team > 1 ? team : 0, .threaded = true}, {},
      {block});
}

void launch_over_elements(Builder& builder, const Values& buffers,
                          const std::function<void(const Values&, Value*)>& body) {
  Values sizes;
  for (const Dim dim : buffers[0]->type.dims)
    sizes.push_back(length_of(builder, builder.size(dim)));
  Value* count = product(builder, sizes);
  Values flat;
  for (Value* buffer : buffers)
    flat.push_back(builder.emit(OpCode::reshape, {buffer}, {}, {{buffer->dtype(), {count}}}));
  launch(builder, count, 1, [&](Value* i) { body(flat, i); });
}

void clear(Builder& builder, const Values& buffers) {
  launch_over_elements(builder, buffers, [&](const Values& flat, Value* i) {
    for (Value* x : flat) builder.write(OpCode::store, x, builder.constant(x->dtype(), 0), {i});
  });
}

Values share(Builder& builder, Value* count, int team, std::vector<Combine> outputs,
             const std::function<Values(Value*)>& body) {
  Block* block = builder.region({{DType::i64}}, [&](const Values& i) { return body(i[0]); });
  return builder.create(
      OpCode::for_loop, {count},
      LoopAttributes{
          .outputs = std::move(outputs), .independent = team > 1, .lanes = team > 1 ? team : 0},
      {}, {block});
}

Value* length_of(Builder& builder, Value* count) {
  return Expr(builder, count).apply(OpCode::max, 0);
}

Value* product(Builder& builder, const Values& sizes) {
  Expr total(builder, builder.integer(1));
  for (Value* size : sizes) total = total * size;
  return total;
}

Values unflatten(Builder& builder, Value* flat, const Values& sizes) {
  if (sizes.size() <= 1) return Values(sizes.size(), flat);
  // A GPU divides unsigned numbers faster, and 32 bits much faster.
  const Value* total = product(builder, sizes);
  const bool is_short =
      total->is_constant() && total->scalar.as_int() <= std::numeric_limits<std::int32_t>::max();
  const DType dtype = is_short ? DType::u32 : DType::u64;
  Expr rest = Expr(builder, flat).cast(dtype);
  Values indices(sizes.size());
  for (std::size_t axis = sizes.size(); axis-- > 1;) {
    const Expr size = Expr(builder, sizes[axis]).apply(OpCode::max, 1).cast(dtype);
    const Expr quotient = rest.wrap(
        builder.emit(OpCode::div, {rest, size}, DivAttributes{.divisor_is_positive = true}));
    indices[axis] = (rest - quotient * size).cast(DType::i64);
    rest = quotient;
  }
  indices[0] = rest.cast(DType::i64);
  return indices;
}

Values KernelWriter::copy_iteration(const Nest& nest, const Values& indices) {
  for (std::size_t level = 0; level + 1 < indices.size(); ++level) {
    const std::vector<Op*>& ops = nest.levels[level].body()->ops;
    bind(nest.levels[level].index(), indices[level]);
    for (const Op* op : std::span(ops).first(ops.size() - 1)) copy_op(*op);
  }
  return splice(nest.innermost(), {indices.back()});
}

Value* KernelWriter::same_part(Value* buffer, const Value* whole, const Value* part) {
  if (part == whole) return buffer;
  const Op& view = *part->op;
  Values operands = (*this)(view.operands);
  operands[0] = same_part(buffer, whole, view.operands[0]);
  const Type type{buffer->dtype(), (*this)(part->type).dims};
  return builder().emit(view.code, operands, view.attributes, {type});
}

Values KernelWriter::rewrite(const Op& op) {
  Builder& b = builder();
  if (const auto found = replacements_.find(&op); found != replacements_.end() && found->second) {
    found->second();
    return {};
  }
  if (team_ == 1 || !mapping_.is_shared(op, team_)) return copy(op);
  const Nest nest = Nest::of(op);
  Values sizes;
  for (const Loop& level : nest.levels) sizes.push_back(length_of(b, (*this)(level.count())));
  const int team = std::exchange(team_, 1);
  const Values totals =
      share(b, product(b, sizes), team, op.as<LoopAttributes>().outputs,
            [&](Value* flat) { return copy_iteration(nest, unflatten(b, flat, sizes)); });
  team_ = team;
  return totals;
}

}  // namespace adjoin::gpu
