#include "loops/schedule/loop_parts.h"

#include <algorithm>

#include "loops/buffers/buffer_ops.h"

namespace adjoin::loops {

using namespace ir;

Values PartCloner::run_range(const Op& loop, Expr first, Value* count) {
  Block* body = builder().region(
      {{DType::i64}}, [&](const Values& i) { return splice(*loop.regions[0], {first + i[0]}); });
  return builder().create(loop.code, {count}, loop.attributes, {}, {body});
}

Value* PartCloner::cleared(Value* buffer) {
  Builder& b = builder();
  Value* flat = flattened(b, buffer);
  const auto clear = [&](const Values& at) {
    b.write(OpCode::store, flat, b.constant(buffer->dtype(), 0), at);
  };
  for_each_independent(b, flat->type.dims, clear, streaming_lanes(buffer));
  return buffer;
}

void PartCloner::add_all(Value* target, Value* source) {
  Builder& b = builder();
  Value* to = flattened(b, target);
  Value* from = flattened(b, source);
  const auto add = [&](const Values& at) { b.write(OpCode::acc_add, to, b.index(from, at), at); };
  for_each_independent(b, to->type.dims, add, streaming_lanes(target));
}

int PartCloner::streaming_lanes(const Value* buffer) const {
  return static_cast<int>(2 * std::int64_t{machine_.vector_bytes} /
                          std::max<std::int64_t>(4, byte_size(buffer->dtype())));
}

}  // namespace adjoin::loops
