// Turns regions that use the values around them, and may call each other, into functions of a
// module. What a region captures becomes its function's first parameters.
#pragma once

#include <unordered_map>

#include "ir/builder.h"
#include "ir/module.h"

namespace adjoin::ir {

class Lifter {
 public:
  explicit Lifter(Module& module) : module_(module) {}

  /// Declares a function whose body is about to be written. Each `begin` is matched, latest first,
  /// by an `end` or an `abandon`.
  Function& begin(const std::string& name, const Properties& properties = {});
  /// Gives the function its body, and works out whether it is pure. It is defined at once, unless
  /// it calls one that has begun and not ended; then they are all defined when that one ends. A
  /// function and its custom rules must be begun inside one another, so that they all get the same
  /// captures.
  void end(Function& function, Block* body);
  /// After an exception. Gives the functions that will now never be defined.
  std::vector<const Function*> abandon(Function& function);

  /// Calls a function that was begun here, whatever its state, passing its captures too. `results`
  /// are needed only until it is defined.
  Values call(Builder& builder, const Function& function, const Values& arguments,
              const Types& results = {}, const Substitution& types = {}) const;

  /// What a defined function captures. It can be called only where all of them are in scope.
  const Values& captures(const Function& function) const { return captures_.at(&function); }

 private:
  struct Pending {
    Function* function;
    Block* body = nullptr;
  };

  std::size_t position_of(const Function& function) const;
  bool leads_to_open_function(std::size_t first) const;
  void settle_captures(const std::vector<Pending>& group);

  Module& module_;
  /// In the order in which they were begun. One without a body has not ended.
  std::vector<Pending> pending_;
  std::unordered_map<const Function*, Values> captures_;
};

}  // namespace adjoin::ir
