#include "loops/buffers/buffer_ops.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Arrays this small are copied without a loop, so that they can live in registers.
bool is_tiny(const Type& type) {
  return type.rank() <= 2 && std::ranges::all_of(type.dims, [](Dim dim) {
           return dim.is_constant() && dim.constant() <= 4;
         });
}

}  // namespace

const Value* root_of(const Value* buffer) {
  while (buffer->op && (is_view(*buffer->op) || buffer->op->code == OpCode::tape_reserve)) {
    buffer = buffer->op->operands[0];
  }
  return buffer;
}

bool may_write(const Block& block, const Value* root) {
  bool found = false;
  walk(block, [&](const Op& op) {
    if (op.code == OpCode::index || is_view(op)) return;
    const std::size_t targets =
        is_write(op) || op.code == OpCode::dot_into ? 1 : op.operands.size();
    for (const Value* operand : std::span(op.operands).first(targets))
      found |= operand->type.is_writable() && root_of(operand) == root;
  });
  return found;
}

Value* sum_independent(Builder& builder, Value* count, const std::function<Value*(Value*)>& term,
                       int lanes) {
  Block* body = builder.region({{DType::i64}}, [&](const Values& i) { return Values{term(i[0])}; });
  return builder.create(
      OpCode::for_loop, {count},
      LoopAttributes{.outputs = {Combine::sum}, .independent = true, .lanes = lanes}, {},
      {body})[0];
}

void if_nan(Builder& builder, Value* value, const std::function<void()>& body) {
  Value* is_number =
      builder.emit(OpCode::eq, {value, value}, ConditionAttributes{.nearly_always = true});
  const auto rarely = [&] {
    body();
    return Values{};
  };
  builder.branch(is_number, [] { return Values{}; }, rarely);
}

void for_each_independent(Builder& builder, const Dims& dims,
                          const std::function<void(const Values&)>& body, int lanes) {
  if (dims.empty()) {
    body({});
    return;
  }
  Block* block = builder.region({{DType::i64}}, [&](const Values& i) {
    for_each_independent(
        builder, {dims.begin() + 1, dims.end()}, [&](const Values& rest) { body(concat(i, rest)); },
        lanes);
    return Values{};
  });
  builder.create(OpCode::for_loop, {builder.size(dims[0])},
                 LoopAttributes{.independent = true, .lanes = dims.size() == 1 ? lanes : 0}, {},
                 {block});
}

Value* flattened(Builder& builder, Value* buffer) {
  const auto size = buffer->type.constant_size();
  return size ? builder.emit(OpCode::reshape, {buffer}, {}, {{buffer->dtype(), {*size}}}) : buffer;
}

void copy_into(Builder& builder, Value* target, Value* source, const Values& indices) {
  if (source->type.is_scalar()) {
    builder.write(OpCode::store, target, source, indices);
  } else if (is_tiny(source->type)) {
    for (std::int64_t k = 0; k < source->type.dims[0].constant(); ++k) {
      Value* i = builder.integer(k);
      copy_into(builder, target, builder.index(source, {i}), concat(indices, {i}));
    }
  } else {
    Value* to = flattened(builder, builder.index(target, indices));
    Value* from = flattened(builder, source);
    for_each_independent(builder, from->type.dims, [&](const Values& at) {
      builder.write(OpCode::store, to, builder.index(from, at), at);
    });
  }
}

std::optional<WholeCopy> as_whole_copy(const Op& op) {
  Values indices;
  Dims dims;
  const Block* body = nullptr;
  for (const Op* loop = &op; is_independent(*loop) && !loop->regions[0]->ops.empty();
       loop = body->ops[0]) {
    if (!loop->results.empty() || (body && body->ops.size() > 1)) return std::nullopt;
    indices.push_back(Loop(*loop).index());
    dims.emplace_back(Loop(*loop).count());
    body = loop->regions[0];
  }
  if (!body || body->ops.size() != 2) return std::nullopt;
  const Op& read = *body->ops[0];
  const Op& store = *body->ops[1];
  if (read.code != OpCode::index || store.code != OpCode::store ||
      store.operands[1] != read.result() || read.operands_from(1) != indices ||
      store.operands_from(2) != indices || read.operands[0]->type.dims != dims ||
      store.operands[0]->type.dims != dims)
    return std::nullopt;
  return WholeCopy{store.operands[0], read.operands[0]};
}

}  // namespace adjoin::loops
