// A set of named functions: the user's, and everything that is derived from them.
#pragma once

#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>

#include "ir/ir.h"

namespace adjoin::ir {

/// Functions never move, names are never rebound, and a function that is defined does not change.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  Module(Module&&) = delete;
  Module& operator=(Module&&) = delete;
  ~Module() = default;

  /// Throws ValueError if the name is taken.
  Function& add(Function function);

  /// A function that can be called before it has a body, as recursion needs. If the name is taken
  /// it gets a number.
  Function& declare(const std::string& name, const Properties& properties = {});
  /// Gives it the body of `from`, once. It keeps its own name and properties.
  static void define(Function& declared, Function from);

  /// Null if there is none.
  const Function* find(const std::string& name) const;
  /// All whose names start with `prefix`, in the order of their names.
  std::vector<const Function*> with_prefix(std::string_view prefix) const;

  /// In the order they were added.
  std::deque<Function>& functions() { return functions_; }
  const std::deque<Function>& functions() const { return functions_; }

  /// The function that has been derived from `origin` in the way that `key` names; null until it is
  /// set.
  Function*& derived(const Function& origin, const std::string& key) {
    return derived_[&origin][key];
  }

 private:
  std::deque<Function> functions_;
  std::map<std::string, const Function*, std::less<>> by_name_;
  std::unordered_map<std::string, int> last_number_;
  std::unordered_map<const Function*, std::unordered_map<std::string, Function*>> derived_;
};

/// Throws TraceError for a function that is needed whole while it is still being written.
void require_defined(const Function& function, Location where);

}  // namespace adjoin::ir
