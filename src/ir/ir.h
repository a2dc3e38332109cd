// Typed SSA with nested regions. A region may use any value that dominates it.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/attributes.h"
#include "ir/opcode.h"
#include "ir/type.h"
#include "runtime/tensor.h"
#include "support/errors.h"

namespace adjoin::ir {

using runtime::Scalar;
using runtime::Tensor;
using runtime::Tensors;

struct Block;
struct Op;
class Function;
class Module;

/// An op's result, a block's argument, or a constant. Constants belong to no block.
struct Value {
  Type type;
  Op* op = nullptr;
  Block* block = nullptr;
  /// A constant's elements: `scalar` at rank 0, otherwise `tensor`.
  Scalar scalar;
  std::shared_ptr<const Tensor> tensor;

  bool is_constant() const { return block == nullptr; }
  bool is_scalar_constant() const { return is_constant() && type.dims.empty(); }
  DType dtype() const { return type.dtype; }
  /// The op that gives this value if it has that code, otherwise null.
  Op* defined_by(OpCode code) const;
  /// Among its op's results, or else among its block's arguments.
  std::size_t position() const;
};

using Values = std::vector<Value*>;

struct Op {
  OpCode code{};
  Values operands;
  Values results;
  std::vector<Block*> regions;
  Attributes attributes;
  Location where;
  Block* block = nullptr;

  Value* result() const { return results.front(); }
  /// The operands from `first` on.
  Values operands_from(std::size_t first) const;

  /// Its attributes, which must be of that type.
  template <class T>
  const T& as() const {
    return std::get<T>(attributes);
  }
  template <class T>
  T& as() {
    return std::get<T>(attributes);
  }
  /// Its attributes if they are of that type, otherwise null.
  template <class T>
  const T* find() const {
    return std::get_if<T>(&attributes);
  }

  /// Null for an op that names no function.
  const Function* callee() const {
    const auto* call = find<CallAttributes>();
    return call ? call->callee : nullptr;
  }
};

struct Block {
  Values arguments;
  std::vector<Op*> ops;
  Values yields;
  /// The op that has this region. Null for a function's body, and while the region is being built.
  Op* owner = nullptr;
  /// The block around it, known from the start.
  Block* outer = nullptr;

  /// Whether `other` is this block or lies within it.
  bool contains(const Block* other) const;
};

/// A derivative that the user gave. It covers the float parameters from `first_covered` on; those
/// before are sizes and captured values. The rules are pure, and generic as the function is.
struct CustomRule {
  /// (parameters..., a tangent for each covered one) -> (results..., a tangent for each float one)
  const Function* jvp = nullptr;
  /// (parameters...) -> (results..., residuals...)
  const Function* forward = nullptr;
  /// (the parameters before `first_covered`..., residuals..., a cotangent for each float result)
  /// -> (a cotangent for each covered parameter)
  const Function* backward = nullptr;
  std::size_t first_covered = 0;

  bool exists() const { return jvp || backward; }
};

/// Says that a function would like to write over an array parameter, and which result, if any, it
/// makes in that memory.
struct Overwrite {
  std::size_t parameter = 0;
  std::optional<std::size_t> result;
};

struct Properties {
  int type_parameters = 0;
  /// A promise, which the verifier checks, that a call has no effects but assertions. It is dropped
  /// with them if nothing needs its results, as one that belongs to a derivative may be.
  bool is_pure = false;
  /// Reverse mode saves its arguments, and runs it again instead of saving what happens inside.
  bool is_checkpoint = false;
  CustomRule rule;
  /// It calls, at some depth, a function with a `backward` rule.
  bool leads_to_reverse_rule = false;

  // What the optimiser has found out.
  bool is_optimised = false;
  /// Whether a call of it can lead to recursion.
  bool may_recurse = false;
  /// Whether a call of it can lead to a collective.
  bool communicates = false;
  double work = 100;
  std::vector<Overwrite> overwrites;
  /// Keeps alive the functions that a pass has cut out of this one.
  std::shared_ptr<Module> own_callees;

  /// It reads a log and never runs (autodiff/reverse/call_tape.h).
  bool is_replay = false;
  /// The array parameters of which a replay needs no element, since what it reads of them is in the
  /// log.
  std::vector<std::size_t> unread_parameters;
};

/// Owns its blocks, ops and values; they live as long as it does, in a block or not.
/// A parameter's sizes may name earlier parameters, which makes the function generic in size.
class Function {
 public:
  explicit Function(std::string name = "main");
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  Function(Function&&) = default;
  Function& operator=(Function&&) = default;
  ~Function() = default;

  const std::string& name() const { return name_; }
  Block* body() const { return body_; }
  const Values& parameters() const { return body_->arguments; }
  const Values& results() const { return body_->yields; }

  Properties& properties() { return properties_; }
  const Properties& properties() const { return properties_; }
  /// The module that holds it, and all that is derived from it. Null if there is none.
  Module* module() const { return module_; }
  /// False from `Module::declare` until `Module::define`.
  bool is_defined() const { return is_defined_; }

  /// Equal constants are one value. A tensor is kept by reference and must not change.
  Value* constant(Scalar value);
  Value* constant(const Tensor& value);

  Block* new_block(Block* outer);
  Value* add_argument(Block* block, Type type);
  /// These two check nothing. Use a `Builder` unless the IR is to be taken exactly as given.
  Op* new_op(OpCode code, Location where);
  Value* new_result(Op* op, Type type);

 private:
  friend class Module;

  std::string name_;
  Properties properties_;
  Module* module_ = nullptr;
  bool is_defined_ = true;
  std::deque<Value> values_;
  std::deque<Op> ops_;
  std::deque<Block> blocks_;
  std::map<std::pair<DType, std::int64_t>, Value*> scalars_;
  std::unordered_multimap<const void*, Value*> tensors_;
  Block* body_;
};

Types types_of(const Values& values);

/// Appends an op to `block` and makes it that block's. The caller removes it from where it was.
void move_to_end(Op& op, Block& block);

inline Op* Value::defined_by(OpCode code) const { return op && op->code == code ? op : nullptr; }

}  // namespace adjoin::ir
