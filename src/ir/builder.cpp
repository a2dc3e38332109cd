#include "ir/builder.h"

#include <algorithm>

#include "ir/fold.h"
#include "ir/op_info.h"

namespace adjoin::ir {
namespace {

bool can_fuse(const Value* value) {
  return value->defined_by(OpCode::mul) && is_float(value->dtype()) && !is_half(value->dtype());
}

/// A scalar product is not fused into a sum of arrays, which would compute it again for each
/// element.
bool fuses_with(const Value* product, const Value* other) {
  return can_fuse(product) && product->type.rank() >= other->type.rank();
}

Value* nest(Builder& builder, const Dims& dims, const Builder::Element& element, Combine combine,
            const Values& outer_indices) {
  if (outer_indices.size() == dims.size()) return element(outer_indices);
  Value* count = builder.size(dims[outer_indices.size()]);
  return builder.for_loop(count, {}, {combine}, [&](Value* i, const Values&) -> Values {
    return {nest(builder, dims, element, combine, concat(outer_indices, {i}))};
  })[0];
}

}  // namespace

Values concat(Values a, const Values& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Builder::Builder(Function& function, Location where)
    : function_(&function), block_(function.body()), where_(where) {}

Builder::Scope::Scope(Builder& builder, Block* block, const Op* before)
    : builder_(builder),
      block_(std::exchange(builder.block_, block)),
      before_(std::exchange(builder.before_, before)) {}

Builder::Scope::~Scope() {
  builder_.block_ = block_;
  builder_.before_ = before_;
}

Value* Builder::constant(DType dtype, double value) const {
  return constant(Scalar::from_double(dtype, value));
}

Value* Builder::integer(std::int64_t value) const {
  return constant(Scalar::from_int(DType::i64, value));
}

Value* Builder::size(Dim dim) const {
  return dim.is_constant() ? integer(dim.constant()) : dim.value();
}

Op* Builder::make(OpCode code, Values operands, Attributes attributes, const Types& declared,
                  std::vector<Block*> regions) {
  Op* op = function_->new_op(code, where_);
  op->operands = std::move(operands);
  op->attributes = info(code).attributes();
  if (!std::holds_alternative<NoAttributes>(attributes)) {
    invariant(attributes.index() == op->attributes.index(),
              "an op is given another op's attributes");
    op->attributes = std::move(attributes);
  }
  op->regions = std::move(regions);
  op->block = block_;
  for (Type& type : info(code).infer(*op, declared)) function_->new_result(op, std::move(type));
  return op;
}

void Builder::insert(Op* op) {
  for (Block* region : op->regions) {
    region->owner = op;
    region->outer = block_;
  }
  std::vector<Op*>& ops = block_->ops;
  ops.insert(before_ ? std::ranges::find(ops, before_) : ops.end(), op);
}

Op* Builder::append(OpCode code, Values operands, Attributes attributes, const Types& declared,
                    std::vector<Block*> regions) {
  Op* op = make(code, std::move(operands), std::move(attributes), declared, std::move(regions));
  insert(op);
  return op;
}

Values Builder::create(OpCode code, Values operands, Attributes attributes, const Types& declared,
                       std::vector<Block*> regions) {
  // Constants go second, so that later rules look in one place.
  if (info(code).has(commutative) && operands.size() == 2 && operands[0]->is_constant() &&
      !operands[1]->is_constant()) {
    std::swap(operands[0], operands[1]);
  }
  Op* op = make(code, std::move(operands), std::move(attributes), declared, std::move(regions));
  if (op->regions.empty() && op->results.size() == 1) {
    if (Value* folded = fold(*this, *op, op->result()->type)) return {folded};
  }
  insert(op);
  return op->results;
}

Value* Builder::emit(OpCode code, Values operands, Attributes attributes, const Types& declared) {
  return create(code, std::move(operands), std::move(attributes), declared).at(0);
}

Value* Builder::add_fused(Value* a, Value* b) {
  if (fuses_with(b, a)) return emit(OpCode::fma, concat(b->op->operands, {a}));
  if (fuses_with(a, b)) return emit(OpCode::fma, concat(a->op->operands, {b}));
  return emit(OpCode::add, {a, b});
}

Value* Builder::sub_fused(Value* a, Value* b) {
  if (fuses_with(b, a) && !can_fuse(a)) {
    const Values& factors = b->op->operands;
    return emit(OpCode::fma, {factors[0], emit(OpCode::neg, {factors[1]}), a});
  }
  if (fuses_with(a, b) && !can_fuse(b)) {
    return emit(OpCode::fma, concat(a->op->operands, {emit(OpCode::neg, {b})}));
  }
  return emit(OpCode::sub, {a, b});
}

Value* Builder::product(Value* a, Value* b, Guards guards) {
  if (guards == Guards{}) return emit(OpCode::mul, {a, b});
  return emit(OpCode::guarded_mul, {a, b}, GuardedMulAttributes{guards});
}

Value* Builder::cast(Value* x, DType dtype) {
  return emit(OpCode::cast, {x}, {}, {x->type.with(dtype)});
}

Value* Builder::cast_elements(Value* x, DType dtype) {
  if (x->dtype() == dtype) return x;
  return tabulate(x->type.dims, [&](const Values& at) { return cast(index(x, at), dtype); });
}

Value* Builder::index(Value* x, const Values& indices) {
  return emit(OpCode::index, concat({x}, indices));
}

Value* Builder::update(Value* x, Value* part, const Values& indices) {
  return emit(OpCode::update, concat({x, part}, indices));
}

void Builder::write(OpCode code, Value* reference, Value* part, const Values& indices) {
  create(code, concat({reference, part}, indices));
}

Values Builder::call(const Function& callee, Values arguments, Substitution types) {
  invariant(callee.is_defined(),
            "a call of a function that is only declared must declare its types");
  return create(OpCode::call, std::move(arguments),
                CallAttributes{.callee = &callee, .types = std::move(types)});
}

Block* Builder::region(const Types& arguments, const Body& body) {
  Block* block = function_->new_block(block_);
  for (const Type& type : arguments) function_->add_argument(block, type);
  const Location where = where_;
  const Scope scope(*this, block);
  block->yields = body(Values(block->arguments));
  where_ = where;
  return block;
}

Values Builder::for_loop(Value* count, const Values& initial, std::vector<Combine> outputs,
                         const LoopBody& body) {
  Values operands = concat({count}, initial);
  Block* block = region(types_of(operands), [&](const Values& arguments) {
    return body(arguments[0], {arguments.begin() + 1, arguments.end()});
  });
  return create(OpCode::for_loop, std::move(operands),
                LoopAttributes{.outputs = std::move(outputs)}, {}, {block});
}

Values Builder::branch(Value* condition, const std::function<Values()>& if_true,
                       const std::function<Values()>& if_false) {
  Block* first = region({}, [&](const Values&) { return if_true(); });
  Block* second = region({}, [&](const Values&) { return if_false(); });
  return create(OpCode::branch, {condition}, {}, {}, {first, second});
}

Value* Builder::tabulate(const Dims& dims, const Element& element, Combine combine) {
  return nest(*this, dims, element, combine, {});
}

void Builder::for_each(const Dims& dims, const std::function<void(const Values&)>& body) {
  if (dims.empty()) {
    body({});
    return;
  }
  Block* block = region({{DType::i64}}, [&](const Values& i) -> Values {
    for_each({dims.begin() + 1, dims.end()}, [&](const Values& rest) { body(concat(i, rest)); });
    return {};
  });
  create(OpCode::for_loop, {size(dims[0])}, {}, {}, {block});
}

Value* Builder::zeros(const Type& type) {
  return tabulate(type.dims, [&](const Values&) { return constant(type.dtype, 0); });
}

}  // namespace adjoin::ir
