// Appends ops to a block, checking their types and folding as it goes.
#pragma once

#include <functional>

#include "ir/ir.h"

namespace adjoin::ir {

class Builder {
 public:
  /// Starts at the end of the function's body. Every op gets the current location.
  Builder(Function& function, Location where);

  /// Moves the insertion point for as long as it lives; nothing else can move it.
  class Scope {
   public:
    /// To just before `before`, or to the end of `block` if that is null.
    Scope(Builder& builder, Block* block, const Op* before = nullptr);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    Scope(Scope&&) = delete;
    Scope& operator=(Scope&&) = delete;
    ~Scope();

   private:
    Builder& builder_;
    Block* block_;
    const Op* before_;
  };

  Function& function() const { return *function_; }
  Block* block() const { return block_; }
  Location where() const { return where_; }
  void locate(Location where) { where_ = where; }

  Value* constant(Scalar value) const { return function_->constant(value); }
  Value* constant(DType dtype, double value) const;
  Value* integer(std::int64_t value) const;
  Value* size(Dim dim) const;

  /// Makes any op, or finds values that already hold its results. Never changes a result's bits,
  /// and leaves an op that would fail to fail when it runs. Attributes left out take their
  /// defaults.
  Values create(OpCode code, Values operands, Attributes attributes = {},
                const Types& declared = {}, std::vector<Block*> regions = {});
  /// The same without folding.
  Op* append(OpCode code, Values operands, Attributes attributes = {}, const Types& declared = {},
             std::vector<Block*> regions = {});
  /// `create` for an op with one result.
  Value* emit(OpCode code, Values operands, Attributes attributes = {}, const Types& declared = {});

  /// `add` and `sub` that take in a product as an `fma`, except in a*b - c*d. Products are fused
  /// only here, where an expression is first written, so that all later copies of it round alike.
  Value* add_fused(Value* a, Value* b);
  Value* sub_fused(Value* a, Value* b);

  /// A `guarded_mul`, or without guards a `mul`.
  Value* product(Value* a, Value* b, Guards guards);
  Value* cast(Value* x, DType dtype);
  /// A cast of each element, as scalar loops.
  Value* cast_elements(Value* x, DType dtype);
  Value* index(Value* x, const Values& indices);
  Value* update(Value* x, Value* part, const Values& indices);
  /// An `acc_add`, `store` or `tape_write`.
  void write(OpCode code, Value* reference, Value* part, const Values& indices);

  /// Calls a function that is defined, and whose result types therefore follow.
  Values call(const Function& callee, Values arguments, Substitution types = {});

  using Body = std::function<Values(const Values& arguments)>;
  /// A region for an op that is about to be made here. `body` fills it and gives its yields.
  Block* region(const Types& arguments, const Body& body);

  using LoopBody = std::function<Values(Value* index, const Values& state)>;
  Values for_loop(Value* count, const Values& initial, std::vector<Combine> outputs,
                  const LoopBody& body);
  Values branch(Value* condition, const std::function<Values()>& if_true,
                const std::function<Values()>& if_false);

  using Element = std::function<Value*(const Values& indices)>;
  /// Nested loops, one to a size, that stack or reduce `element`.
  Value* tabulate(const Dims& dims, const Element& element, Combine combine = Combine::stack);
  /// Nested loops that give nothing, for a body that writes to references.
  void for_each(const Dims& dims, const std::function<void(const Values& indices)>& body);
  Value* zeros(const Type& type);

 private:
  Op* make(OpCode code, Values operands, Attributes attributes, const Types& declared,
           std::vector<Block*> regions);
  void insert(Op* op);

  Function* function_;
  Block* block_;
  const Op* before_ = nullptr;
  Location where_;
};

/// `a` and then `b`.
Values concat(Values a, const Values& b);

}  // namespace adjoin::ir
