// Copies IR through a builder. Most passes are a cloner that treats some ops differently.
#pragma once

#include "ir/builder.h"
#include "ir/flat_map.h"

namespace adjoin::ir {

class Cloner {
 public:
  explicit Cloner(Builder& builder) : builder_(builder) {}
  Cloner(const Cloner&) = delete;
  Cloner& operator=(const Cloner&) = delete;
  Cloner(Cloner&&) = delete;
  Cloner& operator=(Cloner&&) = delete;
  virtual ~Cloner() = default;

  void bind(const Value* from, Value* to) { copies_[from] = to; }
  void bind(const Values& from, const Values& to);

  /// Makes the copies have these types for the source's type variables.
  void substitute_types(Substitution types) { types_ = std::move(types); }

  /// The copy of a value. One that was never bound stands for itself, which is what copying
  /// within a function needs.
  Value* operator()(Value* value) const;
  Values operator()(const Values& values) const;
  Type operator()(const Type& type) const;

  /// Copies a block's ops to the insertion point, with `arguments` for its own, and gives the
  /// copies of its yields.
  Values splice(const Block& block, const Values& arguments);
  /// Fills the builder's function, which is empty, from `source`.
  void copy_function(const Function& source);

  /// Copies one op and binds its results.
  void copy_op(const Op& op);

 protected:
  Builder& builder() const { return builder_; }

  /// Gives the values that stand for the op's results. By default, `copy`.
  virtual Values rewrite(const Op& op) { return copy(op); }
  Values copy(const Op& op);
  virtual Block* copy_region(const Block& region);
  Types result_types(const Op& op) const;
  Attributes attributes_of(const Op& op) const;

 private:
  Builder& builder_;
  Substitution types_;
  FlatMap<const Value*, Value*> copies_;
};

/// A function with the name and properties of `source` and nothing in it.
Function empty_like(const Function& source);

/// Runs a pass that is a `Cloner`.
template <class Pass, class... Arguments>
Function rewrite_with(const Function& source, Arguments&&... arguments) {
  Function result = empty_like(source);
  Builder builder(result, {});
  Pass(builder, std::forward<Arguments>(arguments)...).copy_function(source);
  return result;
}

/// Emits the body of `callee` at the insertion point.
Values inline_function(Builder& builder, const Function& callee, const Values& arguments,
                       const Substitution& types = {});

/// A copy of a generic function for these types, which must not be variables. Where `constants` has
/// a value for a parameter, the copy uses that value, though it still takes the parameter.
Function instantiate(const Function& generic, const Substitution& types,
                     const std::vector<std::optional<Scalar>>& constants = {});

struct Extracted {
  /// Takes the captures and then the block's own arguments.
  Function function;
  /// The values from outside that the block uses. Each comes after those that its type names.
  Values captures;
};

/// A closed function that does what `block` does.
Extracted extract_function(const Block& block);
/// It takes these captures, which must include all that the block needs.
Extracted extract_function(const Block& block, Values captures);

}  // namespace adjoin::ir
