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
                          const std::function<void(const Values&, Value*)>& body, int width) {
  Values sizes;
  for (const Dim dim : buffers[0]->type.dims)
    sizes.push_back(length_of(builder, builder.size(dim)));
  Value* count = product(builder, sizes);
  Values flat;
  for (Value* buffer : buffers)
    flat.push_back(builder.emit(OpCode::reshape, {buffer}, {}, {{buffer->dtype(), {count}}}));
  launch(builder, divide_up(Expr(builder, count), builder.integer(width)), 1, [&](Value* vector) {
    for_each_lane(builder, vector, width, {}, [&](Value* i) {
      body(flat, i);
      return Values{};
    });
  });
}

void clear(Builder& builder, const Values& buffers, bool are_aligned) {
  int width = are_aligned ? widest_vector : 1;
  for (const Value* x : buffers)
    width = std::min(width, widest_vector_for(x->type.constant_size().value_or(1), x->dtype()));
  const auto fill = [&](const Values& flat, Value* i) {
    for (Value* x : flat) builder.write(OpCode::store, x, builder.constant(x->dtype(), 0), {i});
  };
  launch_over_elements(builder, buffers, fill, width);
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

Values for_each_lane(Builder& builder, Value* vector, int width, std::vector<Combine> outputs,
                     const std::function<Values(Value*)>& body) {
  if (width == 1) return body(vector);
  const Expr first = Expr(builder, vector) * width;
  return share(builder, builder.integer(width), width, std::move(outputs),
               [&](Value* lane) { return body(first + lane); });
}

void share_in_vectors(Builder& builder, std::int64_t count, DType dtype, int team, bool is_aligned,
                      const std::function<void(Value*)>& body) {
  const int width = team > 1 && is_aligned ? narrowed(widest_vector_for(count, dtype),
                                                      static_cast<double>(count), team)
                                           : 1;
  share(builder, builder.integer(count / width), team, {}, [&](Value* vector) {
    return for_each_lane(builder, vector, width, {}, [&](Value* i) {
      body(i);
      return Values{};
    });
  });
}

Expr divide_up(Expr a, Value* b) {
  const Expr divisor = a.wrap(b).apply(OpCode::max, 1);
  return a.wrap(a.builder().emit(OpCode::div, {a + divisor.value() - 1, divisor},
                                 DivAttributes{.divisor_is_positive = true}));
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

void KernelWriter::copy_outer_levels(const Nest& nest, const Values& indices) {
  for (std::size_t level = 0; level + 1 < indices.size(); ++level) {
    const std::vector<Op*>& ops = nest.levels[level].body()->ops;
    bind(nest.levels[level].index(), indices[level]);
    for (const Op* op : std::span(ops).first(ops.size() - 1)) copy_op(*op);
  }
}

Values KernelWriter::copy_iteration(const Nest& nest, const Values& indices, int width) {
  copy_outer_levels(nest, indices);
  return for_each_lane(builder(), indices.back(), width,
                       nest.innermost().owner->as<LoopAttributes>().outputs,
                       [&](Value* i) { return splice(nest.innermost(), {i}); });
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
  const int width = mapping_.width_for(nest, team_);
  if (width > 1) sizes.back() = b.integer(sizes.back()->scalar.as_int() / width);
  const int team = std::exchange(team_, 1);
  const Values totals =
      share(b, product(b, sizes), team, op.as<LoopAttributes>().outputs,
            [&](Value* flat) { return copy_iteration(nest, unflatten(b, flat, sizes), width); });
  team_ = team;
  return totals;
}

}  // namespace adjoin::gpu
